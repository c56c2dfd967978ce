import { RefCount } from '@warpline/core/internal';
import type { ResultChecks } from '../streams/result-checks.ts';
import type { Accesses } from '../streams/usage.ts';
import { accessesOf, type Work } from './enqueue.ts';
import type { LibraryStream } from './stream.ts';

/** Work that waits for `enqueueGroup`. Meanwhile the user may dispose its arrays and its stream. */
export class HeldWork {
  /** Where it will run. */
  readonly stream: LibraryStream;
  /** It starts with one holder. Release that once the work is enqueued, or is given up. */
  readonly refCount: RefCount;
  /** @internal */
  readonly accesses: Accesses;
  /** @internal Those of the contexts that its stream and its arrays belong to. */
  readonly resultChecks: readonly ResultChecks[];

  /** `parent`, such as the library's handle, is held for as long as the rest. */
  constructor(work: Omit<Work, 'plan'>, parent?: RefCount) {
    const { stream, reads, writes } = work;
    this.stream = stream;
    this.accesses = accessesOf(work);
    const blocks = [...reads, ...writes].map(({ place }) => place.block);
    this.resultChecks = [stream.state, ...blocks].map(({ context }) => context.resultChecks);
    const holds = [...blocks.map(({ usage }) => usage), stream].map(({ refCount }) =>
      refCount.retain(),
    );
    this.refCount = new RefCount(() => {
      for (const hold of holds) hold.release();
    }, parent);
  }
}

/**
 * As `enqueue`, where `call` enqueues several operations at once, on any streams and devices. Each
 * is ordered with the work before and after the group, and none with another of the group. What `call`
 * gives to `inOrder` runs in its turn with the calls that are held back, and makes each context current itself.
 */
export function enqueueGroup<R>(
  group: readonly HeldWork[],
  call: (inOrder: (step: () => void) => void) => R,
): R {
  const streams = group.map(({ stream }) => stream.native);
  for (const { stream, accesses } of group) stream.state.ordering.orderAll(accesses);
  try {
    return call((step) => group[0]?.stream.context.state.inOrder(step, streams));
  } finally {
    for (const { stream, accesses } of group) stream.state.ordering.noteAll(accesses);
  }
}
