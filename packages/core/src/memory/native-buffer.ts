import { debug } from '../debug.ts';
import { messageOf, WarplineError } from '../errors.ts';
import type { Backend } from '../native/backend.ts';
import { RefCount, Reference } from '../ownership.ts';
import { forbidTransfer, noteNativeOwner } from './lending.ts';
import { watchView } from './watched-views.ts';

interface View {
  readonly buffer: ArrayBuffer;
  /** Gives up the view's count of its owner. Undefined where the buffer's `Reference` has that count. */
  readonly release?: () => void;
}

function viewOf(backend: Backend, address: bigint, byteLength: number, owner: RefCount): View {
  if (byteLength === 0) return { buffer: new ArrayBuffer(0) };
  try {
    const watched = watchView(backend, address, byteLength, () => owner.release());
    return watched ?? { buffer: backend.view(address, byteLength) };
  } catch (cause) {
    const problem = `This version of Node cannot view ${byteLength} bytes as one array`;
    throw new WarplineError('UNSUPPORTED', `${problem}: ${messageOf(cause)}`, { cause });
  }
}

/**
 * An ArrayBuffer over native memory. It retains `owner` until JavaScript can no longer reach that
 * memory, so that it is never read after it is freed.
 */
export class NativeBuffer {
  readonly buffer: ArrayBuffer;
  readonly #backend: Backend;
  readonly #byteLength: number;
  readonly #reference: Reference | undefined;
  readonly #releaseWatched: View['release'];

  constructor(backend: Backend, address: bigint, byteLength: number, owner: RefCount) {
    const { buffer, release } = viewOf(backend, address, byteLength, owner);
    owner.retain();
    forbidTransfer(buffer);
    noteNativeOwner(buffer, owner);
    this.buffer = buffer;
    this.#backend = backend;
    this.#byteLength = byteLength;
    this.#releaseWatched = release;
    if (!release) this.#reference = new Reference(buffer, owner);
    // A watched view needs a reference only to be reported as a leak.
    else if (debug.leaks) this.#reference = new Reference(buffer, new RefCount(() => {}));
  }

  /** Leaves it out of the reports of leaks, for a buffer that the user does not own. */
  markDisposed(): void {
    this.#reference?.markDisposed();
  }

  /** Empties the buffer and releases its memory, or leaves that to garbage collection. Call it once. */
  dispose(): void {
    if (this.buffer.byteLength < this.#byteLength) {
      // Another buffer has taken the memory. Unless that is watched, it can never be freed.
      this.#reference?.disown();
    } else if (this.#byteLength === 0 || this.#backend.revoke(this.buffer)) {
      this.#reference?.release();
      this.#releaseWatched?.();
    } else {
      this.markDisposed();
    }
  }
}
