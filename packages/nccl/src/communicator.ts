import { type DType, type Memory, WarplineError } from '@warpline/core';
import {
  checkNoOptions,
  checkNotDisposed,
  inspectAs,
  RefCount,
  Resource,
} from '@warpline/core/library';
import type { Context, DeviceArray, StreamOptions } from '@warpline/cuda';
import { checkNotCapturing, HeldWork, StreamBinding } from '@warpline/cuda/library';
import type { Connection } from './connection.ts';
import * as calls from './operations/calls.ts';
import { enqueue, isGrouping } from './operations/group.ts';
import type {
  RawOperation,
  RawOperationOptions,
  ReduceOptions,
  ReducibleType,
  RootOptions,
} from './operations/options.ts';

/** What a `Communicator` takes over when its rank has joined. */
export interface Membership {
  readonly context: Context;
  readonly connection: Connection;
  readonly rank: number;
  readonly size: number;
  /** Whether this thread drives the other ranks too. */
  readonly hasLocalPeers: boolean;
  /** One element, for barriers. */
  readonly token: DeviceArray<'u32'>;
}

function handleOf({ connection, token }: Membership): RefCount {
  return new RefCount(() => {
    token.dispose();
    connection.refCount.release();
  });
}

/**
 * One rank of a set of GPUs that exchange data. Operations are enqueued like kernels, on the stream
 * given or else the context's current one. All ranks must make the same collective calls in the same
 * order, with the same types and lengths. Arrays are `cuda`'s, or OCCA's in CUDA mode.
 *
 * Disposing it lets enqueued operations finish. When another rank dies or does not answer in time,
 * the communicator fails for good, and the waits that would give its rubbish reject.
 */
export class Communicator extends Resource implements AsyncDisposable {
  /** The context that it works in. */
  readonly context: Context;
  /** Its place among the ranks, from 0. */
  readonly rank: number;
  /** How many ranks there are. */
  readonly size: number;
  readonly #membership: Membership;
  readonly #member: calls.Member;
  readonly #streams: StreamBinding;
  #barriers = 0;
  #isAtBarrier = false;

  /** @internal */
  constructor(membership: Membership) {
    super(handleOf(membership));
    const { context, rank, size } = membership;
    this.context = context;
    this.rank = rank;
    this.size = size;
    this.#membership = membership;
    this.#member = { rank, size, ordinal: context.device.ordinal };
    this.#streams = new StreamBinding(context);
  }

  /** Why it has failed, if it has. Every later operation throws this error. */
  get failure(): WarplineError | undefined {
    return this.#membership.connection.error;
  }

  /** Combines all ranks' `source` into every rank's `target`, which may be `source` itself. */
  allReduce<T extends ReducibleType>(
    source: Memory<T>,
    target: Memory<NoInfer<T>>,
    options: ReduceOptions = {},
  ): void {
    this.#enqueue(calls.allReduce(this.#usable, source, target, options), options);
  }

  /** As `allReduce`, but only the root's `target` is written. The other ranks need give none. */
  reduce<T extends ReducibleType>(
    source: Memory<T>,
    target: Memory<NoInfer<T>> | undefined,
    options: ReduceOptions & RootOptions = {},
  ): void {
    this.#enqueue(calls.reduce(this.#usable, source, target, options), options);
  }

  /**
   * Combines all ranks' `source`, cuts the result into `size` equal parts, and writes this rank's
   * part to `target`. That may be the same part of `source`.
   */
  reduceScatter<T extends ReducibleType>(
    source: Memory<T>,
    target: Memory<NoInfer<T>>,
    options: ReduceOptions = {},
  ): void {
    this.#enqueue(calls.reduceScatter(this.#usable, source, target, options), options);
  }

  /**
   * Writes all ranks' `source`, in order of rank, to every rank's `target`. `source` may be this
   * rank's part of `target`.
   */
  allGather<T extends DType>(
    source: Memory<T>,
    target: Memory<NoInfer<T>>,
    options: StreamOptions = {},
  ): void {
    this.#enqueue(calls.allGather(this.#usable, source, target, options), options);
  }

  /** Copies the root's `array` into that of every other rank. */
  broadcast(array: Memory, options: RootOptions = {}): void {
    this.#enqueue(calls.broadcast(this.#usable, array, options), options);
  }

