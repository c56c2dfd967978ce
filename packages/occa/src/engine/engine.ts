// What the public objects need of an engine. They check every argument first, so an engine sees only
// valid ranges and values, and counts in bytes.
import type {
  Backend,
  DetachedMemory,
  Diagnostic,
  DType,
  HostArray,
  KernelParameter,
} from '@warpline/core';
import type { Conversion, RefCount } from '@warpline/core/internal';
import type { DeviceMode, EngineName } from '../modes.ts';
import type { CompileRequest } from '../okl/compile.ts';
import type { GroupLimits, Triple } from '../okl/launch/group-shape.ts';
import type { Type } from '../okl/types.ts';

/** A point in a queue's work. */
export interface Marker {
  readonly refCount: RefCount;
  wait(): Promise<void>;
  waitSync(): void;
  /** The time since `start`. Both markers must have been reached. */
  secondsSince(start: this): number;
}

/** Work that runs in order. */
export interface Queue {
  readonly refCount: RefCount;
  finish(): Promise<void>;
  finishSync(): void;
  /** Throws, once, the failure of deferred work that has no promise of its own. */
  reportFailure?(): void;
  /** Enqueues what is left of its copies with host arrays, where other queues could overtake that. */
  flushCopies?(): void;
  mark(): Marker;
  /** Makes later work wait for a marker of the same engine. */
  waitFor(marker: Marker): void;
  /**
   * Makes later work wait for all work in `other`, without blocking. Absent if all queues share one
   * order.
   */
  follow?(other: Queue): void;
}

/** Cancellation and callbacks for a copy to or from a host array. */
export interface CopyHooks {
  /** Ends the copy early. Its promise rejects only once the copy no longer touches the array. */
  readonly signal?: AbortSignal | undefined;
  /** Told of a failure as it happens, for a caller who blocks and so cannot see the promise. */
  readonly onFailure?: (error: unknown) => void;
  /**
   * Receives a function that blocks until the copy ends, where finishing its queue is not enough.
   */
  readonly onStart?: (block: () => void) => void;
}

/** The end of a copy with a host array, or undefined for one that is already over. */
export type Copying = Promise<void> | undefined;

/** One allocation. The last release of `refCount` frees it, once no work uses it any more. */
export interface Storage {
  readonly refCount: RefCount;
  /** Undefined where the device's memory has no addresses. */
  readonly address: bigint | undefined;
  /** The engine's native identifier: an address, or a handle such as a `cl_mem`. */
  readonly native: bigint;
  /** The same bytes, where the host can touch them. */
  readonly host: ArrayBufferView | undefined;
  read(queue: Queue, byteOffset: number, target: HostArray, watch: CopyHooks): Copying;
  readSync(queue: Queue, byteOffset: number, target: HostArray): void;
  /** `conversion` has yet to set the elements of `data`. Later work is ordered after it too. */
  write(
    queue: Queue,
    byteOffset: number,
    data: HostArray,
    watch: CopyHooks,
    conversion?: Conversion,
  ): Copying;
  writeSync(queue: Queue, byteOffset: number, data: HostArray): void;
  /** The source is of the same engine, and may overlap. */
  copy(queue: Queue, byteOffset: number, source: Region, byteLength: number): void;
  fill(queue: Queue, byteOffset: number, count: number, element: Uint8Array): void;
  /** Moves the caller's count of `refCount` into the result. Only plain device memory has it. */
  readonly detach?: (() => Pick<DetachedMemory, 'free'>) | undefined;
  /** Part of it as a `DeviceArray` of `@warpline/cuda`, which the caller disposes. */
  share?(byteOffset: number, dtype: DType, length: number): SharedArray;
}

export type SharedArray = Disposable & { readonly disposed: boolean };

/** Makes the `detach` method for a storage that is freed by releasing `refCount`. */
export function detaching(refCount: RefCount, onDetach: () => void): Storage['detach'] {
  return () => {
    onDetach();
    return { free: () => refCount.release() };
  };
}

