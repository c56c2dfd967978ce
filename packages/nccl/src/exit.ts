// What becomes of communicators that are still open when the program ends.
import { isMainThread } from 'node:worker_threads';
import type { Backend } from '@warpline/core';
import { bindInterface, messageOf } from '@warpline/core/internal';
import type { Connection } from './connection.ts';
import { openNccl } from './native/library.ts';

/** How long NCCL gets to let go of its communicators, once nothing more can be done for them. */
export const CLOSING_GRACE_MS = 10_000;

const EXITING = { problem: 'The process is exiting.' };

const open = new Set<Connection>();
let uncaught: { error: unknown } | undefined;

/** Other ranks count on the operations in flight, so a program that runs out of work awaits them. */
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

/** Node prints an uncaught error only after the exit listeners, which `exitAtOnce` never gets past. */
function noteUncaught(error: unknown): void {
  if (process.listenerCount('uncaughtException') === 0) uncaught = { error };
}

/** Node's own exit would wait for the thread that is inside NCCL. */
function exitAtOnce(backend: Backend, code: number): void {
  if (uncaught) console.error(uncaught.error);
  console.error(`NCCL did not shut down within ${CLOSING_GRACE_MS} ms, and is left behind.`);
  // The C library is among NCCL's dependencies.
  const { _exit } = bindInterface(openNccl(backend), {
    _exit: { result: 'void', parameters: ['i32'] },
  });
  _exit(code);
}

/** NCCL's threads and kernels must be gone before the CUDA runtime's own exit handlers run. */
function closeAll(code: number): void {
  for (const connection of open) {
    if (code !== 0) connection.health.fail(EXITING);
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

/** Looks after `connection` until the function returned is called. */
export function closeAtExit(connection: Connection): () => void {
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