  /** Sends to a `receive` of the same size on rank `peer`. Messages that cross need a `group`. */
  send(source: Memory, peer: number, options: StreamOptions = {}): void {
    this.#enqueue(calls.message(this.#usable, 'ncclSend', source, peer, options), options);
  }

  /** Fills `target` from the next `send` of rank `peer` to this one. */
  receive(target: Memory, peer: number, options: StreamOptions = {}): void {
    this.#enqueue(calls.message(this.#usable, 'ncclRecv', target, peer, options), options);
  }

  /**
   * Enqueues an operation of NCCL that has no method here, under the same time-out. Its arguments
   * are not checked. If `operation` throws or gives a failing status, the communicator fails.
   */
  enqueueRaw(operation: RawOperation, options: RawOperationOptions): void {
    this.#enqueue(calls.raw(this.#usable, operation, options), options);
  }

  /**
   * Resolves when every rank has called it, and all their earlier operations have ended well.
   * Await it before the next operation.
   */
  async barrier(...none: []): Promise<void> {
    checkNoOptions(none, 'barrier');
    const member = this.#usable;
    const { connection, hasLocalPeers, token } = this.#membership;
    if (hasLocalPeers || isGrouping()) {
      throw new WarplineError(
        'INVALID_STATE',
        'A barrier cannot be part of a group(), nor serve ranks that share a thread. ' +
          "For those, await each context's synchronize().",
      );
    }
    // Take a view and retain the connection, so that the barrier can finish after a dispose.
    using count = token.view(0);
    connection.refCount.retain();
    this.#isAtBarrier = true;
    try {
      // An aborted kernel can pass stale bytes on. So wait for earlier work, which may yet fail,
      // and give each barrier a different expected sum.
      await connection.drain();
      const serial = ++this.#barriers >>> 0;
      count.fill(serial);
      this.#enqueue(calls.allReduce(member, count, count, {}), {});
      const [sum] = await count.read();
      if (sum !== Math.imul(serial, this.size) >>> 0) {
        connection.fail({ problem: 'Another rank has given up, or is not at the same barrier.' });
        connection.throwIfFailed();
      }
    } finally {
      this.#isAtBarrier = false;
      connection.refCount.release();
    }
  }

  /** Makes it fail now, and stops its operations. Never waits, and works after `dispose` too. */
  abort(): void {
    this.#membership.connection.fail({ problem: 'The communicator was aborted.' });
  }

  /**
   * After a failure, lets the context's waits succeed again, so that you can save what is sound or
   * join anew. What the lost operations wrote, and all that was computed from it, is rubbish.
   * Does nothing where there is no failure, and works after `dispose` too.
   */
  async dismissFailure(): Promise<void> {
    checkNotCapturing('Waiting');
    if (this.failure) await this.#membership.connection.dismissFailure();
  }

  /** Disposes it, and waits until its operations have ended and NCCL has let go. Never rejects. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.dispose();
    await this.#membership.connection.finishClosing();
  }

  get #usable(): calls.Member {
    checkNotDisposed(this);
    // NCCL cannot finish aborting a communicator while a graph refers to it.
    checkNotCapturing('An operation of NCCL');
    this.#membership.connection.throwIfFailed();
    if (this.#isAtBarrier) {
      throw new WarplineError('INVALID_STATE', 'Await barrier() before the next operation');
    }
    return this.#member;
  }

  #enqueue(call: calls.Call, options: StreamOptions): void {
    const { connection, hasLocalPeers } = this.#membership;
    if (hasLocalPeers && !isGrouping()) {
      throw new WarplineError(
        'INVALID_STATE',
        "Ranks that share a thread would wait for each other. Put all ranks' calls in one group().",
      );
    }
    const { context, refCount } = connection;
    const { reads, writes } = call;
    const stream = this.#streams.resolve(options.stream);
    enqueue({ connection, call, work: new HeldWork({ context, stream, reads, writes }, refCount) });
  }
}

inspectAs(Communicator, ({ rank, size, context, failure }) => ({
  rank,
  size,
  device: context.device.ordinal,
  failure: failure?.message,
}));
