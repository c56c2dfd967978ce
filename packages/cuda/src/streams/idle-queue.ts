// To load or unload code, and to free pinned or managed memory, the driver waits for the whole device.
// It does so under a lock that stalls every thread, so a background thread alone would not help. Such
// calls wait here until the device is idle. If it never is, it is drained, with the event loop free.
import { totalmem } from 'node:os';
import { setImmediate } from 'node:timers';
import { cleanUp, sleepBriefly, withAllCaptureLocks } from '@warpline/core/internal';
import { type Barrier, backlog } from '../driver/backlog.ts';
import type { BackgroundCall, DriverConnection } from '../driver/connection.ts';
import { capturing } from './capture.ts';
import { IssuedWork, isIdle, isShared } from './issued-work.ts';
import { poller } from './poller.ts';

/** The queue is full when it holds this many objects of unknown size, or this share of the host's memory. */
const MOST_OBJECTS = 256;
const MOST_OF_MEMORY = 1 / 8;
/** How long calls may keep the thread before the event loop has its turn. */
const SLICE_MS = 4;
/** A kernel may be waiting for the program. So that is held back for this long at first, then twice as long. */
const PATIENCE_MS = 1000;
const LONGEST_BACKGROUND_MS = 10_000;

/** How the program is kept from giving the device more work. */
interface Restraint {
  /** Its waits do not end, which stops any loop that awaits its work. */
  readonly pausesWaits: boolean;
  /** Its calls go into the backlog, which stops all but those that block. */
  readonly holdsCalls: boolean;
}

const BOTH: Restraint = { pausesWaits: true, holdsCalls: true };
/** Each lasts until the work that the device then has is over. If even the last cannot stop it, the driver drains it. */
const RESTRAINTS: readonly (Restraint | undefined)[] = [
  undefined,
  { pausesWaits: true, holdsCalls: false },
  { pausesWaits: false, holdsCalls: true },
  BOTH,
  BOTH,
];

/** A driver call that waits for an idle device. */
export interface IdleCall {
  /** It must last until the call is made. */
  readonly context: DriverConnection;
  /** Makes the call. With `mayDelegate` it may only start it, and the device is kept idle until its end. */
  run(mayDelegate: boolean): Omit<BackgroundCall, 'statusNow'> | undefined;
  /** What it frees. Undefined if that is not known. */
  readonly byteLength?: number | undefined;
  /** Whether it now counts as filling the queue alone. */
  readonly isUrgent?: () => boolean;
  /** Whether the program awaits it. It is then urgent, keeps Node alive, and follows no work. */
  readonly isAwaited?: boolean;
  /** In place of that, what `backlog.made` must have reached. */
  readonly after?: number;
  /** For a call that may well not wait for the device: it is made after this long, even on a busy one. */
  readonly patienceMs?: number | undefined;
  /** Whether most of its time is spent outside the driver. Brief work then goes on beside it. */
  readonly allowsBriefWork?: boolean;
}

/** Each step says when the next may follow. */
type Steps<R = void> = Generator<() => boolean, R, void>;

const always = (): boolean => true;
const queues = new Map<number, IdleQueue>();

export class IdleQueue {
  readonly #ordinal: number;
  /** Each call, with how much of the backlog must have reached the driver before it. */
  readonly #calls = new Map<IdleCall, number>();
  #awaited = 0;
  #steps: Steps | undefined;
  #isDue = always;
  #isStepping = false;
  #isPolled = false;
  #mayDelegate = true;
  #isDelegating = false;
  /** Whether the device has had work of some length since the queue was last empty. */
  #hasSeenLongWork = false;
  /** Whether its next step is sure to come soon, as far as this thread's work is concerned. */
  #isProgressing = false;
  #keepsNodeAlive = false;
  #onStalled: (() => void)[] = [];
  #barrier: Barrier | undefined;
  #patienceMs = PATIENCE_MS;

  private constructor(ordinal: number) {
    this.#ordinal = ordinal;
  }

  static of(ordinal: number): IdleQueue {
    const queue = queues.get(ordinal) ?? new IdleQueue(ordinal);
    queues.set(ordinal, queue);
    return queue;
  }

