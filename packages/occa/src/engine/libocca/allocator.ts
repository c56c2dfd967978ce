import { type Backend, type HostArray, NativeError, WarplineError } from '@warpline/core';
import { Claim, Handle, noteNativeOwner, outWord } from '@warpline/core/internal';
import { Budget, hostBudget } from '../budget.ts';
import type { MemoryKind } from '../engine.ts';
import { allocateNatively, allocateOnHeap, holdOn, lend } from '../host-arrays.ts';
import type { Place } from '../ordered/storage.ts';
import type { LiboccaContext } from './context.ts';
import { LiboccaStorage } from './storage.ts';

const PROPERTIES = { device: '{}', pinned: '{host: true}', unified: '{unified: true}' };

/** JavaScript must never see freed memory, so `owner` is held until the view is emptied or collected. */
function viewOf(
  backend: Backend,
  address: bigint,
  byteLength: number,
  owner: Handle,
): { host: DataView; handle: Handle } {
  const buffer = backend.view(address, byteLength);
  const host = new DataView(buffer);
  lend(host);
  noteNativeOwner(buffer, owner);
  const claim = new Claim(buffer, owner.retain());
  claim.excuse();
  const handle = new Handle(() => {
    if (byteLength === 0 || backend.revoke(buffer)) claim.release();
  }, owner);
  return { host, handle };
}

/** Makes the memory of one device. `settle` blocks until the frees that wait for work have happened. */
export class Allocator {
  readonly #context: LiboccaContext;
  readonly #budget: Budget;

  constructor(context: LiboccaContext, name: string, totalBytes: number) {
    this.#context = context;
    this.#budget = new Budget(`on ${name}`, (live) => (totalBytes || Infinity) - live);
  }

  allocate(byteLength: number, kind: MemoryKind, settle: () => void): LiboccaStorage {
    const context = this.#context;
    if (!context.traits.onHost) return this.#allocateOnDevice(byteLength, kind, settle);
    // libocca does not notice when the host refuses it memory, so it is given ours.
    const owner = {
      handle: context.handle,
      get backend() {
        return context.backend;
      },
      settle,
    };
    if (kind === 'device') {
      const { address, handle, disinherit } = allocateNatively(owner, byteLength);
      return this.#wrap(address, byteLength, handle, { disinherit });
    }
    const { host, handle } = allocateOnHeap(owner, byteLength);
    return this.#wrap(context.backend.addressOf(host), byteLength, handle, { host });
  }

  wrapHost(host: HostArray): LiboccaStorage {
    const { backend, handle, traits } = this.#context;
    if (!traits.onHost) throw this.#unsupported('cannot use a host array in place: use `from`');
    return this.#wrap(backend.addressOf(host), host.byteLength, holdOn(host, handle), { host });
  }

  wrapNative(native: bigint, byteLength: number): LiboccaStorage {
    return this.#wrap(native, byteLength, this.#context.handle.retain(), {});
  }

  /** Takes over a hold on `backing`, even if it throws. */
  #wrap(
    native: bigint,
    byteLength: number,
    backing: Handle,
    traits: Pick<Place, 'host' | 'disinherit'>,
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

  #allocateOnDevice(byteLength: number, kind: MemoryKind, settle: () => void): LiboccaStorage {
    const context = this.#context;
    if (kind !== 'device' && !context.traits.kinds.includes(kind))
      throw this.#unsupported(`has no ${kind} memory`);
    const budget = kind === 'pinned' ? hostBudget : this.#budget;
    const charge = budget.charge(byteLength, settle, context.handle);
    try {
      const [memory, pointer] = this.#malloc(byteLength, kind);
      const handle = this.#owning(memory, charge);
      if (kind === 'device') return this.#storage(memory, pointer, handle, { disinherit() {} });
      try {
        const { host, handle: viewed } = viewOf(context.backend, pointer, byteLength, handle);
        return this.#storage(memory, pointer, viewed, { host });
      } finally {
        handle.release();
      }
    } finally {
      charge.release();
    }
  }

  #malloc(byteLength: number, kind: MemoryKind): [memory: bigint, pointer: bigint] {
    const context = this.#context;
    const made = new BigUint64Array(2);
    const size = Math.max(byteLength, 1);
    try {
      context.shim.call('allocate', context.native, size, PROPERTIES[kind], made, made.subarray(1));
      return [made[0] as bigint, made[1] as bigint];
    } catch (error) {
      if (!(error instanceof NativeError)) throw error;
      context.noteHalfMadeMemory();
      throw new NativeError(error, 'OUT_OF_MEMORY');
    }
  }

  #owning(memory: bigint, backing: Handle): Handle {
    const context = this.#context;
    return context.stream.owning(() => context.shim.call('free_memory', memory), backing.retain());
  }

  #storage(
    memory: bigint,
    native: bigint,
    handle: Handle,
    traits: Pick<Place, 'host' | 'disinherit'>,
  ): LiboccaStorage {
    const address = this.#context.traits.hasAddresses ? native : undefined;
    return new LiboccaStorage(this.#context, memory, { ...traits, handle, address, native });
  }

  #unsupported(problem: string): WarplineError {
    return new WarplineError(
      'UNSUPPORTED',
      `libocca's ${this.#context.traits.name} mode ${problem}`,
    );
  }
}
