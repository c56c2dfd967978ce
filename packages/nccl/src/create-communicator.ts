import { ArgumentError, type WaitOptions } from '@warpline/core';
import { toPath } from '@warpline/core/internal';
import {
  checkInteger,
  checkNotDisposed,
  checkOptions,
  checkSignal,
  describe,
} from '@warpline/core/library';
import { Context } from '@warpline/cuda';
import { checkNotCapturing, LibraryContext } from '@warpline/cuda/library';
import { Communicator } from './communicator.ts';
import { connect } from './join/connect.ts';
import { Deadline } from './join/deadline.ts';
import { MOST_RANKS, rankFromEnvironment } from './join/environment.ts';
import { offerId, takeId } from './join/id-file.ts';
import { checkUniqueId, makeUniqueId } from './join/unique-id.ts';

/** How long ranks wait for each other. `signal` ends the join, and has no bearing afterwards. */
export interface JoinOptions extends WaitOptions {
  /**
   * How long one operation or group may take from when its stream reaches it, waiting for late ranks
   * included. After that the communicator fails. By default 5 minutes.
   */
  readonly timeoutMs?: number | undefined;
  /** How long joining may take. By default as long as `timeoutMs`. */
  readonly joinTimeoutMs?: number | undefined;
}

/** Options of {@link createCommunicator}. More than one rank needs either `id` or `idFile`. */
export interface CommunicatorOptions extends JoinOptions {
  /** This rank, from 0. Give it together with `size`, or leave both to the launcher's variables. */
  readonly rank?: number | undefined;
  /** How many ranks there are. */
  readonly size?: number | undefined;
  /** What one process got from `createUniqueId`. Waiting for a promise counts as joining. */
  readonly id?: Uint8Array | PromiseLike<Uint8Array> | undefined;
  /**
   * A path that all ranks see, and no other job uses meanwhile. The id passes through it and through
   * `<idFile>.<rank>`. What an earlier run left there is ignored.
   */
  readonly idFile?: string | URL | undefined;
}

/** The settings of one rank that is about to join. */
interface RankConfig {
  readonly context: Context;
  readonly rank: number;
  readonly size: number;
  readonly timeoutMs: number;
  readonly hasLocalPeers: boolean;
}

const JOIN_OPTIONS = ['timeoutMs', 'joinTimeoutMs', 'signal'];
const DEFAULT_TIMEOUT_MS = 300_000;
/** The most that a timer takes: nearly 25 days. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

function checkContext(context: unknown, argument: string): void {
  if (!(context instanceof Context)) {
    throw new ArgumentError(argument, 'a Context', describe(context));
  }
  checkNotDisposed(context);
}

function checkJoin(options: JoinOptions): { timeoutMs: number; joinTimeoutMs: number } {
  const { timeoutMs = DEFAULT_TIMEOUT_MS, joinTimeoutMs = timeoutMs, signal } = options;
  checkInteger(timeoutMs, 'timeoutMs', 1, LONGEST_TIMEOUT_MS);
  checkInteger(joinTimeoutMs, 'joinTimeoutMs', 1, LONGEST_TIMEOUT_MS);
  checkSignal(signal);
  checkNotCapturing('Joining');
  if (Number(process.env.NCCL_COMM_BLOCKING) === 1) {
    throw new ArgumentError('NCCL_COMM_BLOCKING', 'unset or 0, or no time-out could work', '1');
  }
  return { timeoutMs, joinTimeoutMs };
}

function checkRank({ rank, size }: CommunicatorOptions): { rank: number; size: number } {
  if (rank === undefined && size === undefined) {
    const launched = rankFromEnvironment();
    if (launched) return launched;
    const expected = 'given, unless mpirun, srun or torchrun starts the program';
    throw new ArgumentError('rank and size', expected, 'neither');
  }
  const count = checkInteger(size, 'size', 1, MOST_RANKS);
  return { rank: checkInteger(rank, 'rank', 0, count - 1), size: count };
}

/** Checks where the id is to come from, and gives the way to get it. */
function idSource(
  { context: { backend }, rank, size }: RankConfig,
  { id, idFile }: CommunicatorOptions,
): (deadline: Deadline) => Promise<Uint8Array> {
  if (id !== undefined && idFile !== undefined) {
    throw new ArgumentError('idFile', 'left out where id is given', describe(idFile));
  }
  if (id !== undefined) {
    return async (deadline) => {
      deadline.awaited = 'the id';
      return checkUniqueId(await deadline.race(id));
    };
  }
  const path = idFile === undefined ? undefined : toPath(idFile, 'idFile');
  if (size === 1) return () => makeUniqueId(backend);
  if (path === undefined) {
    throw new ArgumentError('id or idFile', `given, since there are ${size} ranks`, 'neither');
  }
  if (rank > 0) return (deadline) => takeId(path, rank, size, deadline);
  return async (deadline) => {
    const made = await makeUniqueId(backend);
    await offerId(path, size, made, deadline);
    return made;
  };
}

