import type { Backend, HostArray } from '@warpline/core';
import { abortable, type Conversion, type RefCount } from '@warpline/core/internal';
import {
  type CopyHooks,
  type Copying,
  detaching,
  type Queue,
  type Region,
  type Storage,
} from '../engine.ts';
import { isResizable } from '../host-arrays.ts';
import { HostCopy, type Piece } from '../host-copy.ts';
import type { WorkList } from './work-list.ts';

/** The state shared by the memory and kernels of a device that runs one operation at a time. */
export interface OrderedContext {
  readonly refCount: RefCount;
  readonly backend: Backend;
  readonly work: WorkList;
  /** Yields to the event loop, and resolves when a copy could run without blocking. */
  pause(): Promise<void>;
  /** Whether a copy at the head of the work list could run now without blocking. */
  readonly isIdle: boolean;
}

/** The native identity and owner of an allocation. */
export interface Place extends Pick<Storage, 'refCount' | 'address' | 'native'> {
  readonly host?: ArrayBufferView | undefined;
  /**
   * Called on detach. Only plain device memory that Warpline allocated has it, and can be detached.
   */
  readonly untrack?: () => void;
}

/** Memory whose copies are blocking calls. Each copy is ordered through the device's work list. */
export abstract class OrderedStorage implements Storage {
  readonly refCount: RefCount;
  readonly address: bigint | undefined;
  readonly native: bigint;
  readonly host: ArrayBufferView | undefined;
  readonly detach: Storage['detach'];
  readonly #context: OrderedContext;

  constructor(context: OrderedContext, { refCount, address, native, host, untrack }: Place) {
    this.refCount = refCount;
    this.address = address;
    this.native = native;
    this.host = host;
    this.detach = untrack && detaching(refCount, untrack);
    this.#context = context;
  }

  // In all of these, the two sides may overlap.
  protected abstract readNow(byteOffset: number, target: ArrayBufferView): void;
  protected abstract writeNow(byteOffset: number, data: ArrayBufferView): void;
  protected abstract copyNow(to: number, source: Storage, from: number, byteLength: number): void;

  protected fillNow(
    byteOffset: number,
    byteLength: number,
    element: Uint8Array,
    run = Infinity,
  ): void {
    this.writeNow(byteOffset, element);
    // The filled part doubles until it is `run` bytes long, and is then repeated.
    for (let done = element.length; done < byteLength; ) {
      const more = Math.min(done, byteLength - done, run);
      this.copyNow(byteOffset + done, this, byteOffset, more);
      done += more;
    }
  }

  read(_: Queue, byteOffset: number, target: HostArray, watch: CopyHooks): Copying {
    const { work } = this.#context;
    const copying = this.#transfer(byteOffset, target, true, watch);
    if (!copying) work.reportFailure();
    return copying?.then(() => work.reportFailure());
  }

  write(_: Queue, at: number, data: HostArray, watch: CopyHooks, conversion?: Conversion): Copying {
    return this.#transfer(at, data, false, watch, conversion);
  }

  readSync(_: Queue, byteOffset: number, target: HostArray): void {
    this.#context.work.completeAll();
    this.#context.work.reportFailure();
    this.readNow(byteOffset, target);
  }

  writeSync(_: Queue, byteOffset: number, data: HostArray): void {
    this.#context.work.completeAll();
    this.writeNow(byteOffset, data);
  }

  copy(_: Queue, byteOffset: number, source: Region, byteLength: number): void {
    this.#context.work.inTurn(
      () => this.copyNow(byteOffset, source.storage, source.byteOffset, byteLength),
      [this.refCount, source.storage.refCount],
    );
  }

  fill(_: Queue, byteOffset: number, count: number, element: Uint8Array): void {
    const work = (): void => this.fillNow(byteOffset, count * element.length, element);
    this.#context.work.inTurn(work, [this.refCount]);
  }

  #transfer(
    byteOffset: number,
    array: HostArray,
    toHost: boolean,
    watch: CopyHooks,
    conversion?: Conversion,
  ): Copying {
    const context = this.#context;
    const lead = (this.address ?? 0n) + BigInt(byteOffset) - context.backend.addressOf(array);
    const targetLead = toHost ? -lead : lead;
    const backwards = targetLead > 0 && targetLead < array.byteLength;
    const copy = new HostCopy(array, watch, conversion, backwards);
    const move = (piece: Piece): void => {
      if (toHost) this.readNow(byteOffset + piece.at, copy.bytesOf(piece));
      else this.writeNow(byteOffset + piece.at, copy.bytesOf(piece));
    };
    if (isResizable(array)) {
      context.work.completeAll();
      copy.finish(move);
      return undefined;
    }
    // A copy of one piece with nothing ahead of it is then over at once.
    if (context.work.idle && context.isIdle) copy.step(move);
    if (copy.isDone) return undefined;
    const start = async (): Promise<void> => {
      while (!copy.isDone) {
        await context.pause();
        copy.step(move);
      }
    };
    const job = { start, complete: () => copy.finish(move) };
    return abortable(watch.signal, () => context.work.add(job, [this.refCount]));
  }
}
