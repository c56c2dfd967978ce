import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Parameters } from './protocol.ts';
import type { Trial } from './row.ts';
import { type Command, Server, Turns } from './server.ts';

/** The longest that a round or a check may take. */
export const ROUND_LIMIT_MS = 60_000;

export interface LabOptions {
  /** Whatever is not prepared this long after the start is given up. */
  readonly patienceSeconds: number;
  log(line: string): void;
}

/** What the rows of one run share: a scratch folder, the servers, and work that is done once. */
export class Lab implements AsyncDisposable {
  readonly folder = mkdtempSync(join(tmpdir(), 'warpline-benchmark-'));
  /** For every process. Warpline starts with an empty cache, unless the user has named one. */
  readonly env = {
    WARPLINE_CACHE_DIR: process.env.WARPLINE_CACHE_DIR ?? join(this.folder, 'cache'),
  };
  readonly log: (line: string) => void;
  readonly #deadline: number;
  readonly #gpu = new Turns();
  readonly #servers = new Map<string, Server>();
  readonly #done = new Map<unknown, Promise<unknown>>();

  constructor({ patienceSeconds, log }: LabOptions) {
    this.#deadline = performance.now() + 1000 * patienceSeconds;
    this.log = log;
  }

  /** How much longer a preparation may take. */
  get patienceMs(): number {
    return Math.max(Math.round(this.#deadline - performance.now()), 1);
  }

  /** Does `work` at the first call only. */
  once<R>(work: (lab: Lab) => Promise<R>): Promise<R> {
    if (!this.#done.has(work)) this.#done.set(work, work(this));
    return this.#done.get(work) as Promise<R>;
  }

  /** Has the server of this name prepare a trial. `command` starts it where it is not yet running. */
  async prepare(
    name: string,
    command: Command,
    trial: string,
    settings: Parameters | Promise<Parameters>,
  ): Promise<Trial> {
    const server =
      this.#servers.get(name) ??
      new Server({ ...command, env: { ...this.env, ...command.env } }, this.#gpu, (line) =>
        this.log(`${name}: ${line}`),
      );
    this.#servers.set(name, server);
    const parameters = await settings;
    const id = (await server.request(
      { do: 'prepare', trial, parameters },
      this.#deadline,
    )) as number;
    this.log(`${name}: prepared ${trial}`);
    const ask = (action: 'measure' | 'verify'): Promise<unknown> =>
      server.request({ do: action, id }, performance.now() + ROUND_LIMIT_MS);
    return {
      measure: async () => (await ask('measure')) as number,
      verify: async () => void (await ask('verify')),
    };
  }

  /** The hardware and versions that the servers know of. */
  async describe(): Promise<Record<string, string>> {
    const answers = await Promise.all(
      [...this.#servers.values()].map((server) =>
        server.request({ do: 'describe' }, performance.now() + ROUND_LIMIT_MS).catch(() => ({})),
      ),
    );
    return Object.assign({}, ...answers);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([...this.#servers.values()].map((server) => server.stop()));
    rmSync(this.folder, { recursive: true, force: true });
  }
}
