import { type Backend, NativeError, type NativeLibrary } from '@warpline/core';
import {
  bindInterface,
  fromCString,
  HandleRegistry,
  type RawInterface,
  statusName,
  type TrackedHandle,
} from '@warpline/core/internal';

/** A call of the shim: it takes a `Failure` first, and returns a `ShimStatus`. */
const call = <const P extends readonly string[]>(...parameters: P) =>
  ({ result: 'i32', parameters: ['pointer', ...parameters] }) as const;

/** What native/libocca-shim.cpp exports. */
const shimInterface = {
  warpline_occa_open: call('string', 'string', 'pointer'),
  warpline_occa_describe: call('pointer', 'pointer', 'pointer', 'u32'),
  warpline_occa_finish: call('pointer'),
  warpline_occa_free_device: call('pointer'),
  warpline_occa_allocate: call('pointer', 'u64', 'string', 'pointer', 'pointer'),
  warpline_occa_wrap: call('pointer', 'pointer', 'u64', 'pointer'),
  warpline_occa_read: call('pointer', 'u64', 'pointer', 'u64'),
  warpline_occa_write: call('pointer', 'u64', 'pointer', 'u64'),
  warpline_occa_copy: call('pointer', 'u64', 'pointer', 'u64', 'u64'),
  warpline_occa_free_memory: call('pointer'),
  warpline_occa_build: call(
    'pointer',
    'string',
    'string',
    'string',
    'string',
    'string',
    'pointer',
    'u32',
    'pointer',
  ),
  warpline_occa_set_dims: call('pointer', 'pointer'),
  warpline_occa_run: call('pointer', 'pointer'),
  warpline_occa_run_once: call('pointer', 'pointer', 'pointer'),
  warpline_occa_free_kernel: call('pointer'),
  warpline_occa_tag: call('pointer', 'pointer'),
  warpline_occa_time: call('pointer', 'pointer', 'pointer', 'pointer'),
  warpline_occa_free_tag: call('pointer'),
} as const;

const queryInterface = {
  warpline_occa_can_free_after_failure: { result: 'i32', parameters: [] },
} as const;

/** The calls that free what an ended Worker has left. Each takes only the object. */
const reclaimInterface = {
  warpline_occa_reclaim_memory: { result: 'i32', parameters: ['pointer'] },
  warpline_occa_reclaim_device: { result: 'i32', parameters: ['pointer'] },
} as const;

export type RawShim = RawInterface<typeof shimInterface>;

export const ShimStatus = {
  DONE: 0,
  OCCA_EXCEPTION: 1,
  OUT_OF_MEMORY: 2,
  NO_SUCH_MODE: 3,
} as const;

/** Room for the reason of a failed call. Calls that may run at once need one each. */
export class Failure {
  readonly bytes: Uint8Array;

  constructor(capacity = 2048) {
    this.bytes = new Uint8Array(4 + capacity);
    new DataView(this.bytes.buffer).setUint32(0, capacity, true);
  }

  /** Throws for any status but success. */
  check(functionName: string, status: unknown): void {
    if (status === ShimStatus.DONE) return;
    const failure = {
      functionName,
      status: status as number,
      statusName: statusName(ShimStatus, status as number),
      log: fromCString(this.bytes.subarray(4)),
    };
    throw new NativeError(
      failure,
      status === ShimStatus.OUT_OF_MEMORY ? 'OUT_OF_MEMORY' : undefined,
    );
  }
}

type Unprefixed<Name> = Name extends `warpline_occa_${infer Rest}` ? Rest : never;
type Operation = Unprefixed<keyof RawShim>;
type OwnArguments<O extends Operation> =
  Parameters<RawShim[`warpline_occa_${O}`]> extends [unknown, ...infer Rest] ? Rest : never;

export type Tracked = Omit<TrackedHandle, 'release'>;

/** The shim, through one backend. */
export class Shim {
  readonly backend: Backend;
  readonly raw: RawShim;
  /** For calls on this thread. */
  readonly failure: Failure;
  /** False where a driver's error in a destructor of libocca would abort the process. */
  readonly canFreeAfterFailure: boolean;
  readonly #registry: HandleRegistry<keyof typeof reclaimInterface>;

  constructor(backend: Backend, library: NativeLibrary, longestReasonBytes?: number) {
    const symbol = (name: string): bigint | undefined => library.symbol(name);
    this.backend = backend;
    this.failure = new Failure(longestReasonBytes);
    const opened = { backend, name: "libocca's shim", path: 'compiled', symbol };
    const reclaimers = bindInterface(opened, reclaimInterface);
    this.raw = bindInterface(opened, shimInterface);
    this.canFreeAfterFailure =
      bindInterface(opened, queryInterface).warpline_occa_can_free_after_failure() !== 0;
    this.#registry = new HandleRegistry(this, {
      open: () => reclaimers,
      stages: { warpline_occa_reclaim_device: 'containers' },
    });
  }

  /** The object that `make` writes, which is freed if this Worker ends. Call `untrack` before freeing it. */
  track(kind: 'memory' | 'device', make: (out: BigUint64Array) => void): Tracked {
    return this.#registry.own(`warpline_occa_reclaim_${kind}`, make);
  }

  /** Makes a call on this thread, and throws where it fails. */
  call<O extends Operation>(operation: O, ...args: OwnArguments<O>): void {
    const name = `warpline_occa_${operation}` as const;
    const native = this.raw[name] as (...all: unknown[]) => number;
    this.failure.check(name, native(this.failure.bytes, ...args));
  }
}
