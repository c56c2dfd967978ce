import type { Pointer, Signature } from './signature.ts';

/** An argument that has passed core's checks. A struct is a view of exactly its bytes. */
export type NativeArgument = number | Pointer;

/** `bigint` for pointers and 64-bit integers, `undefined` for `void`, otherwise `number`. */
export type NativeResult = number | bigint | undefined;

/** One call to be made on a background thread. */
export interface NativeCall {
  /** That of the C function. */
  readonly address: bigint;
  /** Its parameters and result. */
  readonly signature: Signature;
  /** Views among them are kept alive until the call has ended, and must not be detached. */
  readonly args: readonly NativeArgument[];
  /** The thread also stores the `i32` result in this shared memory, for a caller that may block on the call. */
  readonly status?: Int32Array<SharedArrayBuffer> | undefined;
}

/** An object that only the thread which made it may destroy. */
export interface ThreadBound {
  /** That of the C function which destroys it, and takes only its handle. */
  readonly destroy: bigint;
  /** Holds its handle, or zero, by the end of the batch. */
  readonly handle: BigUint64Array;
}

/**
 * Makes calls in order on one background thread, and gives their results. Should that thread be
 * stopped before it begins another batch, it destroys `held`, where the backend can do that.
 */
export type RunCalls = (
  calls: readonly NativeCall[],
  held?: ThreadBound,
) => Promise<NativeResult[]>;

/**
 * What a copy on the host is a part of, which decides how it should use the processor's caches. A
 * long one is too long to stay in the caches of the cores.
 */
export type CopyPurpose = 'short upload' | 'short download' | 'long upload' | 'long download';

/** A loaded shared library. It is never unloaded. */
export interface NativeLibrary {
  /** The address of an export, or undefined where the library has none by that name. */
  symbol(name: string): bigint | undefined;
}

/**
 * A transport to native code. It validates nothing and owns nothing: both happen above it.
 * Addresses are process-wide, so whatever one backend obtained works with any other.
 */
export interface Backend {
  /** What messages call it, such as `napi`. */
  readonly name: string;
  /** Loads a library by path, or by name through the system's loader. Throws the loader's reason. */
  open(path: string): NativeLibrary;
  /** Makes the C function at `address` callable on this thread. */
  bind(address: bigint, signature: Signature): (...args: NativeArgument[]) => NativeResult;
  /** Has all of a table's functions bound when its library opens, and not each at its first use. */
  readonly bindsAhead?: boolean;
  /** As `bind`, with the arguments converted once. For the hottest calls; it may be left out. */
  bindCall?(call: NativeCall): () => NativeResult;
  /**
   * Makes the calls in order on one background thread with at least 8 MiB of stack. No other call
   * comes between them, so an early one can set thread-local state and a late one can read it.
   * A pending promise keeps Node alive; an idle thread does not.
   */
  run(calls: readonly NativeCall[]): Promise<NativeResult[]>;
  /**
   * As `run`, for one call that uses no thread-local state. It is for a backend whose own threads are
   * slow to start, and may be left out.
   */
  runOnAnyThread?(call: NativeCall): Promise<NativeResult>;
  /**
   * Reserves such a thread until `work` settles, for libraries whose handles belong to the thread
   * that made them. `work` awaits each batch before it gives the next, and uses no other thread.
   */
  withThread<R>(work: (run: RunCalls) => Promise<R>): Promise<R>;
  /** The address of a view's first byte. It holds for as long as the buffer lives. */
  addressOf(view: ArrayBufferView): bigint;
  /**
   * Copies between ranges that do not overlap, on several threads, and is done when it returns.
   * `bypassCache` hints that the processor will not read the target soon. Without this method,
   * large copies to and from a GPU run at the speed of one thread.
   */
  copy?(target: bigint, source: bigint, byteLength: number, bypassCache: boolean): void;
  /**
   * As `copy`, but other threads go on with it after the return. It is done once the function that
   * this gives has returned, and until then both ranges must stay valid. Two can be under way at once.
   */
  startCopy?(target: bigint, source: bigint, byteLength: number, purpose: CopyPurpose): () => void;
  /** The most threads that take part in one copy. By default 1. */
  readonly copyThreads?: number;
  /** An untransferable ArrayBuffer over native memory, which it neither copies nor owns. */
  view(address: bigint, byteLength: number): ArrayBuffer;
  /** Empties a buffer from this backend's `view`. Returns false where that cannot be done. */
  revoke(buffer: ArrayBuffer): boolean;
  /** Reads the NUL-terminated UTF-8 text at a non-null address. */
  readString(address: bigint): string;
}
