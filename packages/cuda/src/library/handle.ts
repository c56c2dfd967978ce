// What the objects through which users call a library, such as a `Cublas`, have in common.
import { ArgumentError } from '@warpline/core';
import {
  checkNotDisposed,
  checkOptions,
  describe,
  inspectAs,
  RefCount,
  Resource,
} from '@warpline/core/internal';
import { Context } from '../context.ts';
import { checkNotCapturing } from '../streams/capture.ts';
import type { Stream, StreamOptions } from '../streams/stream.ts';
import { LibraryContext } from './context.ts';
import { StreamBinding } from './stream-binding.ts';

/** What a `LibraryHandle` owns. It is an object apart, so that a forgotten handle can be collected. */
export class HandleState {
  /** The user's context, which they may dispose. */
  readonly gpu: Context;
  /** The same context, which this keeps alive. */
  readonly context: LibraryContext;
  /** Says where the handle's work goes. */
  readonly streams: StreamBinding;
  /** The handle holds it. So must whatever uses this after an `await`, or outlives the handle. */
  readonly refCount: RefCount;

  constructor(gpu: Context) {
    this.gpu = gpu;
    this.context = LibraryContext.of(gpu);
    this.streams = new StreamBinding(gpu);
    this.refCount = new RefCount(() => this.release(), this.context.refCount);
  }

  /** Runs when the last hold has ended. A subclass extends it to free what it has added. */
  protected release(): void {
    this.streams.set(undefined);
  }
}

/** A library that is open in one context, with the choice of its stream. */
export abstract class LibraryHandle extends Resource {
  /** The context that it works in. */
  readonly context: Context;
  readonly #state: HandleState;

  /** Takes over one reference of `refCount`, which must hold `state`. */
  protected constructor(state: HandleState, refCount: RefCount = state.refCount) {
    super(refCount);
    this.context = state.gpu;
    this.#state = state;
  }

  /** The stream of the innermost `withStream`, or else of `setStream`, or else the context's. */
  get stream(): Stream {
    return this.liveState().streams.current;
  }

  /** Sends later work to `stream` and keeps that alive. `undefined` follows the context again. */
  setStream(stream: Stream | undefined): void {
    this.liveState().streams.set(stream);
  }

  /** Uses `stream` until `work` returns or throws. `work` must not return a promise. */
  withStream<R>(stream: Stream, work: () => R): R {
    return this.liveState().streams.within(stream, work);
  }

  /** The state that the constructor was given, as its own class. Throws once this is disposed. */
  protected liveState<State extends HandleState = HandleState>(): State {
    checkNotDisposed(this);
    return this.#state as State;
  }
}

inspectAs(LibraryHandle, ({ context }) => ({ device: context.device.ordinal }));

/** How one library is opened. */
export interface HandleOpening<Handle extends LibraryHandle> {
  /** The library's name, for messages. */
  readonly name: string;
  /** The names of the options that it takes beside `stream`. */
  readonly options?: readonly string[];
  /** Makes the handle. The context stays alive meanwhile. */
  create(context: LibraryContext): Handle | Promise<Handle>;
}

/** The body of a function such as `createCublas`. It checks the user's arguments, and binds their stream. */
export async function openHandle<Handle extends LibraryHandle>(
  gpu: Context,
  options: StreamOptions,
  opening: HandleOpening<Handle>,
): Promise<Handle> {
  if (!(gpu instanceof Context)) throw new ArgumentError('context', 'a Context', describe(gpu));
  checkNotDisposed(gpu);
  checkOptions(options, 'options', ['stream', ...(opening.options ?? [])]);
  checkNotCapturing(`Opening ${opening.name}`);
  const { stream } = options;
  const context = LibraryContext.of(gpu);
  context.checkNoKnownFault();
  context.refCount.retain();
  let handle: Handle | undefined;
  try {
    const creating = opening.create(context);
    handle = creating instanceof Promise ? await creating : creating;
    const fault = context.findFault();
    if (fault) throw fault;
    handle.setStream(stream);
    return handle;
  } catch (error) {
    handle?.dispose();
    throw error;
  } finally {
    context.refCount.release();
  }
}
