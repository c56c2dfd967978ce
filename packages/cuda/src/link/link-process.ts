// nvJitLink runs in a child process, because nothing less contains its faults. When it refuses a
// cubin it keeps a global lock, so that every other thread which calls it hangs; a damaged image
// can crash it; and it reports some errors on the console alone.
import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { type Backend, WarplineError } from '@warpline/core';
import { cleanUpEndedWorkers, inWorker, messageOf, spawnOwned } from '@warpline/core/internal';
import {
  END_OF_CONSOLE,
  type LinkMessage,
  type LinkReply,
  type LinkRequest,
} from './link-protocol.ts';

/** A reply, with what nvJitLink printed meanwhile. */
export interface LinkOutcome {
  readonly reply: LinkReply;
  readonly printed: string;
}

/**
 * How long an idle child waits for another link. In a Worker it ends at once: a Worker must reap
 * its child before it exits, or the child would stay a zombie.
 */
const idleMs = (): number => (inWorker() ? 0 : 10_000);

function startFailure(cause: unknown): WarplineError {
  const message =
    `link() runs nvJitLink in a child process, which could not be started: ${messageOf(cause)}. ` +
    "Allow child processes, or use the driver's linker.";
  return new WarplineError('LINK_FAILED', message, { cause });
}

function crash({ inputs }: LinkRequest, ending: string, printed: string): WarplineError {
  const headline =
    `nvJitLink's process ended with ${ending} while linking ` +
    `${inputs.map(({ name }) => name).join(', ')}. ` +
    'If an input is damaged, build or copy it again.';
  return new WarplineError('LINK_FAILED', `${headline}\n${printed}`.trim());
}

class LinkProcess {
  readonly #child: ChildProcess;
  readonly #console: Socket;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(backend: Backend) {
    // A new Worker often replaces one that has ended, and linking needs no context to do this.
    if (inWorker()) cleanUpEndedWorkers(backend);
    try {
      // Loaded late, since it would add a megabyte to every import.
      const { fork } = process.getBuiltinModule('node:child_process');
      this.#child = spawnOwned(backend, () =>
        fork(new URL('./link-process-main.js', import.meta.url), {
          // The parent's flags, such as --eval or --inspect, need not suit it.
          execArgv: [],
          env: { ...process.env, NODE_OPTIONS: '' },
          serialization: 'advanced',
          stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
          // Ctrl-C is for the parent to act on. The child ends when its channel closes.
          detached: process.platform !== 'win32',
        }),
      );
    } catch (cause) {
      throw startFailure(cause);
    }
    // An error matters only during a link, which listens for it.
    this.#child.on('error', () => {});
    this.#console = this.#child.stderr as Socket;
    // With no file descriptor to spare, Node makes no streams.
    if (!this.#console) throw startFailure('too many files are open');
    this.#console.setEncoding('utf8');
  }

  get isUsable(): boolean {
    return this.#child.connected && !this.#child.killed;
  }

  /** Runs one link. Calls must not overlap. */
  async link(request: LinkRequest): Promise<LinkOutcome> {
    clearTimeout(this.#idleTimer);
    this.#keepNodeAlive(true);
    const outcome = await this.#exchange(request);
    if (!('linked' in outcome.reply) || outcome.printed) {
      // After any complaint, nvJitLink's state is not to be trusted.
      this.#end();
    } else {
      this.#keepNodeAlive(inWorker());
      this.#idleTimer = setTimeout(() => this.#end(), idleMs()).unref();
    }
    return outcome;
  }

  #exchange(request: LinkRequest): Promise<LinkOutcome> {
    const child = this.#child;
    return new Promise((resolve, reject) => {
      let reply: LinkReply | undefined;
      let printed = '';
      const finishIfWhole = (): void => {
        const end = printed.indexOf(END_OF_CONSOLE);
        if (!reply || end < 0) return;
        child.off('close', onClose).off('error', onError).off('message', onMessage);
        this.#console.off('data', onData);
        resolve({ reply, printed: printed.slice(0, end) });
      };
      const onData = (text: string): void => {
        printed += text;
        finishIfWhole();
      };
      // Others may use the channel too, as `node --watch` does.
      const onMessage = (message: Partial<LinkMessage> | null): void => {
        reply ??= message?.linkReply;
        finishIfWhole();
      };
      const onClose = (code: number | null, signal: string | null): void =>
        reject(crash(request, signal ?? `code ${code}`, printed));
      const onError = (cause: Error): void => reject(startFailure(cause));
      this.#console.on('data', onData);
      child.once('close', onClose).once('error', onError);
      child.on('message', onMessage);
      // Sending fails only where the child has ended, which `close` then explains.
      child.send(request, () => {});
    });
  }

  #keepNodeAlive(isWanted: boolean): void {
    for (const handle of [this.#child, this.#child.channel, this.#console]) {
      // Bun's channel has neither method.
      if (isWanted) handle?.ref?.();
      else handle?.unref?.();
    }
  }

  #end(): void {
    this.#child.kill('SIGKILL');
  }
}

let current: LinkProcess | undefined;
let previous: Promise<unknown> = Promise.resolve();

/** Links in this thread's child process, which is started where there is none. Links take turns. */
export function linkInChildProcess(backend: Backend, request: LinkRequest): Promise<LinkOutcome> {
  const outcome = previous.then(() => {
    if (!current?.isUsable) current = new LinkProcess(backend);
    return current.link(request);
  });
  previous = outcome.then(
    () => {},
    () => {},
  );
  return outcome;
}