  /** `call` is made after all work now enqueued, perhaps at once. The result takes it off the queue. */
  add(call: IdleCall): () => void {
    this.#calls.set(call, call.after ?? (call.isAwaited ? 0 : backlog.lastCall));
    if (call.isAwaited) this.#awaited++;
    if (call.patienceMs !== undefined) this.#limitWait(call, call.patienceMs);
    if (this.#steps && !capturing.current && call.isUrgent?.())
      this.#isProgressing ||= isIdle(this.#ordinal);
    this.#resume();
    return () => this.#cancel(call);
  }

  #cancel(call: IdleCall): void {
    this.#remove(call);
    if (this.#isStepping) return;
    // The program may go on without the event loop, and other threads must not stay paused meanwhile.
    if (call.isAwaited && this.#calls.size === 0 && (!this.#isDelegating || this.#isDue()))
      call.context.whileCurrent(() => this.#stop());
    this.#schedule();
  }

  #stop(): void {
    const steps = this.#steps;
    this.#steps = undefined;
    this.#isDue = always;
    this.#isStepping = true;
    steps?.return();
    this.#isStepping = false;
  }

  #limitWait(call: IdleCall, patienceMs: number): void {
    let deadline: number | undefined;
    const isDue = (): boolean => {
      const after = this.#calls.get(call);
      if (after === undefined) return true;
      if (after > backlog.made || capturing.current) return false;
      deadline ??= performance.now() + patienceMs;
      return performance.now() >= deadline;
    };
    const complete = (): void => {
      if (!this.#calls.has(call)) return;
      this.#cancel(call);
      cleanUp(() => call.run(true));
    };
    poller.watch(call, { isReached: isDue, complete });
  }

  #remove(call: IdleCall): boolean {
    const isQueued = this.#calls.delete(call);
    if (isQueued && call.isAwaited) this.#awaited--;
    return isQueued;
  }

  /** Runs `work`, within which every free is over by the time that `flush` returns. */
  withoutDelegating(work: () => void): void {
    const outer = this.#mayDelegate;
    this.#mayDelegate = false;
    try {
      // The step that waits for a call in the background ends with that call.
      while (this.#isDelegating && !this.#isDue()) sleepBriefly();
      work();
    } finally {
      this.#mayDelegate = outer;
    }
  }

  /** Makes all frees now if this thread's streams are idle, however long they take. */
  flush(): void {
    if (this.#isStepping) return;
    backlog.flush();
    this.#stop();
    this.#isStepping = true;
    // A map's iterator also visits the frees that these lead to.
    for (const [call] of this.#calls) {
      if (call.isAwaited) continue;
      if (!isIdle(this.#ordinal)) break;
      this.#calls.delete(call);
      cleanUp(() => call.run(false));
    }
    this.#isStepping = false;
    this.#resume();
  }

  /** Resolves when the queue is empty, or has to wait for this thread's work. */
  async settle(): Promise<void> {
    if (this.#isProgressing) await new Promise<void>((resolve) => this.#onStalled.push(resolve));
  }

  #resume(): void {
    // One call may lead to another, which the step in progress goes on to.
    if (this.#isStepping) return;
    if (!capturing.current && this.#isDue()) {
      this.#isStepping = true;
      this.#steps ??= this.#serve();
      let isDue: (() => boolean) | undefined;
      cleanUp(() => {
        isDue = this.#steps?.next().value ?? undefined;
      });
      this.#isStepping = false;
      this.#isDue = isDue ?? always;
      if (!isDue) this.#steps = undefined;
    }
    this.#schedule();
  }

  #schedule(): void {
    if (!this.#isProgressing) for (const resolve of this.#onStalled.splice(0)) resolve();
    const keepsAlive = this.#isProgressing || this.#awaited > 0 || this.#barrier !== undefined;
    if (keepsAlive && !this.#keepsNodeAlive) poller.beginWait();
    if (!keepsAlive && this.#keepsNodeAlive) poller.endWait();
    this.#keepsNodeAlive = keepsAlive;
    if (this.#isPolled || (!this.#steps && this.#calls.size === 0)) return;
    this.#isPolled = true;
    poller.watch(this, {
      isReached: () => !this.#isStepping && !capturing.current && this.#isDue(),
      complete: () => {
        this.#isPolled = false;
        this.#resume();
      },
    });
  }

  /** The calls that follow nothing in the backlog. */
  #ready(): IdleCall[] {
    return [...this.#calls].flatMap(([call, after]) => (after <= backlog.made ? [call] : []));
  }

  #isPressing(): boolean {
    const mostBytes =
      MOST_OF_MEMORY * Math.min(totalmem(), process.constrainedMemory() || Infinity);
    let share = 0;
    for (const { byteLength, isUrgent, isAwaited } of this.#ready()) {
      if (isAwaited || isUrgent?.()) return true;
      share += byteLength === undefined ? 1 / MOST_OBJECTS : byteLength / mostBytes;
    }
    return share > 1;
  }

  *#serve(): Steps {
    let level = 0;
    let seemsIdle = false;
    let context: DriverConnection | undefined;
    try {
      for (let [first] = this.#calls.keys(); first; [first] = this.#calls.keys()) {
        ({ context } = first);
        const ready = this.#ready();
        const isOwnIdle = isIdle(this.#ordinal);
        // Unless other threads' calls are held back, they may be about to launch.
        const isHeld = RESTRAINTS[level]?.holdsCalls === true;
        const isClear = isOwnIdle && (!isShared(context) || (seemsIdle && isHeld));
        if (isClear && ready.length > 0 && (yield* this.#makeCalls(context, ready, false))) {
          this.#patienceMs = PATIENCE_MS;
          continue;
        }
        const isPressing = this.#isPressing();
        const isWorthTrying = !isHeld && seemsIdle && isOwnIdle && ready.length > 0;
        if (isWorthTrying) level = RESTRAINTS.indexOf(BOTH);
        else if (!isPressing) level = 0;
        this.#restrain(context, RESTRAINTS[level]);
        this.#isProgressing = isOwnIdle && isPressing;
        const patienceMs = this.#patienceMs;
        seemsIdle = yield* this.#awaitWork(context);
        this.#hasSeenLongWork ||= !seemsIdle;
        if (!this.#isPressing() || (seemsIdle && isIdle(this.#ordinal))) continue;
        // A restraint that was given up has not shown that it cannot stop the work.
        if (level === RESTRAINTS.length - 1 && this.#patienceMs > patienceMs) continue;
        if (++level < RESTRAINTS.length) continue;
        level = 0;
        // Later calls may free what is in use by work that the wait did not cover.
        yield* this.#makeCalls(context, ready, true);
      }
    } finally {
      if (context) this.#restrain(context, undefined);
      this.#isProgressing = false;
      this.#isDelegating = false;
      this.#hasSeenLongWork = false;
    }
  }

  /** Gives whether the device had next to no work. */
  *#awaitWork(context: DriverConnection): Steps<boolean> {
    using work = new IssuedWork(context);
    const deadline = performance.now() + this.#patienceMs;
    yield () => work.hasEnded() || performance.now() > deadline;
    if (work.hasEnded()) return work.wasBrief;
    if (this.#barrier || context.deviceUsers.pausesOwnWaits) this.#patienceMs *= 2;
    this.#restrain(context, undefined);
    this.#isProgressing = false;
    yield () => work.hasEnded();
    return false;
  }

  /** Makes calls for a slice of time, or all of them. Gives false where another thread is capturing. */
  *#makeCalls(context: DriverConnection, calls: IdleCall[], isForced: boolean): Steps<boolean> {
    const deadline = isForced ? Infinity : performance.now() + SLICE_MS;
    let background: ReturnType<IdleCall['run']>;
    let isAlone = true;
    // Some of them, such as the end of a context that has used cuBLAS, would spoil a capture.
    const make = (isSafe: boolean): boolean => {
      for (const call of isSafe ? calls : []) {
        if (!this.#remove(call)) continue;
        isAlone = !call.allowsBriefWork || this.#hasSeenLongWork;
        cleanUp(() => {
          background = call.run(this.#mayDelegate);
        });
        if (background || performance.now() > deadline) break;
      }
      return isSafe;
    };
    if (!withAllCaptureLocks(context.backend, make, 0)) return false;
    this.#isProgressing = true;
    if (background) {
      const { hasEnded, status } = background;
      // Whoever awaits the call finds nothing held back any more.
      const resume = (): void => this.#resume();
      status.then(resume, resume);
      const latest = performance.now() + LONGEST_BACKGROUND_MS;
      this.#restrain(context, isAlone ? BOTH : undefined);
      this.#isDelegating = true;
      yield () => hasEnded() || performance.now() > latest;
      this.#isDelegating = false;
    } else if (this.#calls.size > 0 && performance.now() > deadline) {
      // What awaits a call may poll, which must not begin the next slice within this turn.
      let isDue = this.#awaited === 0;
      const resume = (): void => {
        isDue = true;
        this.#resume();
      };
      if (!isDue) setImmediate(resume);
      yield () => isDue;
    }
    return true;
  }

  #restrain({ deviceUsers }: DriverConnection, restraint: Restraint | undefined): void {
    deviceUsers.pausesOwnWaits = restraint?.pausesWaits ?? false;
    deviceUsers.pauseOthers(restraint !== undefined, restraint?.holdsCalls);
    if (!restraint?.holdsCalls) {
      this.#barrier?.release();
      this.#barrier = undefined;
    } else if (this.#barrier?.isReleased !== false) {
      this.#barrier = backlog.pause();
    }
  }
}
