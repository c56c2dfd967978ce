/** `check` must be quick and not throw. Setting it to undefined ends it, wherever it has spread. */
export interface ResultCheck {
  check: (() => Error | undefined) | undefined;
}

/**
 * Reasons to failedCheck work that the driver says has ended well. The kernels of an aborted
 * collective, for one, just stop.
 */
export class ResultChecks {
  readonly #cells = new Set<ResultCheck>();

  /** Has every wait for the work here fail with what the check gives. */
  add(cell: ResultCheck): void {
    this.#cells.add(cell);
  }

  /** For when work here may use the results of work there. */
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
