import { WarplineError } from '../errors.ts';
import type { RefCount } from '../ownership.ts';
import { workerThreads } from '../threads.ts';
import { keepFromByteStreams, transferRefusal } from './byte-streams.ts';

const WASM_PAGE_BYTES = 65536;
const MARK_STOPS_BYTE_STREAMS = Number.parseInt(process.versions.node, 10) >= 24;

function refuseTransfer(): never {
  throw transferRefusal();
}

/**
 * Detects WebAssembly memory by its being untransferable. `structuredClone` checks its transfer
 * list before it reads the value, and transfers nothing if the read throws.
 */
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
    // The clone always throws. What matters is whether the getter ran.
  }
  return !isTransferable;
}

/** Permanently prevents transferring a buffer, because a device uses its memory in place. */
export function forbidTransfer(buffer: ArrayBufferLike): void {
  const { isMarkedAsUntransferable } = workerThreads() as {
    isMarkedAsUntransferable?(value: object): boolean;
  };
  // Node 24 aborts when native code detaches a buffer that was marked from JavaScript. Buffers over
  // native memory cannot be posted anyway, so they are left unmarked.
  const isToMark = !isMarkedAsUntransferable?.(buffer) && !isWasmMemory(buffer);
  if (isToMark) workerThreads().markAsUntransferable(buffer);
  if (!isToMark || !MARK_STOPS_BYTE_STREAMS) keepFromByteStreams(buffer);
  // These methods may ignore the untransferable mark.
  for (const method of ['transfer', 'transferToFixedLength']) {
    if (method in buffer) Reflect.defineProperty(buffer, method, { value: refuseTransfer });
  }
}

const nativeOwners = new WeakMap<ArrayBufferLike, RefCount>();

/**
 * Records that `owner` keeps a buffer's native memory allocated. The caller must retain `owner`
 * until the buffer is detached or collected.
 */
export function noteNativeOwner(buffer: ArrayBufferLike, owner: RefCount): void {
  nativeOwners.set(buffer, owner);
}

/** The `RefCount` of the native memory under a view. Undefined for JavaScript's own memory. */
export function nativeOwnerOf({ buffer }: ArrayBufferView): RefCount | undefined {
  return buffer.byteLength > 0 ? nativeOwners.get(buffer) : undefined;
}

/** Throws if `array` has lost bytes since an asynchronous copy began, when it had `byteLength`. */
export function checkHostIntact(array: ArrayBufferView, byteLength: number): void {
  if (array.byteLength < byteLength) {
    const problem = 'The host array was transferred, shrunk or disposed during a copy';
    throw new WarplineError('INVALID_STATE', problem);
  }
}
