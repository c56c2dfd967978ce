import { type StreamState, streamsOn } from './stream-state.ts';

function waitFor(stream: StreamState, finding: string): void {
  const { context } = stream;
  context.makeCurrent();
  const status = context.raw.cuStreamSynchronize(stream.native);
  if (status !== 0) throw context.failure('cuStreamSynchronize', status, { log: finding });
}

/** For WARPLINE_DEBUG=faults: runs a launch alone and to its end, so that a fault is known to be its. */
export function launchAlone(stream: StreamState, what: string, launch: () => void): void {
  for (const each of streamsOn(stream.context.device.ordinal)) {
    waitFor(each, `The fault was in a copy or a library's work, enqueued before ${what}.`);
  }
  launch();
  waitFor(stream, `The fault was in ${what}.`);
}
