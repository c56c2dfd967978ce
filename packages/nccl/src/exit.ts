// What becomes of communicators that are still open when the program ends.
import { isMainThread } from 'node:worker_threads';
import type { Backend } from '@warpline/core';
import { cleanUp, messageOf } from '@warpline/core/library';
import { bindInterface } from '@warpline/core/raw';
import { openNccl } from './native/library.ts';
import type { Failure, Health } from './watchdog/health.ts';

/** What the end of a program needs of a communicator's connection. */
interface OpenConnection {
  readonly context: { readonly backend: Backend; enter(): void };
  readonly health: Health;
  drain(): Promise<void>;
  fail(failure: Failure): void;
  closeNow(): void;
}

/** How long NCCL gets to destroy or abort a communicator before it is abandoned. */
export const CLOSING_GRACE_MS = 10_000;

const EXITING = { problem: 'The process is exiting.' };

const open = new Set<OpenConnection>();
let uncaught: { error: unknown } | undefined;

/** On `beforeExit`, awaits the operations in flight, because other ranks depend on them. */
function finishOperations(): void {
  for (const connection of open) {
    if (connection.health.idle || connection.health.failed) continue;
    connection.drain().catch((error: unknown) => {
      if (connection.health.idle && !connection.health.workLost) return;
      connection.fail({ problem: messageOf(error) });
      process.emitWarning(`An operation was lost: ${messageOf(error)}`, 'WarplineWarning');
    });
  }
}

/** Saves an uncaught error for `exitAtOnce`, which ends the process before Node would print it. */
function noteUncaught(error: unknown): void {
  if (process.listenerCount('uncaughtException') === 0) uncaught = { error };
}

/** Ends the process with `_exit`, since Node's own exit would wait for the thread stuck in NCCL. */
function exitAtOnce(backend: Backend, code: number): void {
  if (uncaught) console.error(uncaught.error);
  console.error(`NCCL did not shut down within ${CLOSING_GRACE_MS} ms, and is left behind.`);
  // libc is a dependency of NCCL, so `_exit` resolves through NCCL's library handle.
  const { _exit } = bindInterface(openNccl(backend), {
    _exit: { result: 'void', parameters: ['i32'] },
  });
  _exit(code);
}

/** NCCL's threads and kernels must be gone before the CUDA runtime's own exit handlers run. */
function closeAll(code: number): void {
  for (const connection of open) {
    if (code !== 0) connection.health.fail(EXITING);
    // Other ranks depend on its operations that are held back.
    else if (!connection.health.idle) cleanUp(() => connection.context.enter());
    connection.closeNow();
  }
  const deadline = performance.now() + CLOSING_GRACE_MS;
  const stuck = [...open].find(
    ({ health }) => !health.waitUntilClosed(Math.max(deadline - performance.now(), 0)),
  );
  // A later listener may still try to use one.
  for (const { health } of open) health.fail(EXITING);
  if (stuck && isMainThread) exitAtOnce(stuck.context.backend, code);
}

/** Closes `connection` at exit, unless the returned function is called first. */
export function closeAtExit(connection: OpenConnection): () => void {
  if (open.size === 0) {
    process.on('beforeExit', finishOperations).on('uncaughtExceptionMonitor', noteUncaught);
    // First, because the backends' own listeners stop the threads that closing needs.
    process.prependListener('exit', closeAll);
  }
  open.add(connection);
  return () => {
    open.delete(connection);
    if (open.size > 0) return;
    process.off('beforeExit', finishOperations).off('uncaughtExceptionMonitor', noteUncaught);
    process.off('exit', closeAll);
  };
}