async function join(
  rankConfig: RankConfig,
  getId: (deadline: Deadline) => Promise<Uint8Array>,
  deadline: Deadline,
): Promise<Communicator> {
  // Allocating the token also keeps the context alive while the rank joins.
  const token = rankConfig.context.alloc('u32', 1);
  try {
    const context = LibraryContext.of(rankConfig.context);
    const connection = await connect(
      { ...rankConfig, context, id: await getId(deadline) },
      deadline,
    );
    return new Communicator({ ...rankConfig, connection, token });
  } catch (error) {
    token.dispose();
    throw error;
  }
}

/**
 * Joins the other ranks, each of which makes the same call with a GPU of its own. The event loop stays
 * free. Rejects with `COMMUNICATION_FAILED` where they do not all come in time. The result keeps the
 * context's device alive.
 */
export async function createCommunicator(
  context: Context,
  options: CommunicatorOptions = {},
): Promise<Communicator> {
  checkContext(context, 'context');
  checkOptions(options, 'options', ['rank', 'size', 'id', 'idFile', ...JOIN_OPTIONS]);
  const { timeoutMs, joinTimeoutMs } = checkJoin(options);
  const { rank, size } = checkRank(options);
  const rankConfig = { context, rank, size, timeoutMs, hasLocalPeers: false };
  const getId = idSource(rankConfig, options);
  using deadline = new Deadline(joinTimeoutMs, options.signal);
  return await join(rankConfig, getId, deadline);
}

/**
 * A communicator for each of this machine's GPUs that has a context here, ranked in the order given.
 * One thread drives them all, so their calls go into a `group`.
 */
export async function createCommunicators(
  contexts: readonly Context[],
  options: JoinOptions = {},
): Promise<Communicator[]> {
  if (!Array.isArray(contexts) || contexts.length === 0) {
    throw new ArgumentError('contexts', 'a list of one Context or more', describe(contexts));
  }
  for (const [index, context] of contexts.entries()) checkContext(context, `contexts[${index}]`);
  const ordinals = contexts.map(({ device }) => device.ordinal);
  if (new Set(ordinals).size < ordinals.length) {
    throw new ArgumentError('contexts', 'of different devices', `devices ${ordinals.join(', ')}`);
  }
  checkOptions(options, 'options', JOIN_OPTIONS);
  const { timeoutMs, joinTimeoutMs } = checkJoin(options);
  const size = contexts.length;
  using deadline = new Deadline(joinTimeoutMs, options.signal);
  let id: Promise<Uint8Array> | undefined;
  const joins = contexts.map((context, rank) => {
    const rankConfig = { context, rank, size, timeoutMs, hasLocalPeers: size > 1 };
    return join(rankConfig, () => (id ??= makeUniqueId(context.backend)), deadline);
  });
  try {
    return await Promise.all(joins);
  } catch (error) {
    deadline.cancel(error);
    for (const outcome of await Promise.allSettled(joins)) {
      if (outcome.status === 'rejected') continue;
      outcome.value.abort();
      outcome.value.dispose();
    }
    throw error;
  }
}
