import type { DType, HostArray } from '@warpline/core';
import { hostArrayTypes, minifloatOf } from '@warpline/core/internal';
import type { ATOMICS, Buffer, Primitive } from '../ir/program.ts';
import { AccessLog } from './races.ts';

type Update = (old: number, value: number, replacement: number) => number;

/** For bigints, which `Math.min` does not take. */
const sorted = (a: number, b: number): [number, number] => (a < b ? [a, b] : [b, a]);

/** They get operands that the element type holds, and work on bigints too. */
const UPDATES: Readonly<Record<(typeof ATOMICS)[number], Update>> = {
  atomicAdd: (old, value) => old + value,
  atomicMin: (old, value) =>
    typeof old === 'number' ? Math.min(old, value) : sorted(old, value)[0],
  atomicMax: (old, value) =>
    typeof old === 'number' ? Math.max(old, value) : sorted(old, value)[1],
  atomicExchange: (_, value) => value,
  atomicAnd: (old, value) => old & value,
  atomicOr: (old, value) => old | value,
  atomicXor: (old, value) => old ^ value,
  atomicCompareExchange: (old, expected, value) => (old === expected ? value : old),
};

/** The memory of one array in a simulation. */
export class Cells {
  readonly dtype: DType;
  /** Typed for numbers, whatever it holds. */
  readonly elements: Float64Array;
  readonly length: number;
  /** Only shared memory has one. */
  readonly log: AccessLog | undefined;

  constructor(dtype: DType, elements: HostArray, isShared = false) {
    this.dtype = dtype;
    this.elements = elements as Float64Array;
    this.length = elements.length;
    this.log = isShared ? new AccessLog() : undefined;
  }

  static of({ dtype, length = 0, space, elements }: Buffer): Cells {
    const cells = new Cells(dtype, new hostArrayTypes[dtype](length), space === 'shared');
    if (elements) cells.elements.set(elements as number[]);
    return cells;
  }

  get(offset: number): Primitive {
    const element = this.elements[offset] as number;
    return this.dtype === 'bool'
      ? element !== 0
      : (minifloatOf(this.dtype)?.decode(element) ?? element);
  }

  set(offset: number, value: Primitive): void {
    const bits =
      this.dtype === 'bool'
        ? Number(Boolean(value))
        : minifloatOf(this.dtype)?.encode(Number(value));
    this.elements[offset] = bits ?? (value as number);
  }

  /** Gives the element as it was. */
  update(name: keyof typeof UPDATES, offset: number, values: readonly Primitive[]): Primitive {
    const old = this.get(offset);
    const [value, replacement] = values.map((each) => {
      this.set(offset, each);
      return this.get(offset);
    });
    this.set(offset, UPDATES[name](old as number, value as number, replacement as number));
    return old;
  }

  clear(): void {
    new Uint8Array(this.elements.buffer).fill(0);
  }
}
