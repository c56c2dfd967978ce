import { cStruct, messageOf } from '@warpline/core/library';
import type { LibraryContext } from '@warpline/cuda/library';
import { Connection } from '../connection.ts';
import { abortWhenEnded } from '../ended-workers.ts';
import { NCCL_API_MAGIC, ncclConfig_tLayout } from '../generated/nccl-constants.ts';
import { borrowMark, returnMark } from '../marks.ts';
import { failedCall, ncclFailure, OLDEST_VERSION, rawNccl } from '../native/library.ts';
import { Watchdog } from '../watchdog/watchdog.ts';
import type { Deadline } from './deadline.ts';

export interface ConnectRequest {
  /** The caller must retain it until the promise settles. */
  readonly context: LibraryContext;
  readonly id: Uint8Array;
  readonly rank: number;
  readonly size: number;
  readonly timeoutMs: number;
}

const PAUSE_MS = 5;
const FUNCTION_NAME = 'ncclCommInitRankConfig';

/**
 * Only a non-blocking communicator can be aborted while it waits for a rank. The struct claims to
 * end after `blocking`, so that every version of NCCL takes its own defaults for the rest.
 */
function nonBlockingConfig(): Uint8Array {
  const [offset, width] = ncclConfig_tLayout.fields.blocking;
  return cStruct(ncclConfig_tLayout, {
    size: offset + width,
    magic: NCCL_API_MAGIC,
    version: OLDEST_VERSION,
    blocking: 0,
  });
}

async function startJoining(request: ConnectRequest, deadline: Deadline): Promise<Connection> {
  const { context, id, rank, size, timeoutMs } = request;
  const watchdog = await Watchdog.start(context.backend);
  deadline.throwIfOver();
  const mark = borrowMark(context);
  const nccl = rawNccl(context.backend);
  const entry = abortWhenEnded(context);
  let status = 0;
  const native = await entry.fillInBackground(async (out) => {
    status = await context.runInBackground(
      nccl.ncclCommInitRankConfig.prepare(out, size, id, rank, nonBlockingConfig()),
    );
  });
  // If a communicator was created, it reports the failure itself and must still be aborted.
  if (native) return new Connection(watchdog, { context, native, entry, mark, timeoutMs });
  returnMark(context, mark);
  throw ncclFailure(failedCall(nccl, FUNCTION_NAME, status));
}

/** Joins as one rank. NCCL connects on its own thread, and this polls for the result. */
export async function connect(request: ConnectRequest, deadline: Deadline): Promise<Connection> {
  deadline.awaited = `all ${request.size} ranks to connect`;
  const connection = await startJoining(request, deadline);
  try {
    deadline.throwIfOver();
    while (!connection.isReady(FUNCTION_NAME)) await deadline.pause(PAUSE_MS);
    return connection;
  } catch (error) {
    connection.fail({ problem: messageOf(error) });
    connection.refCount.release();
    throw error;
  }
}
