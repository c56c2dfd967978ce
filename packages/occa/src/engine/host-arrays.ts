import type { Backend } from '@warpline/core';
import {
  alignUp,
  Estate,
  forbidTransfer,
  Handle,
  nativeOwnerOf,
  settleEstates,
} from '@warpline/core/internal';
import { hostBudget, recovering } from './budget.ts';
import { libcOf } from './libc.ts';

/** Enough for any vector type, and for a cache line. */
const HOST_ALIGNMENT = 128;

/** What an allocation needs of its device. */
interface Owner {
  readonly handle: Handle;
  readonly backend: Backend;
  /** Blocks until the frees that wait for work in flight have happened. */
  settle(): void;
}

/** Runs `allocate` within the host's budget, which `handle` gives back. */
function budgeted<R>(
  owner: Owner,
  byteLength: number,
  allocate: () => R | undefined,
): [R, handle: Handle] {
  const settle = (): void => {
    owner.settle();
    settleEstates(owner.backend);
  };
  const handle = hostBudget.charge(byteLength, settle, owner.handle);
  const made = recovering(settle, allocate);
  if (made) return [made, handle];
  handle.release();
  throw hostBudget.shortage(byteLength);
}

/** Aligned memory that the garbage collector owns, so that no view of it can ever dangle. */
export function allocateOnHeap(
  owner: Owner,
  byteLength: number,
): { host: DataView; handle: Handle } {
  const [buffer, handle] = budgeted(owner, byteLength, () => {
    try {
      return new ArrayBuffer(byteLength + HOST_ALIGNMENT);
    } catch {
      return undefined;
    }
  });
  const start = Number(owner.backend.addressOf(new DataView(buffer)) % BigInt(HOST_ALIGNMENT));
  const host = new DataView(buffer, alignUp(start, HOST_ALIGNMENT) - start, byteLength);
  lend(host);
  return { host, handle };
}

/** Aligned memory that goes back to the system as soon as `handle` is released. */
export function allocateNatively(
  owner: Owner,
  byteLength: number,
): { address: bigint; handle: Handle; disinherit(): void } {
  const estate = new Estate<'free'>(owner, { open: libcOf });
  const [{ native, release, disinherit }, charge] = budgeted(owner, byteLength, () => {
    const memory = estate.own('free', (out) =>
      libcOf(owner.backend).posix_memalign(out, HOST_ALIGNMENT, Math.max(byteLength, 1)),
    );
    return memory.native === 0n ? undefined : memory;
  });
  const handle = new Handle(release, charge);
  charge.release();
  return { address: native, handle, disinherit };
}

/**
 * Keeps a host array for a device that uses it in place: from the garbage collector, and from being
 * freed where it is another device's pinned memory.
 */
export function holdOn(host: ArrayBufferView, parent?: Handle): Handle {
  const held = [{ host, owner: nativeOwnerOf(host)?.retain() }];
  return new Handle(() => held.pop()?.owner?.release(), parent);
}

/** Whether a view's buffer can shrink under a copy that outlasts the call. */
export function isResizable({ buffer }: ArrayBufferView): boolean {
  return (buffer as { resizable?: boolean }).resizable === true;
}

const lent = new WeakSet<ArrayBufferLike>();

/** Keeps a buffer that a device uses in place from being moved, for good. */
export function lend({ buffer }: ArrayBufferView): void {
  if (lent.has(buffer)) return;
  lent.add(buffer);
  forbidTransfer(buffer);
}

/** Whether a device may be using a view's buffer in place. */
export function isLent({ buffer }: ArrayBufferView): boolean {
  return lent.has(buffer);
}
