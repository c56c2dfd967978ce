// A library's functions as a context uses them: each call keeps its order with those in the backlog.
import type { NativeArgument, NativeCall } from '@warpline/core';
import { backlog } from '../driver/backlog.ts';
import { capturing } from '../streams/capture.ts';
import { awaitLoad } from '../streams/loading.ts';
import type { LibraryContext } from './context.ts';
import { enqueuing } from './enqueue.ts';
import {
  exactKindOf,
  FIRST_USE_PATIENCE_MS,
  familyOf,
  hashOfText,
  roughKindOf,
} from './first-uses.ts';

/** Which of a library's functions need not block while work is held back, and which load kernels. */
export interface CallKinds {
  /** These concern the host alone, and change no object: they make one, or ask about one. */
  readonly immediate?: RegExp;
  /** These change the object that they are given first, and write through no other pointer to the host. */
  readonly setting?: RegExp;
  /** These enqueue work and wait for none, and write through no pointer to the host. */
  readonly enqueuing?: RegExp;
  /** Enqueuing functions with a few kernels, which they choose by their modes and the magnitudes of their sizes. */
  readonly fewKernels?: RegExp;
  /** Those that may have another for each size. Their first call in each mode is slow even on an idle device. */
  readonly manyKernels?: RegExp;
}

/** A first use in a capture waits longer for an idle device, since it is then made on this thread. */
const CAPTURED_PATIENCE_MS = 10_000;

/** One function of a library. */
export interface LibraryFunction {
  readonly name: string;
  readonly raw: {
    (...args: NativeArgument[]): number;
    prepare(...args: NativeArgument[]): NativeCall;
  };
  failure(status: number): Error;
}

/** The caller may reuse a scalar or a struct. A new buffer is aligned, as a complex factor must be. */
function copyOf(value: NativeArgument): NativeArgument {
  if (!ArrayBuffer.isView(value) || value.buffer instanceof SharedArrayBuffer) return value;
  const copy = new Uint8Array(new ArrayBuffer(value.byteLength));
  copy.set(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
  if (value instanceof Uint8Array) return copy;
  return new (value.constructor as new (buffer: ArrayBuffer) => ArrayBufferView)(copy.buffer);
}

const handlesAmong = (args: readonly NativeArgument[]): unknown[] =>
  args.filter((each, at) => at === 0 || typeof each === 'bigint');

/** Makes a call that enqueues nothing but may load code, at once or at an idle moment, and then runs `then`. */
export function callWhenIdle(
  { state }: LibraryContext,
  { raw, failure }: LibraryFunction,
  args: NativeArgument[],
  then: (failure?: Error) => void,
): void {
  const statusOf = awaitLoad(state, {
    call: raw.prepare(...args),
    patienceMs: FIRST_USE_PATIENCE_MS,
  });
  state.inOrder(() => {
    const status = statusOf() ?? raw(...args);
    then(status === 0 ? undefined : failure(status));
  }, handlesAmong(args));
}

/** Gives the function in a form that throws on failure. With `isLoading`, each call is a first use. */
export function orderedCall(
  context: LibraryContext,
  kinds: CallKinds,
  { name, raw, failure }: LibraryFunction,
  isLoading: boolean,
): (...args: NativeArgument[]) => void {
  const is = (kind: keyof CallKinds): boolean => kinds[kind]?.test(name) ?? false;
  const hash = hashOfText(name);
  const kindOf = is('manyKernels') ? exactKindOf : is('fewKernels') ? roughKindOf : undefined;
  const canWait = !is('setting') && (is('enqueuing') || kindOf !== undefined);
  const check = (status: number): void => {
    if (status !== 0) throw failure(status);
  };
  function callInOrder(given: NativeArgument[], isFirstUse: boolean): void {
    const args = given.map(copyOf);
    // This also refuses a wrong argument while the caller is there.
    const call = raw.prepare(...args);
    const isSlow = isFirstUse && kindOf === exactKindOf && context.isFirstUse(familyOf(hash, call));
    const load = capturing.current
      ? { patienceMs: CAPTURED_PATIENCE_MS }
      : { call, isSlow, patienceMs: FIRST_USE_PATIENCE_MS };
    const statusOf = isFirstUse ? awaitLoad(context.state, load) : undefined;
    const step = (): void => check(statusOf?.() ?? raw(...args));
    const handles = [enqueuing.stream, ...handlesAmong(args)];
    if (canWait) context.state.workInOrder(step, handles);
    else context.state.inOrder(step, handles);
  }

  if (is('immediate')) return (...args) => check(raw(...args));
  if (is('setting')) {
    return (...args) => {
      if (backlog.isActive && backlog.names(args[0])) callInOrder(args, false);
      else check(raw(...args));
    };
  }
  return (...args) => {
    const isFirstUse =
      isLoading || (kindOf !== undefined && context.isFirstUse(kindOf(hash, args)));
    if (isFirstUse || backlog.isActive) {
      if (canWait && enqueuing.stream !== undefined) return callInOrder(args, isFirstUse);
      backlog.flush();
    }
    check(raw(...args));
  };
}
