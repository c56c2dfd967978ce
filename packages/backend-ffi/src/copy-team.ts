import { CopyJob, JOB_BYTES, type Memcpy, SPIN_SECONDS } from './copy-job.ts';
import { koffi } from './koffi.ts';
import { uninterrupted } from './stop-gate.ts';

/** Indices of the counters, each in its own cache line, and the byte offset of the jobs. */
const STARTED = 0;
const SLEEPERS = 16;
const JOBS_OFFSET = 128;

/** By koffi alone: `bind` would have each helper load all of core. */
function bindMemcpy(): Memcpy {
  const library = koffi().load(process.platform === 'win32' ? 'msvcrt.dll' : null);
  return library.func('void memcpy(uint64_t, uint64_t, uint64_t)');
}

/**
 * What the threads that copy share. One of them starts and finishes copies, and may have two under
 * way, so that the others go from one to the next without a pause.
 */
export class CopyTeam {
  readonly memory: SharedArrayBuffer;
  readonly #counters: Int32Array;
  readonly #jobs: readonly CopyJob[];

  constructor(memory = new SharedArrayBuffer(JOBS_OFFSET + 2 * JOB_BYTES)) {
    const memcpy = uninterrupted(bindMemcpy);
    this.memory = memory;
    this.#counters = new Int32Array(memory);
    this.#jobs = [0, 1].map((at) => new CopyJob(memory, JOBS_OFFSET + at * JOB_BYTES, memcpy));
  }

  /** Has the helpers begin a copy. The caller must finish the job. */
  start(target: bigint, source: bigint, byteLength: number): CopyJob {
    const job = this.#job(Atomics.load(this.#counters, STARTED));
    job.finish();
    job.start(target, source, byteLength);
    Atomics.add(this.#counters, STARTED, 1);
    this.#wakeIfWorthwhile(job);
    return job;
  }

  /** Takes part in every copy, until none has come for `idleMs`. */
  help(idleMs: number): void {
    const counters = this.#counters;
    for (;;) {
      const started = Atomics.load(counters, STARTED);
      if (this.#job(started).unclaimed > 0) this.#job(started).copyPieces();
      this.#job(started - 1).copyPieces();
      if (this.#spinWhileAt(started)) continue;
      Atomics.add(counters, SLEEPERS, 1);
      const outcome = Atomics.wait(counters, STARTED, started, idleMs);
      Atomics.sub(counters, SLEEPERS, 1);
      if (outcome === 'timed-out') return;
      if (outcome === 'ok') this.#wakeIfWorthwhile(this.#job(Atomics.load(counters, STARTED) - 1));
    }
  }

  /** That of the copy with this number. */
  #job(count: number): CopyJob {
    return this.#jobs[count & 1] as CopyJob;
  }

  /** Gives whether another copy came. A wait takes a lock of the whole process, even where it does nothing. */
  #spinWhileAt(started: number): boolean {
    const bedtime = process.uptime() + SPIN_SECONDS;
    do {
      if (Atomics.load(this.#counters, STARTED) !== started) return true;
    } while (process.uptime() < bedtime);
    return false;
  }

  /** Each thread wakes two more, so that the leader does not pay for all. */
  #wakeIfWorthwhile(job: CopyJob): void {
    if (Atomics.load(this.#counters, SLEEPERS) > 0 && job.unclaimed > 2)
      Atomics.notify(this.#counters, STARTED, 2);
  }
}
