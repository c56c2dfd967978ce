// Some calls load code on their way, such as a library's first use of a kernel, and the driver then
// waits for the whole device. The program does not await them. So on a busy device they are held back,
// with all that follows, and are made on a background thread once it is idle.
import type { NativeCall } from '@warpline/core';
import { keepCaptureLocks, sleepBriefly } from '@warpline/core/internal';
import { type Barrier, backlog } from '../driver/backlog.ts';
import type { BackgroundCall, DriverConnection } from '../driver/connection.ts';
import { IdleQueue } from './idle-queue.ts';
import { IssuedWork, isIdle, isShared } from './issued-work.ts';

/** The thread waits this long for the device before it holds calls back. */
const SPIN_MS = 2;

/** What needs an idle device. */
export interface Load {
  /** What a background thread does then. Without it, the calls behind the barrier do the loading. */
  readonly call?: NativeCall | undefined;
  /** Whether the call takes so long that even on an idle device it is for a background thread. */
  readonly isSlow?: boolean | undefined;
  /** Whether the call would spoil a capture. */
  readonly isSynchronizing?: boolean | undefined;
  /**
   * For a call that may well load nothing: how long it waits for an idle device, on which a kernel
   * may be waiting for the program. It is then made regardless.
   */
  readonly patienceMs?: number | undefined;
}

/** For a step behind the barrier: the status of the load's call, or undefined if that was not made. */
export type LoadStatus = () => number | undefined;

/** Whether no call is held back, and all the device's work ends within `spinMs`. */
export function isClear(context: DriverConnection, spinMs: number = SPIN_MS): boolean {
  if (backlog.isActive) return false;
  if (!isShared(context) && isIdle(context.device.ordinal)) return true;
  if (spinMs === 0) return false;
  using work = new IssuedWork(context);
  const deadline = performance.now() + spinMs;
  while (!work.hasEnded()) if (performance.now() > deadline) return false;
  return true;
}

/** Holds back later calls until it is closed and its loads are over, or until the backlog is flushed. */
export class LoadBarrier {
  readonly #barrier: Barrier;
  /** What `backlog.made` is when all before it has been made. */
  readonly #position: number;
  readonly #running: BackgroundCall[] = [];
  readonly #cancels: (() => void)[] = [];
  /** Its unfinished loads, and one more until it is closed. */
  #holds = 1;

  constructor() {
    this.#barrier = backlog.addBarrier(() => {
      while (!this.#running.every(({ hasEnded }) => hasEnded())) sleepBriefly();
      for (const cancel of this.#cancels) cancel();
    });
    this.#position = backlog.lastBarrier - 1;
  }

  /** Whether it no longer holds anything back. */
  get isReleased(): boolean {
    return this.#barrier.isReleased;
  }

  /** Whether no barrier has been added since. */
  get isLast(): boolean {
    return backlog.lastBarrier === this.#position + 1;
  }

  /** Call once it has all its loads. */
  close(): void {
    if (--this.#holds === 0) this.#barrier.release();
  }

  add(
    context: DriverConnection,
    { call, isSlow = false, isSynchronizing, patienceMs }: Load,
  ): LoadStatus {
    let background: BackgroundCall | undefined;
    const start = (): Omit<BackgroundCall, 'statusNow'> => {
      // A flush may come before a thread is free, and must not wait for one.
      const status = context.backend.withThread(async (run) => {
        if (!call || this.isReleased) return 0;
        background = context.startInBackground(call, {}, run);
        this.#running.push(background);
        return background.status;
      });
      const hasEnded = (): boolean => background?.hasEnded() ?? true;
      if (isSynchronizing) keepCaptureLocks(status, hasEnded);
      // A thread that has failed has made no call, which is then left to the step.
      status.catch(() => (background = undefined)).then(() => this.close());
      return { status, hasEnded };
    };
    if (this.isReleased) return () => undefined;
    this.#holds++;
    const queue = IdleQueue.of(context.device.ordinal);
    const after = this.#position;
    const idleCall = { context, run: start, isAwaited: true, allowsBriefWork: isSlow };
    this.#cancels.push(queue.add({ ...idleCall, after, patienceMs }));
    return () => background?.statusNow();
  }
}
