import { WarplineError } from '@warpline/core';
import { runScoped } from '@warpline/core/library';
import { type Operation, releaseAll } from './operation.ts';
import { submit } from './submit.ts';

/** The operations of the open group. NCCL sees none of them before it ends. */
let gathered: Operation[] | undefined;
let isSubmitting = false;

export function isGrouping(): boolean {
  return gathered !== undefined;
}

/** NCCL would answer an unmatched message from a rank to itself by ending the communicator. */
function checkOwnMessages(operations: readonly Operation[]): void {
  const own = operations.filter(({ call }) => call.ownMessage);
  for (const connection of new Set(own.map(({ connection }) => connection))) {
    const [sent, received] = [true, false].map((isSent) =>
      own
        .filter((each) => each.connection === connection && each.call.ownMessage?.isSent === isSent)
        .map(({ call }) => call.ownMessage?.byteLength)
        .join(', '),
    );
    if (sent !== received) {
      throw new WarplineError(
        'INVALID_ARGUMENT',
        'What a rank sends to itself, it must receive in the same group(). ' +
          `It sends [${sent}] bytes and receives [${received}].`,
      );
    }
  }
}

/** Takes over `operations`. */
function checkAndSubmit(operations: readonly Operation[]): void {
  try {
    if (isSubmitting) {
      throw new WarplineError(
        'INVALID_STATE',
        'A raw operation may call only the functions given to it',
      );
    }
    checkOwnMessages(operations);
    for (const { connection } of operations) connection.throwIfFailed();
  } catch (error) {
    releaseAll(operations);
    throw error;
  }
  if (operations.length === 0) return;
  isSubmitting = true;
  try {
    submit(operations);
  } finally {
    isSubmitting = false;
  }
}

/** Takes over `operation`, and submits it now or with the open group. */
export function enqueue(operation: Operation): void {
  if (gathered) gathered.push(operation);
  else checkAndSubmit([operation]);
}

/**
 * Enqueues the operations that `work` calls as one, when it returns, so that they can depend on each
 * other: sends and receives that cross, or the calls of one thread's several communicators. Other
 * work that it enqueues runs before them. If it throws, none of them runs. Groups may nest, and
 * `work` must not return a promise.
 */
export function group<R>(work: () => R): R {
  const outer = gathered;
  const operations: Operation[] = [];
  let result: R;
  gathered = operations;
  try {
    result = runScoped('group', work);
  } catch (error) {
    releaseAll(operations);
    throw error;
  } finally {
    gathered = outer;
  }
  if (outer) for (const operation of operations) outer.push(operation);
  else checkAndSubmit(operations);
  return result;
}
