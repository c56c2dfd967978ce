import { cleanUp, outWord } from '@warpline/core/library';
import { cudnnBackendDescriptorType_t } from '@warpline/core/raw';
import type { Owned } from '@warpline/cuda/library';
import {
  type Attribute,
  type AttributeName,
  type Attributes,
  type AttributeType,
  codesOf,
  type DescriptorKind,
  encode,
} from './attributes.ts';
import { type BoundCudnn, type Connection, callInBackground, cudnnOf } from './library.ts';

/**
 * Backend descriptors that end together. Destroying one twice aborts the process, so this is the
 * only place that destroys any.
 */
export class DescriptorSet implements Disposable {
  readonly #connection: Connection;
  #owned: Owned[] = [];

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  get #dnn(): BoundCudnn['functions'] {
    return cudnnOf(this.#connection).functions;
  }

  /** A descriptor that is not finalized. */
  create(kind: DescriptorKind, attributes: Attributes = {}): bigint {
    const dnn = this.#dnn;
    const code = cudnnBackendDescriptorType_t[`CUDNN_BACKEND_${kind}_DESCRIPTOR`];
    const owned = cudnnOf(this.#connection).own(
      (out) => dnn.cudnnBackendCreateDescriptor(code, out),
      'cudnnBackendDestroyDescriptor',
    );
    this.#owned.push(owned);
    const descriptor = owned.native;
    for (const [name, value] of Object.entries(attributes) as [AttributeName, Attribute?][]) {
      if (!value) continue;
      const [type, { length }] = value;
      dnn.cudnnBackendSetAttribute(descriptor, ...codesOf(name, type), length, encode(value));
    }
    return descriptor;
  }

  /** Creates and finalizes a descriptor on this thread. Only for kinds that take microseconds. */
  build(kind: DescriptorKind, attributes: Attributes): bigint {
    const descriptor = this.create(kind, attributes);
    this.#dnn.cudnnBackendFinalize(descriptor);
    return descriptor;
  }

  /**
   * Creates a descriptor and finalizes it off this thread, for kinds that load libraries or
   * compile.
   */
  async buildInBackground(kind: DescriptorKind, attributes: Attributes): Promise<bigint> {
    const descriptor = this.create(kind, attributes);
    await callInBackground(this.#connection, 'cudnnBackendFinalize', descriptor);
    return descriptor;
  }

  readInt64(descriptor: bigint, name: AttributeName): number {
    return Number(this.read(descriptor, name, 'INT64', new BigInt64Array(1))[0]);
  }

  /** Fills `target`, and gives the part of it that was filled. */
  read<A extends Int32Array | BigInt64Array | BigUint64Array>(
    descriptor: bigint,
    name: AttributeName,
    type: AttributeType,
    target: A,
  ): A {
    const codes = codesOf(name, type);
    const count = outWord((out) =>
      this.#dnn.cudnnBackendGetAttribute(descriptor, ...codes, target.length, out, target),
    );
    return target.subarray(0, Number(count)) as A;
  }

  /** New descriptors for cuDNN to fill. */
  blanks(kind: DescriptorKind, count: number): BigUint64Array {
    return new BigUint64Array(count).map(() => this.create(kind));
  }

  /** Reads a list that is slow to make. `allocate` gets an upper bound of its length. */
  async readInBackground<A extends Uint8Array | BigUint64Array>(
    descriptor: bigint,
    name: AttributeName,
    type: AttributeType,
    allocate: (length: number) => A,
  ): Promise<A> {
    const get = async (target?: A): Promise<number> => {
      const count = new BigInt64Array(1);
      const query = [descriptor, ...codesOf(name, type), target?.length ?? 0] as const;
      await callInBackground(
        this.#connection,
        'cudnnBackendGetAttribute',
        ...query,
        count,
        target ?? null,
      );
      return Number(count[0]);
    };
    const target = allocate(await get());
    return target.length === 0 ? target : (target.subarray(0, await get(target)) as A);
  }

  /** Hands all the descriptors over to a new set. */
  move(): DescriptorSet {
    const moved = new DescriptorSet(this.#connection);
    moved.#owned = this.#owned.splice(0);
    return moved;
  }

  [Symbol.dispose](): void {
    for (const { destroy } of this.#owned.splice(0).reverse()) cleanUp(destroy);
  }
}
