// What the threads of a process know of each other's use of a device. It lies in their cleanup lists.
import type { Backend } from '../native/backend.ts';
import { findCleanupLists, isRunning, ownCleanupList, ownThread } from './cleanup-lists.ts';

/** How many contexts a thread has on the device. */
const CONTEXTS = 0;
/** The id of a thread that has paused this one's waits, or zero. It is negated if that holds back its calls too. */
const PAUSED_BY = 1;

const byOrdinal = new Map<number, DeviceUsers>();

/** The threads that have a context on one device. Where there are no cleanup lists, only this one. */
export class DeviceUsers {
  /** Whether this thread holds back the ends of its own waits, so that its program enqueues no more. */
  pausesOwnWaits = false;
  readonly #backend: Backend;
  readonly #ordinal: number;
  readonly #own: Int32Array;
  #paused: Int32Array[] = [];

  private constructor(backend: Backend, ordinal: number) {
    this.#backend = backend;
    this.#ordinal = ordinal;
    this.#own = ownCleanupList(backend)?.deviceWords(ordinal) ?? new Int32Array(2);
  }

  static of(backend: Backend, ordinal: number): DeviceUsers {
    const users = byOrdinal.get(ordinal) ?? new DeviceUsers(backend, ordinal);
    byOrdinal.set(ordinal, users);
    return users;
  }

  countContext(change: 1 | -1): void {
    Atomics.add(this.#own, CONTEXTS, change);
  }

  get hasOtherThreads(): boolean {
    return this.#others().length > 0;
  }

  /** Whether this thread or another wants the device to fall idle, so that no wait here may end yet. */
  get areWaitsPaused(): boolean {
    return this.#isPausedByOther() || this.pausesOwnWaits;
  }

  #isPausedByOther(): boolean {
    const thread = this.#own[PAUSED_BY] as number;
    if (thread === 0) return false;
    if (isRunning(Math.abs(thread))) return true;
    Atomics.compareExchange(this.#own, PAUSED_BY, thread, 0);
    return false;
  }

  /** Whether another thread wants this one to give the device no more work. It is quick if not. */
  get areCallsHeld(): boolean {
    return (this.#own[PAUSED_BY] as number) < 0 && this.#isPausedByOther();
  }

  /** Pauses the waits of the other threads, and with `holdsCalls` their work too, or lets them go on. */
  pauseOthers(isPaused: boolean, holdsCalls = false): void {
    const earlier = this.#paused;
    this.#paused = isPaused ? [...new Set([...earlier, ...this.#others()])] : [];
    for (const words of isPaused ? this.#paused : earlier) {
      const mark = isPaused ? (holdsCalls ? -1 : 1) * ownThread() : 0;
      const thread = Atomics.load(words, PAUSED_BY);
      if (thread === 0 || Math.abs(thread) === ownThread())
        Atomics.compareExchange(words, PAUSED_BY, thread, mark);
    }
  }

  #others(): Int32Array[] {
    const own = ownCleanupList(this.#backend);
    return (own ? findCleanupLists(this.#backend) : []).flatMap((list) => {
      const words = list.deviceWords(this.#ordinal);
      return list !== own && words[CONTEXTS] && isRunning(list.owner) ? [words] : [];
    });
  }
}
