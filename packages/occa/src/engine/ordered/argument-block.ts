import type { Backend, KernelParameter } from '@warpline/core';
import { scalarCodec } from '@warpline/core/internal';
import { bytesOf } from '../../okl/evaluate/values.ts';
import type { Argument, Region } from '../engine.ts';

/** Puts one checked argument into a block. */
export type Writer<V = Argument> = (block: DataView, offset: number, value: V) => void;

/** Where a kernel's native entry point finds its arguments. */
export interface BlockLayout {
  /** One for each parameter, and then the block's size. */
  readonly offsets: readonly number[];
  readonly writers: readonly Writer[];
}

function writeStruct(block: DataView, offset: number, value: DataView): void {
  bytesOf(block).set(bytesOf(value), offset);
}

export function writersFor(
  parameters: readonly KernelParameter[],
  writePointer: Writer<Region | null>,
): Writer[] {
  return parameters.map(({ type }) => {
    if (type.kind === 'scalar') return scalarCodec(type.dtype).write;
    return (type.kind === 'struct' ? writeStruct : writePointer) as Writer;
  });
}

/** The arguments of one launch, which may be used again for the next. */
export class ArgumentBlock {
  readonly bytes: DataView;
  /** Backends take an address faster than a view. */
  readonly address: bigint;
  readonly #layout: BlockLayout;

  constructor(backend: Backend, layout: BlockLayout) {
    // Never empty, so that it has an address; and large enough to be aligned for a vector.
    this.bytes = new DataView(new ArrayBuffer(Math.max(layout.offsets.at(-1) as number, 16)));
    this.address = backend.addressOf(this.bytes);
    this.#layout = layout;
  }

  pack(values: readonly Argument[]): this {
    const { offsets, writers } = this.#layout;
    const { bytes } = this;
    for (let index = 0; index < writers.length; index++) {
      (writers[index] as Writer)(bytes, offsets[index] as number, values[index] as Argument);
    }
    return this;
  }
}

/** The memory among a launch's arguments. */
export function regionsAmong(
  parameters: readonly KernelParameter[],
  values: readonly Argument[],
): Region[] {
  return values.filter(
    (value, index) => parameters[index]?.type.kind === 'pointer' && value,
  ) as Region[];
}
