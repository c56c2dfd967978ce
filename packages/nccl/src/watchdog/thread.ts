// The watchdog thread's entry point. While it runs, only it destroys or aborts communicators.
import { parentPort, workerData } from 'node:worker_threads';
import { bindInterface, openLibrary, resolveBackend } from '@warpline/cuda/raw';
import { ncclInterface } from '../generated/nccl-interface.ts';
import { Health } from './health.ts';
import type { Reply, Request, WatchdogSetup, WatchRequest } from './messages.ts';

const INSPECTION_MS = 50;
/** An owner that keeps the lock this long is stuck in the driver, and only an abort can free it. */
const LOCK_PATIENCE_MS = 2000;

const setup: WatchdogSetup = workerData;
const backend = await resolveBackend(setup.backend);
const library = openLibrary(backend, 'NCCL', [setup.libraryPath]);
const nccl = bindInterface(library, ncclInterface);
// libc is a dependency of NCCL, so `memset` resolves through NCCL's library handle.
const { memset } = bindInterface(library, {
  memset: { result: 'void', parameters: ['pointer', 'i32', 'u64'] },
});
const reply = (message: Reply): void => parentPort?.postMessage(message);

class Watch {
  readonly #request: WatchRequest;
  readonly #health: Health;
  readonly #timer = setInterval(() => this.#inspect(), INSPECTION_MS);
  #mark = 0;
  #markedAt = 0;
  #closeRequestedAt: number | undefined;

  constructor(request: WatchRequest) {
    this.#request = request;
    this.#health = new Health(backend, request.health);
  }

  requestClose(): void {
    this.#closeRequestedAt ??= performance.now();
    this.#inspect();
  }

  #inspect(): void {
    const health = this.#health;
    const now = performance.now();
    this.#checkProgress(now);
    const isLocked = health.tryLock();
    // While the communicator is idle, the thread that made the failing call sees the failure
    // itself.
    if (isLocked && !health.idle) health.poll(nccl, 'ncclCommGetAsyncError');
    if (health.failed) this.#closeRequestedAt ??= now;
    if (isLocked) health.unlock();
    if (this.#closeRequestedAt === undefined) return;
    if (isLocked || now - this.#closeRequestedAt > LOCK_PATIENCE_MS) void this.#close();
  }

  #checkProgress(now: number): void {
    const { mark } = this.#health;
    const { timeoutMs } = this.#request;
    if (mark !== this.#mark) {
      this.#mark = mark;
      this.#markedAt = now;
    } else if (mark % 2 !== 0 && now - this.#markedAt >= timeoutMs) {
      this.#health.fail({
        problem:
          `An operation did not end within ${timeoutMs} ms (timeoutMs). Another rank has died, ` +
          'is late, or has not made the matching call.',
      });
    }
  }

  /**
   * Aborts or destroys it. Either can block, so it runs on another thread while other watches go
   * on.
   */
  async #close(): Promise<void> {
    const health = this.#health;
    const { key, enterContext, listedAt } = this.#request;
    clearInterval(this.#timer);
    watches.delete(key);
    if (!health.idle) health.fail({ problem: 'The communicator was closed during an operation.' });
    const end = health.failed ? nccl.ncclCommAbort : nccl.ncclCommDestroy;
    // In the same batch, so that a termination leads to neither a leak nor a second abort.
    const unlist = listedAt === undefined ? [] : [memset.prepare(listedAt, 0, 8)];
    await backend.run([enterContext, ...unlist, end.prepare(health.shared.native)]);
    health.markClosed();
    reply(key);
  }
}

const watches = new Map<number, Watch>();

parentPort?.on('message', (request: Request) => {
  if (request.kind === 'watch') watches.set(request.key, new Watch(request));
  else watches.get(request.key)?.requestClose();
});
reply('ready');
