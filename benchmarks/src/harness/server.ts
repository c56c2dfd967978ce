import { type ChildProcess, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { REPLY_DESCRIPTOR, type Reply, type Request } from './protocol.ts';

export interface Command {
  readonly program: string;
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
}

/** Lets one holder at a time through, in the order of asking. */
export class Turns {
  #last: Promise<void> = Promise.resolve();

  /** Resolves, when the turn has come, to the function that ends it. */
  take(): Promise<() => void> {
    const previous = this.#last;
    let end = (): void => {};
    this.#last = new Promise((resolve) => {
      end = resolve;
    });
    return previous.then(() => end);
  }
}

/** A process that lives for the whole run, and sleeps between requests. */
export class Server {
  readonly #child: ChildProcess;
  readonly #replies: AsyncIterator<string>;
  readonly #requests = new Turns();
  readonly #gpu: Turns;
  readonly #ended: Promise<string>;
  #stopReason: string | undefined;

  constructor({ program, args, env }: Command, gpu: Turns, log: (line: string) => void) {
    const child = spawn(program, args, {
      env: { ...process.env, ...env },
      stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
    });
    let lastWords = '';
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        log(line);
        if (/error:/i.test(line)) lastWords = `: ${line.trim()}`;
      });
    }
    // A write fails only once the process has ended, and `request` reports that.
    child.stdin.on('error', () => {});
    this.#ended = new Promise((resolve) => {
      child.on('error', ({ message }) => resolve(message));
      child.on('close', (code, signal) => resolve(`It ended with ${signal ?? code}${lastWords}`));
    });
    const input = child.stdio[REPLY_DESCRIPTOR] as Readable;
    this.#replies = createInterface({ input })[Symbol.asyncIterator]();
    this.#child = child;
    this.#gpu = gpu;
  }

  /** Requests are answered in order. One that is still open at `deadline` ends the process. */
  async request(request: Request, deadline: number): Promise<unknown> {
    const turns = [await this.#requests.take()];
    const overdue = (): void => void this.stop(`It took too long to ${request.do}`);
    const timer = setTimeout(overdue, Math.max(deadline - performance.now(), 0));
    try {
      for (let message = request; ; message = { do: 'tune' }) {
        this.#child.stdin?.write(`${JSON.stringify(message)}\n`);
        const line = await Promise.race([this.#replies.next(), this.#ended]);
        if (typeof line === 'string' || line.done) {
          throw new Error(this.#stopReason ?? (await this.#ended));
        }
        const reply: Reply = JSON.parse(line.value);
        if ('error' in reply) throw new Error(reply.error);
        if (!('wantsGpu' in reply)) return reply.value;
        if (turns.length === 1) turns.push(await this.#gpu.take());
      }
    } finally {
      clearTimeout(timer);
      for (const end of turns) end();
    }
  }

  async stop(reason = 'It was stopped'): Promise<void> {
    this.#stopReason ??= reason;
    this.#child.kill('SIGKILL');
    // Its own children may still hold the other ends.
    for (const stream of this.#child.stdio) stream?.destroy();
    await this.#ended;
  }
}
