// One operation's way to cuSPARSE, and the descriptors and memory that last only as long as it does.
import type { DType } from '@warpline/core';
import { cleanUp, outWord } from '@warpline/core/library';
import type { Context, DeviceArray } from '@warpline/cuda';
import {
  type BoundLibrary,
  type CheckedInterface,
  enqueue,
  LibraryContext,
  type LibraryStream,
  type Work,
} from '@warpline/cuda/library';
import { type ElementType, partsOf } from '../elements.ts';
import { cusparsePointerMode_t } from '../generated/cusparse-constants.ts';
import { ALIGNMENT, type Csr, type MatrixShape } from '../storage.ts';
import { cusparse, type Table } from './library.ts';

export type Functions = CheckedInterface<Table>;

export class Call implements Disposable {
  readonly context: LibraryContext;
  readonly stream: LibraryStream;
  readonly library: BoundLibrary<Table>;
  /** No other thread uses it meanwhile. */
  readonly handle: bigint;
  readonly #owner: Context;
  readonly #cleanUps: (() => void)[] = [];

  /** `owner` is the user's context, which may have been disposed. */
  constructor(owner: Context, stream: LibraryStream, handle: bigint) {
    this.context = LibraryContext.of(owner);
    this.stream = stream;
    this.library = cusparse.in(this.context);
    this.handle = handle;
    this.#owner = owner;
    this.context.checkNoKnownFault();
  }

  /** The functions, with the context current. Use them at once. */
  get functions(): Functions {
    this.context.makeCurrent();
    return this.library.functions;
  }

  /** Has the call's end run `action`, the last registered first. */
  atEnd(action: () => void): void {
    this.#cleanUps.push(action);
  }

  /** Has the call's end dispose an array. What must outlast the call takes a view. */
  keep<T extends DType>(array: DeviceArray<T>): DeviceArray<T> {
    this.atEnd(() => array.dispose());
    return array;
  }

  alloc<T extends DType>(dtype: T, length: number): DeviceArray<T> {
    return this.keep(this.stream.alloc(this.#owner, dtype, length));
  }

  /** The array as it is at this point of the program. */
  copyOf<T extends DType>(array: DeviceArray<T>): DeviceArray<T> {
    return this.keep(this.stream.copyOf(this.#owner, array, array.length)) as DeviceArray<T>;
  }

  /** Room for a matrix of `count` entries. */
  allocCsr(type: ElementType, shape: MatrixShape, count: number): Csr {
    const { dtype, complex } = type;
    const offsets = this.alloc('i32', shape[0] + 1);
    const [indices, values] = [this.alloc('i32', count), this.alloc(dtype, count * partsOf(type))];
    return { dtype, complex, shape, offsets, indices, values };
  }

  /** Scratch memory, which is never a null pointer: that would ask some routines only for a size. */
  buffer(byteLength: bigint): DeviceArray<'u8'> {
    return this.alloc('u8', Number(byteLength > ALIGNMENT ? byteLength : ALIGNMENT));
  }

  /** Scratch memory of the size that `ask` writes. */
  bufferFor(ask: (functions: Functions, out: BigUint64Array) => void): DeviceArray<'u8'> {
    const { functions } = this;
    // The stream of the handle's last use may be gone.
    functions.cusparseSetStream(this.handle, this.stream.native);
    return this.buffer(outWord((out) => ask(functions, out)));
  }

  /** Sets each 32-bit word of an array from `start` on. */
  fillWords(array: DeviceArray, value: number, start = 0): void {
    const count = array.byteLength / 4 - start;
    if (count === 0) return;
    const address = array.address + BigInt(4 * start);
    this.enqueue({ reads: [], writes: [array] }, (stream) =>
      this.context.driver.cuMemsetD32Async(address, value, count, stream),
    );
  }

  /** As the kit's `enqueue`, on the call's stream. */
  enqueue(arrays: Omit<Work, 'context' | 'stream'>, work: (nativeStream: bigint) => void): void {
    enqueue({ ...arrays, context: this.context, stream: this.stream }, work);
  }

  /** Enqueues a routine of cuSPARSE. `kind` has its name, and all else that its choice of kernels may depend on. */
  run(
    kind: string,
    arrays: Omit<Work, 'context' | 'stream'>,
    work: (functions: Functions) => void,
  ): void {
    this.enqueue(arrays, (stream) => {
      const { functions } = this.library;
      functions.cusparseSetStream(this.handle, stream);
      // A raw call may have changed it.
      functions.cusparseSetPointerMode(
        this.handle,
        cusparsePointerMode_t.CUSPARSE_POINTER_MODE_HOST,
      );
      work(this.context.isFirstUse(kind) ? this.library.loadingFunctions : functions);
    });
  }

  [Symbol.dispose](): void {
    for (const action of this.#cleanUps.splice(0).reverse()) cleanUp(action);
  }
}
