// Waits for the work of all the streams of a context.
import type { WaitOptions } from '@warpline/core';
import { checkNotDisposed, yieldAfterSpin } from '@warpline/core/internal';
import { beginWait, checkNotCapturing } from './capture.ts';
import { poller } from './poller.ts';
import { ResultChecks } from './result-checks.ts';
import type { StreamContext } from './stream-state.ts';

interface Owner {
  readonly disposed: boolean;
  readonly state: StreamContext;
}

export async function synchronize(owner: Owner, options: WaitOptions): Promise<void> {
  const signal = beginWait(options);
  checkNotDisposed(owner);
  const context = owner.state;
  const { reported } = ResultChecks;
  let waits: Promise<void>[] | undefined;
  for (const stream of context.streams) {
    if (!waits && stream.finishesSoon()) continue;
    waits ??= [];
    waits.push(stream.awaitEnd(signal));
  }
  const rest = waits ? Promise.all(waits) : yieldAfterSpin();
  if (rest) await rest;
  context.resultChecks.throwIfReported(reported);
}

export function synchronizeSync(owner: Owner): void {
  checkNotCapturing('Waiting');
  checkNotDisposed(owner);
  const context = owner.state;
  for (const stream of context.streams) stream.synchronizeSync();
  poller.poll();
  context.resultChecks.throwIfReported();
}
