import type { Backend } from '@warpline/core';
import {
  alignUp,
  cleanUpEndedWorkers,
  forbidTransfer,
  HandleRegistry,
  nativeOwnerOf,
  RefCount,
} from '@warpline/core/internal';
import { hostBudget, recovering } from './budget.ts';
import { allocateAligned, FREE_ALIGNED, libcOf } from './libc.ts';

/** Enough for any vector type, and for a cache line. */
const HOST_ALIGNMENT = 128;

/** What an allocation needs of its device. */
interface Owner {
  readonly refCount: RefCount;
  readonly backend: Backend;
  /** Blocks until the frees that wait for work in flight have happened. */
  settle(): void;
}

/** Runs `allocate` within the host's budget. Releasing the `RefCount` returns the bytes to it. */
function budgeted<R>(
  owner: Owner,
  byteLength: number,
  allocate: () => R | undefined,
): [R, refCount: RefCount] {
  const settle = (): void => {
    owner.settle();
    cleanUpEndedWorkers(owner.backend);
  };
  const refCount = hostBudget.charge(byteLength, settle, owner.refCount);
  const made = recovering(settle, allocate);
  if (made) return [made, refCount];
  refCount.release();
  throw hostBudget.shortage(byteLength);
}

/** Aligned memory that the garbage collector owns, so that no view of it can ever dangle. */
export function allocateOnHeap(
  owner: Owner,
  byteLength: number,
): { host: DataView; refCount: RefCount } {
  const [buffer, refCount] = budgeted(owner, byteLength, () => {
    try {
      return new ArrayBuffer(byteLength + HOST_ALIGNMENT);
    } catch {
      return undefined;
    }
  });
  const start = Number(owner.backend.addressOf(new DataView(buffer)) % BigInt(HOST_ALIGNMENT));
  const host = new DataView(buffer, alignUp(start, HOST_ALIGNMENT) - start, byteLength);
  lend(host);
  return { host, refCount };
}

/** Aligned memory that is freed as soon as `refCount` is released. */
export function allocateNatively(
  owner: Owner,
  byteLength: number,
): { address: bigint; refCount: RefCount; untrack(): void } {
  const registry = new HandleRegistry<typeof FREE_ALIGNED>(owner, { open: libcOf });
  const [{ native, release, untrack }, charge] = budgeted(owner, byteLength, () => {
    const memory = registry.own(FREE_ALIGNED, (out) =>
      allocateAligned(owner.backend, out, HOST_ALIGNMENT, Math.max(byteLength, 1)),
    );
    return memory.native === 0n ? undefined : memory;
  });
  const refCount = new RefCount(release, charge);
  charge.release();
  return { address: native, refCount, untrack };
}

/**
 * Keeps a host array alive while a device uses it in place: it is not garbage-collected, nor freed
 * if it is another device's pinned memory, until the result is released.
 */
export function retainHostArray(host: ArrayBufferView, parent?: RefCount): RefCount {
  const held = [{ host, owner: nativeOwnerOf(host)?.retain() }];
  return new RefCount(() => held.pop()?.owner?.release(), parent);
}

/** Whether a view's buffer can shrink under a copy that outlasts the call. */
export function isResizable({ buffer }: ArrayBufferView): boolean {
  return (buffer as { resizable?: boolean }).resizable === true;
}

const lent = new WeakSet<ArrayBufferLike>();

/** Marks a buffer as used in place by a device, which permanently prevents transferring it. */
export function lend({ buffer }: ArrayBufferView): void {
  if (lent.has(buffer)) return;
  lent.add(buffer);
  forbidTransfer(buffer);
}

/** Whether a device may be using a view's buffer in place. */
export function isLent({ buffer }: ArrayBufferView): boolean {
  return lent.has(buffer);
}
