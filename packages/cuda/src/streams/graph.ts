import { OutOfMemoryError } from '@warpline/core';
import {
  checkBoolean,
  checkNotDisposed,
  checkOptions,
  cleanUp,
  debug,
  inspectAs,
  Resource,
  withFreesPostponed,
} from '@warpline/core/internal';
import { dotOf } from '../graphs/dot.ts';
import { type GraphUpdate, updateLaunch } from '../graphs/update.ts';
import type { Kernel, KernelArgument } from '../kernels/kernel.ts';
import { recoverMemory } from '../memory/allocator.ts';
import type { Context } from '../owners.ts';
import { checkNotCapturing } from './capture.ts';
import { launchAlone } from './fault-finder.ts';
import { FirstContents } from './first-contents.ts';
import { Recording } from './recording.ts';
import type { StreamOptions } from './stream.ts';
import { type StreamState, streamsOn } from './stream-state.ts';

const LAUNCH_OPTIONS = ['stream'];

/** Recorded work that is replayed with one call. It keeps alive all that the work uses. */
export class Graph extends Resource {
  /** The context that captured it. */
  readonly context: Context;
  readonly #recording: Recording;
  readonly #firstContents: FirstContents;

  private constructor(context: Context, recording: Recording) {
    const firstContents = new FirstContents(context.state, recording);
    super(firstContents.refCount);
    this.#firstContents = firstContents;
    this.context = context;
    this.#recording = recording;
  }

  /** How many launches, copies and fills it holds. A conditional counts as two, whatever its bodies hold. */
  get nodeCount(): number {
    return this.#recording.natives.nodeCount;
  }

  /** @internal False while its capture is held back, and if that has then failed. */
  get isMade(): boolean {
    return this.#recording.isMade;
  }

  /** @internal `joining` are the streams that may take part. */
  static capture(
    context: Context,
    stream: StreamState,
    work: () => unknown,
    joining = streamsOn(context.device.ordinal),
  ): Graph {
    checkNotCapturing('Another capture');
    // Parts of a copy that are enqueued later must not land in the graph.
    for (const each of joining) if (!each.isInternal) each.enqueueTransfers();
    const { state } = context;
    state.allocator.makeRoom();
    try {
      return new Graph(
        context,
        withFreesPostponed(() => Recording.of(state, stream, work)),
      );
    } catch (error) {
      if (error instanceof OutOfMemoryError) cleanUp(() => recoverMemory(state));
      throw error;
    }
  }

  /** Enqueues one replay, with the arrays and scalars that were recorded or that `update` has set. */
  launch(options?: StreamOptions): void {
    checkNotDisposed(this);
    checkNotCapturing('Launching a graph');
    if (options !== undefined) checkOptions(options, 'options', LAUNCH_OPTIONS);
    const stream = this.context.resolveStream(options?.stream);
    const recording = this.#recording;
    const { work, kernels } = recording;
    if (work.failure) throw work.failure.error;
    const { needs } = work;
    this.#firstContents.restoreOn(stream);
    for (const usage of needs.usages) stream.ordering.keepAlive(usage);
    const { context, native } = stream;
    const replay = (): void =>
      context.inOrder((cu) => cu.cuGraphLaunch(recording.natives.executable, native), [native]);
    stream.enqueue(needs, () => {
      if (debug.faults)
        launchAlone(stream, `a graph (its kernels: ${[...kernels].join(', ')})`, replay);
      else replay();
    });
  }

  /**
   * Gives a recorded launch of `kernel` other arguments, checked as `launch` checks them. Replays that
   * are already enqueued keep theirs. It needs a driver for CUDA 12.3.
   */
  update<Args extends readonly KernelArgument[]>(
    kernel: Kernel<Args>,
    options: GraphUpdate<NoInfer<Args>>,
  ): void {
    checkNotDisposed(this);
    checkNotCapturing('Updating a graph');
    updateLaunch(this.context.state, this.#recording, kernel, options);
  }

  /** The graph as it was captured, in Graphviz's DOT language. `verbose` adds each node's parameters. */
  toDot(options: { readonly verbose?: boolean | undefined } = {}): string {
    checkNotDisposed(this);
    checkOptions(options, 'options', ['verbose']);
    const { verbose = false } = options;
    return dotOf(
      this.context.state,
      this.#recording.natives.definition,
      checkBoolean(verbose, 'verbose'),
    );
  }
}

inspectAs(Graph, (graph) => ({
  nodeCount: graph.isMade ? graph.nodeCount : undefined,
  device: graph.context.device.ordinal,
}));
