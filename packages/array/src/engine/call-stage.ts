// A step of a GPU's program that a library runs.
import { bytesPerElement, type DType } from '@warpline/core';
import { product } from '@warpline/core/library';
import type { DeviceArray } from '@warpline/cuda';
import type { Location, Node, Program } from '@warpline/fusion';
import type { PreparedCall } from '../libraries/library.ts';
import { type Place, placeOf } from './launches.ts';

/** The array in a `Place`'s slot. */
export type ArrayIn = (slot: number) => DeviceArray;

interface Region extends Place {
  readonly dtype: DType;
  readonly length: number;
}

function disposeAll(arrays: readonly DeviceArray[]): void {
  for (const array of arrays) array.dispose();
}

function viewOf(whole: DeviceArray, { byteOffset, dtype, length }: Region): DeviceArray {
  using bytes = whole.as('u8');
  using own =
    length === 0 ? bytes.view(0, 0) : bytes.view(byteOffset, length * bytesPerElement(dtype));
  return own.as(dtype);
}

/** A region that is a whole array is that array. Any other is a new view, which `views` gets. */
function arrayAt(region: Region, arrayIn: ArrayIn, views: DeviceArray[]): DeviceArray {
  const { slot, byteOffset, dtype, length } = region;
  const whole = arrayIn(slot);
  if (byteOffset === 0 && whole.length === length && whole.dtype === dtype) return whole;
  const view = viewOf(whole, region);
  views.push(view);
  return view;
}

export class CallStage {
  readonly call: PreparedCall;
  readonly slots: ReadonlySet<number>;
  readonly #operands: readonly Region[];
  readonly #results: readonly Region[];

  /** `locations` are those of the step of `node`, whose arrays have no gaps. */
  constructor(program: Program, node: Node, locations: readonly Location[], call: PreparedCall) {
    const results = (node.kind === 'call' && node.results) || [node];
    const regions = [...node.operands, ...results].map(({ dtype, shape }, at) => ({
      ...placeOf(program, locations[at] as Location),
      dtype,
      length: product(shape),
    }));
    this.call = call;
    this.slots = new Set(regions.map(({ slot }) => slot));
    this.#operands = regions.slice(0, node.operands.length);
    this.#results = regions.slice(node.operands.length);
  }

  run(arrayIn: ArrayIn): void {
    const views: DeviceArray[] = [];
    try {
      this.#start(arrayIn, views);
    } finally {
      disposeAll(views);
    }
  }

  async runAndWait(arrayIn: ArrayIn): Promise<void> {
    const views: DeviceArray[] = [];
    try {
      await this.#start(arrayIn, views);
    } finally {
      disposeAll(views);
    }
  }

  #start(arrayIn: ArrayIn, views: DeviceArray[]): void | Promise<void> {
    const find = (region: Region): DeviceArray => arrayAt(region, arrayIn, views);
    return this.call.run(this.#operands.map(find), this.#results.map(find));
  }
}
