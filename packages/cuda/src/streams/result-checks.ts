/**
 * `check` must be quick and not throw. Set it to undefined to cancel it in every context that has
 * it.
 */
export interface ResultCheck {
  check: (() => Error | undefined) | undefined;
}

/**
 * Checks that can fail a wait even though the driver reports success. The kernels of an aborted
 * NCCL collective, for example, simply stop.
 */
export class ResultChecks {
  readonly #cells = new Set<ResultCheck>();

  /** Makes every wait in this context fail while `cell.check` returns an error. */
  add(cell: ResultCheck): void {
    this.#cells.add(cell);
  }

  /** Adopts another context's checks, for when work in this one may use its results. */
  inherit(other: ResultChecks): void {
    if (other === this) return;
    for (const cell of other.#cells) this.#cells.add(cell);
  }

  firstFailure(): Error | undefined {
    if (this.#cells.size === 0) return undefined;
    for (const cell of this.#cells) {
      if (!cell.check) this.#cells.delete(cell);
      const failure = cell.check?.();
      if (failure) return failure;
    }
    return undefined;
  }

  throwIfFailed(): void {
    const failure = this.firstFailure();
    if (failure) throw failure;
  }
}