/** A typed range of an allocation. */
export interface Region {
  readonly storage: Storage;
  readonly byteOffset: number;
  readonly dtype: DType;
  readonly length: number;
  readonly address: bigint | undefined;
  /** The alignment of its start: a power of two, at most 256. */
  readonly alignment: number;
}

export function regionOf(
  storage: Storage,
  byteOffset: number,
  dtype: DType,
  length: number,
): Region {
  const address = storage.address === undefined ? undefined : storage.address + BigInt(byteOffset);
  const bits =
    256 |
    (address === undefined
      ? (byteOffset % 256) | (storage.host?.byteOffset ?? 0)
      : Number(address & 255n));
  return { storage, byteOffset, dtype, length, address, alignment: bits & -bits };
}

/** A checked argument: a scalar as it was given, a struct's bytes, memory, or a null pointer. */
export type Argument = number | bigint | boolean | DataView | Region | null;

/** A kernel that is ready to run. */
export interface Runnable {
  readonly refCount: RefCount;
  readonly name: string;
  readonly parameters: readonly KernelParameter[];
  /** The parameters' C types, where the engine knows them. */
  readonly types: readonly Type[] | undefined;
  readonly warnings: readonly Diagnostic[];
  /** For each pointer that takes a scalar too, the scalar's type. Such an argument is its bytes. */
  readonly pointedScalars?: readonly (DType | undefined)[];
  /** Differs wherever the code that was compiled does. */
  readonly codeHash: string;
  /** Those of its groups. The CPU modes have none. */
  readonly limits: GroupLimits | undefined;
  /** Only a kernel in a GPU mode's own language has it. No count is zero, or beyond the limits. */
  setRunDims?(groups: Readonly<Triple>, shape: Readonly<Triple>): void;
  run(queue: Queue, values: readonly Argument[]): void;
  /** Resolves when the kernel has ended. */
  runAsync(queue: Queue, values: readonly Argument[]): Promise<void>;
}

export interface BuildRequest {
  readonly source: CompileRequest;
  /** Left out for the only kernel of the source. */
  readonly name: string | undefined;
  readonly compiler: string | undefined;
  /** Whether the source is in the mode's own language, and not OKL. Such a build has a `name`. */
  readonly isNative: boolean;
  /** That of such a source in the CPU modes. */
  readonly language: 'c' | 'c++';
  /** The kernel's parameters, where its compiler is to get a source that we do not parse. */
  readonly signature: string | undefined;
  readonly compilerFlags: readonly string[];
  readonly linkerFlags: readonly string[];
}

/** `pinned` and `unified` memory can also be touched by the host. */
export type MemoryKind = 'device' | 'pinned' | 'unified';

/** What does not change about a device. */
export interface EngineFacts {
  readonly totalBytes: number;
  readonly arch: string;
  readonly hasSeparateMemorySpace: boolean;
  /** Whether its storage has an `address`. */
  readonly hasAddresses: boolean;
  /** A view that starts at a multiple of this many bytes can go to any kernel. */
  readonly viewAlignment: number;
}

/** One device in one mode. Everything that it creates retains its `refCount`. */
export interface Engine {
  readonly refCount: RefCount;
  readonly kind: EngineName;
  readonly mode: DeviceMode;
  /** The processor's model name. */
  readonly name: string;
  readonly facts: EngineFacts;
  readonly backend: Backend;
  readonly defaultQueue: Queue;
  useBackend(backend: Backend): Promise<void>;
  createQueue(): Queue;
  allocate(queue: Queue, byteLength: number, kind: MemoryKind): Storage;
  /** Lets the device use a host array where it lies. */
  wrapHost(data: HostArray): Storage;
  /** Another library's memory, which is never freed. */
  wrapNative(native: bigint, byteLength: number): Storage;
  /**
   * Views another package's memory without a copy, if this device can use it. With `keep`, the
   * region has its own count, which the caller must release.
   */
  borrow?(value: unknown, keep: boolean): Region | undefined;
  build(request: BuildRequest): Promise<Runnable>;
}
