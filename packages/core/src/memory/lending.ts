import threads from 'node:worker_threads';
import { WarplineError } from '../errors.ts';
import type { RefCount } from '../ownership.ts';

const WASM_PAGE_BYTES = 65536;

function refuseTransfer(): never {
  throw new WarplineError(
    'INVALID_STATE',
    'A buffer that a device can reach cannot be transferred',
  );
}

/** Cloning checks its transfer list before it reads the value, and moves nothing if that throws. */
function isWasmMemory(buffer: ArrayBufferLike): boolean {
  if (buffer.byteLength % WASM_PAGE_BYTES !== 0) return false;
  let isTransferable = false;
  const probe = {
    get reached(): never {
      isTransferable = true;
      throw new Error('Far enough');
    },
  };
  try {
    structuredClone(probe, { transfer: [buffer as ArrayBuffer] });
  } catch {
    // It always throws: what counts is whether the getter ran.
  }
  return !isTransferable;
}

/** Keeps a buffer that a device uses in place from being moved, for good. */
export function forbidTransfer(buffer: ArrayBufferLike): void {
  const { isMarkedAsUntransferable } = threads as {
    isMarkedAsUntransferable?(value: object): boolean;
  };
  // Node 24 aborts when native code detaches a buffer that was marked from JavaScript. Those that
  // native code owns cannot be posted anyway.
  if (!isMarkedAsUntransferable?.(buffer) && !isWasmMemory(buffer))
    threads.markAsUntransferable(buffer);
  // These methods may take no notice of the mark.
  for (const method of ['transfer', 'transferToFixedLength']) {
    if (method in buffer) Reflect.defineProperty(buffer, method, { value: refuseTransfer });
  }
}

const nativeOwners = new WeakMap<ArrayBufferLike, RefCount>();

/** Says whose memory a buffer views. `owner` must be held until the buffer is emptied or collected. */
export function noteNativeOwner(buffer: ArrayBufferLike, owner: RefCount): void {
  nativeOwners.set(buffer, owner);
}

/** What keeps the memory under a view from being freed, where it is not JavaScript's own. */
export function nativeOwnerOf({ buffer }: ArrayBufferView): RefCount | undefined {
  return buffer.byteLength > 0 ? nativeOwners.get(buffer) : undefined;
}

/** For a copy that outlasts its call, and began with an array of `byteLength`. */
export function checkHostIntact(array: ArrayBufferView, byteLength: number): void {
  if (array.byteLength < byteLength) {
    const problem = 'The host array was transferred, shrunk or disposed during a copy';
    throw new WarplineError('INVALID_STATE', problem);
  }
}
