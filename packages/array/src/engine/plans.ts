// The programs that have been built on one device, by the structure that they compute.
import type { ArrayDevice, Executable } from './device.ts';
import type { Job } from './jobs.ts';
import { hasProduct, type Lowered, lower } from './lowering.ts';

const MOST_PLANS = 256;

export interface Plan extends Lowered {
  readonly executable: Executable;
}

interface Entry {
  readonly built: Promise<Plan>;
  plan?: Plan;
  /** The evaluations that wait to run it, during which it stays. */
  waiters: number;
  lastUse: number;
}

const keyOf = ({ segment, positions }: Job): string =>
  `${segment.template.id} ${positions.length === 1 ? positions[0] : positions.join()}`;

export class Plans implements Disposable {
  readonly #device: ArrayDevice;
  readonly #entries = new Map<string, Entry>();
  #uses = 0;

  constructor(device: ArrayDevice) {
    this.#device = device;
  }

  /** The plan of a job, if it has been built. */
  find(job: Job): Plan | undefined {
    const entry = this.#entries.get(keyOf(job));
    if (entry) entry.lastUse = ++this.#uses;
    return entry?.plan;
  }

  async lower({ segment: { template }, positions }: Job): Promise<Lowered> {
    const hasBlas = hasProduct(template) && (await this.#device.loadBlas());
    return lower(template, positions, { hasBlas: () => hasBlas });
  }

  /** Builds the plans of `jobs`, and calls `use` while `find` gives all of them. */
  async prepare<R>(jobs: readonly Job[], use: () => R): Promise<R> {
    const entries = [...new Set(jobs.map((job) => this.#entryOf(job)))];
    for (const entry of entries) entry.waiters++;
    try {
      await Promise.all(entries.map(({ built }) => built));
      return use();
    } finally {
      for (const entry of entries) entry.waiters--;
      this.#trim();
    }
  }

  #entryOf(job: Job): Entry {
    const key = keyOf(job);
    const known = this.#entries.get(key);
    if (known) return known;
    const build = async (): Promise<Plan> => {
      const lowered = await this.lower(job);
      const executable = await this.#device.build(lowered.program, job.segment.template.isTraced);
      entry.plan = { ...lowered, executable };
      return entry.plan;
    };
    const entry: Entry = { built: build(), waiters: 0, lastUse: ++this.#uses };
    this.#entries.set(key, entry);
    entry.built.catch(() => this.#entries.delete(key));
    return entry;
  }

  /** Drops the half that was used least lately, so that sorting is rare. */
  #trim(): void {
    if (this.#entries.size <= MOST_PLANS) return;
    const idle = [...this.#entries].filter(([, { plan, waiters }]) => plan && waiters === 0);
    idle.sort(([, a], [, b]) => b.lastUse - a.lastUse);
    for (const [key, { plan }] of idle.slice(MOST_PLANS / 2)) {
      this.#entries.delete(key);
      plan?.executable[Symbol.dispose]();
    }
  }

  [Symbol.dispose](): void {
    for (const { built, plan } of this.#entries.values()) {
      if (plan) plan.executable[Symbol.dispose]();
      else built.then(({ executable }) => executable[Symbol.dispose]()).catch(() => {});
    }
    this.#entries.clear();
  }
}
