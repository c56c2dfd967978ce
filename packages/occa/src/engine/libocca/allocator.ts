import { type Backend, type HostArray, NativeError, WarplineError } from '@warpline/core';
import { NativeBuffer, outWord, RefCount } from '@warpline/core/internal';
import { Budget, hostBudget } from '../budget.ts';
import type { MemoryKind } from '../engine.ts';
import { allocateNatively, allocateOnHeap, lend, retainHostArray } from '../host-arrays.ts';
import type { Place } from '../ordered/storage.ts';
import type { Tracked } from './shim.ts';
import type { StorageContext } from './storage.ts';
import { LiboccaStorage } from './storage.ts';

const PROPERTIES = { device: '{}', pinned: '{host: true}', unified: '{unified: true}' };

/** Views native memory, which `owner` keeps allocated. Releasing the result empties the view. */
function viewOf(
  backend: Backend,
  address: bigint,
  byteLength: number,
  owner: RefCount,
): { host: DataView; refCount: RefCount } {
  const memory = new NativeBuffer(backend, address, byteLength, owner);
  memory.markDisposed();
  const host = new DataView(memory.buffer);
  lend(host);
  return { host, refCount: new RefCount(() => memory.dispose(), owner) };
}

/** Allocates one device's memory. `flushFrees` must block until the deferred frees have run. */
export class Allocator {
  readonly #context: StorageContext;
  readonly #budget: Budget;

  constructor(context: StorageContext, name: string, totalBytes: number) {
    this.#context = context;
    this.#budget = new Budget(`on ${name}`, (live) => (totalBytes || Infinity) - live);
  }

  allocate(byteLength: number, kind: MemoryKind, flushFrees: () => void): LiboccaStorage {
    const context = this.#context;
    if (!context.traits.onHost) return this.#allocateOnDevice(byteLength, kind, flushFrees);
    // libocca does not check for a failed host allocation, so allocate here and let it wrap that.
    const owner = {
      refCount: context.refCount,
      get backend() {
        return context.backend;
      },
      settle: flushFrees,
    };
    if (kind === 'device') {
      const { address, refCount, untrack } = allocateNatively(owner, byteLength);
      return this.#wrap(address, byteLength, refCount, { untrack });
    }
    const { host, refCount } = allocateOnHeap(owner, byteLength);
    return this.#wrap(context.backend.addressOf(host), byteLength, refCount, { host });
  }

  wrapHost(host: HostArray): LiboccaStorage {
    const { backend, refCount, traits } = this.#context;
    if (!traits.onHost) throw this.#unsupported('cannot use a host array in place: use `from`');
    return this.#wrap(backend.addressOf(host), host.byteLength, retainHostArray(host, refCount), {
      host,
    });
  }

  wrapNative(native: bigint, byteLength: number): LiboccaStorage {
    return this.#wrap(native, byteLength, this.#context.refCount.retain(), {});
  }

  /** Wraps memory as an `occa::memory`. Consumes one count of `backing`, even if it throws. */
  #wrap(
    native: bigint,
    byteLength: number,
    backing: RefCount,
    traits: Pick<Place, 'host' | 'untrack'>,
  ): LiboccaStorage {
    const context = this.#context;
    try {
      const memory = outWord((out) =>
        context.shim.call('wrap', context.native, native, byteLength, out),
      );
      return this.#storage(memory, native, this.#owning(memory, backing), traits);
    } finally {
      backing.release();
    }
  }

  #allocateOnDevice(byteLength: number, kind: MemoryKind, flushFrees: () => void): LiboccaStorage {
    const context = this.#context;
    if (kind !== 'device' && !context.traits.kinds.includes(kind))
      throw this.#unsupported(`has no ${kind} memory`);
    const budget = kind === 'pinned' ? hostBudget : this.#budget;
    const charge = budget.charge(byteLength, flushFrees, context.refCount);
    try {
      const [tracked, pointer] = this.#malloc(byteLength, kind);
      const memory = tracked.native;
      const refCount = this.#owning(memory, charge, tracked);
      const untrack = (): void => {
        tracked.untrack();
        context.untrack();
      };
      if (kind === 'device') return this.#storage(memory, pointer, refCount, { untrack });
      try {
        const { host, refCount: viewed } = viewOf(context.backend, pointer, byteLength, refCount);
        return this.#storage(memory, pointer, viewed, { host });
      } finally {
        refCount.release();
      }
    } finally {
      charge.release();
    }
  }

  #malloc(byteLength: number, kind: MemoryKind): [memory: Tracked, pointer: bigint] {
    const context = this.#context;
    const pointer = new BigUint64Array(1);
    const size = Math.max(byteLength, 1);
    try {
      const memory = context.shim.track('memory', (out) =>
        context.shim.call('allocate', context.native, size, PROPERTIES[kind], out, pointer),
      );
      return [memory, pointer[0] as bigint];
    } catch (error) {
      if (!(error instanceof NativeError)) throw error;
      context.noteFailedAllocation();
      throw new NativeError(error, 'OUT_OF_MEMORY');
    }
  }

  #owning(memory: bigint, backing: RefCount, tracked?: Tracked): RefCount {
    const context = this.#context;
    const free = (): void => {
      tracked?.untrack();
      context.shim.call('free_memory', memory);
    };
    return context.stream.owning(free, backing.retain());
  }

  #storage(
    memory: bigint,
    native: bigint,
    refCount: RefCount,
    traits: Pick<Place, 'host' | 'untrack'>,
  ): LiboccaStorage {
    const address = this.#context.traits.hasAddresses ? native : undefined;
    return new LiboccaStorage(this.#context, memory, { ...traits, refCount, address, native });
  }

  #unsupported(problem: string): WarplineError {
    return new WarplineError(
      'UNSUPPORTED',
      `libocca's ${this.#context.traits.name} mode ${problem}`,
    );
  }
}
