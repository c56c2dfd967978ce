import { messageOf } from '@warpline/core/library';
import { enqueueGroup, type LibraryStream } from '@warpline/cuda/library';
import type { Connection } from '../connection.ts';
import { ncclResult_t } from '../generated/nccl-constants.ts';
import { failedCall } from '../native/library.ts';
import { type Operation, releaseAll } from './operation.ts';

/** An enqueue takes microseconds. One that takes longer than this is waiting for another rank. */
const SPIN_MS = 1;
const PAUSE_MS = 0.2;

/** For each connection, the stream on which the watchdog follows it. That waits for its others. */
function joinStreams(operations: readonly Operation[]): Map<Connection, LibraryStream> {
  const leads = new Map<Connection, LibraryStream>();
  for (const { connection, work } of operations) {
    // NCCL joins a group's streams in the same way.
    const lead = leads.get(connection);
    if (lead) lead.waitFor(work.stream);
    else leads.set(connection, work.stream);
  }
  return leads;
}

function callNccl(operations: readonly Operation[], connections: readonly Connection[]): void {
  const [{ connection: first }] = operations as [Operation];
  const { nccl } = first;
  const check = (functionName: string, status: number): void => {
    if (status === ncclResult_t.ncclSuccess || status === ncclResult_t.ncclInProgress) return;
    const failure = failedCall(nccl, functionName, status);
    for (const connection of connections) connection.fail(failure);
  };
  for (const { health } of connections) health.lock();
  try {
    for (const connection of connections) connection.throwIfFailed();
    check('ncclGroupStart', nccl.ncclGroupStart());
    try {
      for (const { connection, work, call } of operations) {
        const { stream } = work;
        connection.throwIfFailed();
        stream.context.makeCurrent();
        check(call.functionName, call.invoke(nccl, connection.health.shared.native, stream.native));
      }
    } finally {
      check('ncclGroupEnd', nccl.ncclGroupEnd());
    }
  } finally {
    for (const { health } of connections) health.unlock();
  }
}

/**
 * NCCL launches from a thread of its own, and later work must not overtake that. The first call of
 * its kind waits here for the other ranks to connect, under the watchdog's time-out.
 */
function blockUntilLaunched(connection: Connection, functionName: string): void {
  const start = performance.now();
  while (!connection.isReady(functionName)) {
    if (performance.now() - start > SPIN_MS) connection.health.sleep(PAUSE_MS);
  }
}

function launch(operations: readonly Operation[], connections: readonly Connection[]): void {
  const [{ call }] = operations as [Operation];
  callNccl(operations, connections);
  const functionName = operations.length === 1 ? call.functionName : 'ncclGroupEnd';
  for (const connection of connections) blockUntilLaunched(connection, functionName);
}

/** Puts operations into their streams as one group, and releases them. There must be at least one. */
export function submit(operations: readonly Operation[]): void {
  const connections = [...new Set(operations.map(({ connection }) => connection))];
  const group = operations.map(({ work }) => work);
  const abandon = (error: unknown): void => {
    // The ranks are out of step for good. NCCL's thread may yet launch, so nothing is freed before
    // it has ended.
    for (const { refCount } of group) refCount.retain();
    for (const connection of connections) connection.fail({ problem: messageOf(error) });
    void Promise.all(connections.map(({ closed }) => closed)).then(() => releaseAll(operations));
  };
  const launchLater = (): void => {
    try {
      launch(operations, connections);
    } catch (error) {
      // The connections' guards fail the user's waits.
      abandon(error);
    }
    // A release may enqueue, which a step that was held back must not.
    queueMicrotask(() => releaseAll(operations));
  };
  try {
    for (const { connection, work } of operations) connection.guard.cover(work);
    enqueueGroup(group, (inOrder) => {
      const ends = [...joinStreams(operations)].map(([connection, stream]) =>
        connection.beginOperation(stream),
      );
      const { context } = connections[0] as Connection;
      if (operations.some(({ call }) => call.isRaw)) context.enter();
      if (context.isHoldingBack) {
        for (const { refCount } of group) refCount.retain();
        inOrder(launchLater);
      } else launch(operations, connections);
      for (const end of ends) end();
    });
  } catch (error) {
    abandon(error);
    throw error;
  } finally {
    releaseAll(operations);
  }
}
