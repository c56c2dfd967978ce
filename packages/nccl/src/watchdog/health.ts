import type { Backend } from '@warpline/core';
import { cString, fromCString, outInt } from '@warpline/core/library';
import { ncclResult_t } from '../generated/nccl-constants.ts';
import { type FailedCall, failedCall, type RawNccl } from '../native/library.ts';

/** Why a communicator failed: a native status, or Warpline's own message. */
export type Failure = FailedCall | { readonly problem: string };

/** What the owner's thread hands to the watchdog's. */
export interface SharedHealth {
  /** The `ncclComm_t`. */
  readonly native: bigint;
  readonly memory: SharedArrayBuffer;
  /** The address of the page-locked word that holds `mark`. */
  readonly markAddress: bigint;
}

const [LOCK, LAST_MARK, FAILURE_CLAIMED, FAILED, WORK_LOST, CLOSED] = [0, 1, 2, 3, 4, 5];
const WORDS = 6;
/** As long as NCCL's log can be. JSON takes at most 6 bytes for each character. */
const LONGEST_PROBLEM = 1024;
const FAILURE_BYTES = 8 * LONGEST_PROBLEM;

function encode(failure: Failure): Uint8Array {
  const brief = 'problem' in failure && { problem: failure.problem.slice(0, LONGEST_PROBLEM) };
  return cString(JSON.stringify(brief || failure));
}

/**
 * The state of one communicator, shared between its owner's thread and the watchdog's.
 *
 * The mark is a progress counter in pinned memory. A stream writes an odd value when it reaches an
 * operation, and the next even one when that ends. Reading it needs no driver call, which matters
 * because a stuck thread may hold the driver's lock.
 */
export class Health {
  readonly shared: SharedHealth;
  readonly #words: Int32Array;
  readonly #failureText: Uint8Array;
  readonly #mark: Int32Array;

  /** The mark must stay allocated until `closed`. */
  constructor(backend: Backend, shared: SharedHealth) {
    this.shared = shared;
    this.#words = new Int32Array(shared.memory, 0, WORDS);
    this.#failureText = new Uint8Array(shared.memory, 4 * WORDS);
    this.#mark = new Int32Array(backend.view(shared.markAddress, 4));
  }

  static create(backend: Backend, native: bigint, markAddress: bigint): Health {
    const memory = new SharedArrayBuffer(4 * WORDS + FAILURE_BYTES);
    const health = new Health(backend, { native, memory, markAddress });
    health.#mark[0] = 0;
    return health;
  }

  get mark(): number {
    return Atomics.load(this.#mark, 0);
  }

  /** Whether no operation is left to run. */
  get idle(): boolean {
    return this.closed || this.mark === Atomics.load(this.#words, LAST_MARK);
  }

  get failed(): boolean {
    return Atomics.load(this.#words, FAILED) === 1;
  }

  /** Whether it failed with operations unfinished, whose arrays then hold rubbish. */
  get workLost(): boolean {
    return this.failed && Atomics.load(this.#words, WORK_LOST) === 1;
  }

  get failure(): Failure | undefined {
    return this.failed ? JSON.parse(fromCString(this.#failureText.slice())) : undefined;
  }

  /** Whether NCCL has destroyed or aborted the communicator. */
  get closed(): boolean {
    return Atomics.load(this.#words, CLOSED) === 1;
  }

  /** Counts one more operation, and gives the mark for its end. */
  nextMark(): number {
    return (Atomics.add(this.#words, LAST_MARK, 2) + 2) >>> 0;
  }

  /**
   * Records a failure, unless there is one already. It is published before the abort, so that no
   * wait can miss it.
   */
  fail(failure: Failure): void {
    // Nothing may throw once FAILURE_CLAIMED is set, because later callers block until FAILED is.
    const text = encode(failure);
    if (Atomics.exchange(this.#words, FAILURE_CLAIMED, 1) === 1) {
      Atomics.wait(this.#words, FAILED, 0);
      return;
    }
    this.#failureText.set(text);
    Atomics.store(this.#words, WORK_LOST, this.idle ? 0 : 1);
    this.#raise(FAILED);
  }

  /** Asks NCCL whether it is still at work on the last call, and notes a failure. Needs the lock. */
  poll(nccl: RawNccl, functionName: string): 'ready' | 'busy' | 'failed' {
    if (this.failed) return 'failed';
    let refusal = 0;
    const state = outInt((out) => {
      refusal = nccl.ncclCommGetAsyncError(this.shared.native, out);
    });
    const status = refusal || state;
    if (status === ncclResult_t.ncclSuccess) return 'ready';
    if (status === ncclResult_t.ncclInProgress) return 'busy';
    this.fail(failedCall(nccl, functionName, status));
    return 'failed';
  }

  /** NCCL lets one thread at a time use a communicator. Whoever has the lock checks `failed` next. */
  tryLock(): boolean {
    return Atomics.compareExchange(this.#words, LOCK, 0, 1) === 0;
  }

  lock(): void {
    while (!this.tryLock()) Atomics.wait(this.#words, LOCK, 1);
  }

  unlock(): void {
    Atomics.store(this.#words, LOCK, 0);
    Atomics.notify(this.#words, LOCK);
  }

  /** Blocks for `milliseconds`, or until a failure. */
  sleep(milliseconds: number): void {
    Atomics.wait(this.#words, FAILED, 0, milliseconds);
  }

  markClosed(): void {
    this.#raise(CLOSED);
  }

  /** Blocks until `closed`, and says whether that came in time. */
  waitUntilClosed(milliseconds: number): boolean {
    return Atomics.wait(this.#words, CLOSED, 0, milliseconds) !== 'timed-out';
  }

  #raise(flag: number): void {
    Atomics.store(this.#words, flag, 1);
    Atomics.notify(this.#words, flag);
  }
}
