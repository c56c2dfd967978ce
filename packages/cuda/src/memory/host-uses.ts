// Which unfinished copies use which host arrays. Copies that share one take their turns at it.
import type { PendingTransfer } from '../streams/pending-transfer.ts';

/** The host array of each of some copies, until that has settled. */
class HostUses {
  readonly #byBuffer = new Map<ArrayBufferLike, Map<PendingTransfer, ArrayBufferView>>();

  add(transfer: PendingTransfer, host: ArrayBufferView): void {
    const { buffer } = host;
    const uses = this.#byBuffer.get(buffer) ?? new Map<PendingTransfer, ArrayBufferView>();
    this.#byBuffer.set(buffer, uses.set(transfer, host));
    transfer.onSettled(() => {
      uses.delete(transfer);
      if (uses.size === 0) this.#byBuffer.delete(buffer);
    });
  }

  /** The copies that share bytes with `host`. Undefined if there are none. */
  of(host: ArrayBufferView): PendingTransfer[] | undefined {
    const uses = this.#byBuffer.size > 0 && this.#byBuffer.get(host.buffer);
    if (!uses) return undefined;
    const [start, end] = [host.byteOffset, host.byteOffset + host.byteLength];
    const found = [];
    for (const [transfer, { byteOffset, byteLength }] of uses)
      if (byteOffset < end && start < byteOffset + byteLength) found.push(transfer);
    return found.length > 0 ? found : undefined;
  }
}

export const allCopies: HostUses = new HostUses();
/** The downloads that have left their stream's queue, and have yet to write their arrays. */
export const lateDownloads: HostUses = new HostUses();
