// A library's functions as a context uses them: each call keeps its order with those in the backlog.
import type { NativeArgument, NativeCall } from '@warpline/core';
import { backlog } from '../driver/backlog.ts';
import type { DriverConnection } from '../driver/connection.ts';
import { capturing } from '../streams/capture.ts';
import { awaitLoad } from '../streams/loading.ts';
import { enqueuing } from './enqueue.ts';
import { FIRST_USE_PATIENCE_MS } from './first-uses.ts';

/** Which of a library's functions need not block while work is held back. A function is of the first kind that matches. */
export interface CallKinds {
  /** These concern the host alone, and change no object: they make one, or ask about one. */
  readonly immediate?: RegExp;
  /** These change the object that they are given first, and write through no other pointer to the host. */
  readonly setting?: RegExp;
  /** These enqueue work and wait for none, and write through no pointer to the host. */
  readonly enqueuing?: RegExp;
}

/** A first use in a capture waits longer for an idle device, since it is then made on this thread. */
const CAPTURED_PATIENCE_MS = 10_000;

type Call = (...args: NativeArgument[]) => void;

/** One function of a library. */
export interface LibraryFunction {
  readonly name: string;
  readonly raw: {
    (...args: NativeArgument[]): number;
    prepare(...args: NativeArgument[]): NativeCall;
  };
  failure(status: number): Error;
  /** Whether a call with these arguments may load code. It is asked once for each that enqueues. */
  isFirstUse(args: readonly NativeArgument[]): boolean;
}

/** The caller may reuse a scalar or a struct. A new buffer is aligned, as a complex factor must be. */
function copyOf(value: NativeArgument): NativeArgument {
  if (!ArrayBuffer.isView(value)) return value;
  const copy = new Uint8Array(new ArrayBuffer(value.byteLength));
  copy.set(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
  return copy;
}

/** Gives the function in a form that throws on failure. */
export function orderedCall(
  context: DriverConnection,
  kinds: CallKinds,
  { name, raw, failure, isFirstUse }: LibraryFunction,
): Call {
  const check = (status: number): void => {
    if (status !== 0) throw failure(status);
  };
  function callInOrder(given: NativeArgument[], mayLoad: boolean): void {
    const args = given.map(copyOf);
    // This also refuses a wrong argument while the caller is there.
    const call = raw.prepare(...args);
    const load = capturing.current
      ? { patienceMs: CAPTURED_PATIENCE_MS }
      : { call, patienceMs: FIRST_USE_PATIENCE_MS };
    const statusOf = mayLoad ? awaitLoad(context, load) : undefined;
    const handles = [args[0], enqueuing.stream, ...args.filter((each) => typeof each === 'bigint')];
    context.inOrder(() => check(statusOf?.() ?? raw(...args)), handles);
  }

  if (kinds.immediate?.test(name)) return (...args) => check(raw(...args));
  if (kinds.setting?.test(name)) {
    return (...args) => {
      if (backlog.isActive && backlog.names(args[0])) callInOrder(args, false);
      else check(raw(...args));
    };
  }
  const canWait = kinds.enqueuing?.test(name) ?? false;
  return (...args) => {
    const mayLoad = canWait && isFirstUse(args);
    if (mayLoad || backlog.isActive) {
      if (canWait && enqueuing.stream !== undefined) return callInOrder(args, mayLoad);
      backlog.flush();
    }
    check(raw(...args));
  };
}
