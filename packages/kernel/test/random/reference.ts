// Runs a program's text as JavaScript, with none of @warpline/kernel. Each thread is a generator,
// which yields where it meets others.
import { convert, type DType, type HostArray } from '@warpline/core';
import { hostArrayTypes } from '@warpline/core/internal';
import {
  ArrayArgument,
  type Axes,
  type Buffers,
  copyBuffers,
  type Extent,
  type Failure,
  Helper,
  type Program,
  product,
  referenceText,
  type Uses,
} from './program.ts';
import { decode, isMinifloat } from './values.ts';

export interface Expected {
  readonly buffers: Buffers;
  /** For each buffer, how far off an element may be. The others must be exact. */
  readonly bounds: Map<HostArray, Map<number, number>>;
  /** Those of all threads, since any may be the first. */
  readonly failures: readonly Failure[];
}

class ThreadFailure extends Error implements Failure {
  index?: number;
  length?: number;
}

class Approximate {
  bound: number;
  value: number;
}

/** The index that a key stands for, or undefined for a name such as `length`. */
function checkedIndex(key: string | symbol, length: number): number | undefined {
  if (typeof key === 'symbol' || String(Number(key)) !== key) return undefined;
  const index = Number(key);
  if (Number.isInteger(index) && index >= 0 && index < length) return index;
  throw Object.assign(new ThreadFailure(), { index, length });
}

function indexable(
  length: number,
  get: (index: number) => unknown,
  set?: (index: number, value: never) => void,
  members = {},
) {
  const target = {
    length,
    ...members,
    *[Symbol.iterator]() {
      for (let index = 0; index < length; index++) yield get(index);
    },
  };
  return new Proxy(target, {
    get(_, key) {
      const index = checkedIndex(key, length);
      return index === undefined ? target[key] : get(index);
    },
    set(_, key, value) {
      set(checkedIndex(key, length), value as never);
      return true;
    },
  });
}

const bounded = (array: unknown[]) =>
  indexable(
    array.length,
    (index) => array[index],
    (index, value) => {
      array[index] = value;
    },
  );

function view(dtype: DType, data: HostArray, axes: Axes, bounds?: Map<number, number>) {
  const { shape, offset = 0 } = axes;
  const strides = axes.strides ?? shape.map((_, axis) => product(shape.slice(axis + 1)));
  const get = (index: number) => {
    const at = offset + index * strides[0];
    if (shape.length > 1)
      return view(
        dtype,
        data,
        { shape: shape.slice(1), strides: strides.slice(1), offset: at },
        bounds,
      );
    return dtype === 'bool' ? data[at] !== 0 : decode(dtype, data.subarray(at, at + 1))[0];
  };
  const set = (index: number, given: number | Approximate) => {
    const at = offset + index * strides[0];
    if (given instanceof Approximate) bounds.set(at, given.bound);
    const value = given instanceof Approximate ? given.value : given;
    if (dtype === 'bool') data[at] = value ? 1 : 0;
    else data[at] = isMinifloat(dtype) ? convert([value], dtype)[0] : value;
  };
  return indexable(shape[0], get, set, { shape, strides });
}

const GLOBALS = {
  bounded,
  within: (bound: number, value: number) => Object.assign(new Approximate(), { bound, value }),
  Error: ThreadFailure,
  // Node 20 lacks `f16round`.
  Math: Object.create(Math, {
    f16round: { value: (x: number) => decode('f16', convert([x], 'f16'))[0] },
  }),
};

function evaluate(marked: string) {
  const make = new Function(
    ...Object.keys(GLOBALS),
    `'use strict'; return ${referenceText(marked)}`,
  );
  return make(...Object.values(GLOBALS));
}

function resolve(uses: Uses): Uses {
  const entries = Object.entries(uses).map(([name, each]) => {
    if (!(each instanceof Helper))
      return [name, (each as unknown[]).length ? bounded(each as unknown[]) : each];
    return [
      name,
      each.uses ? evaluate(each.text).bind(undefined, resolve(each.uses)) : evaluate(each.text),
    ];
  });
  return Object.fromEntries(entries);
}

type Value = number & bigint;

const ATOMICS: Record<string, (old: Value, a: Value, b: Value) => unknown> = {
  atomicAdd: (old, value) => old + value,
  atomicMin: (old, value) =>
    typeof old === 'number' ? Math.min(old, value) : [old, value][Number(value < old)],
  atomicMax: (old, value) =>
    typeof old === 'number' ? Math.max(old, value) : [old, value][Number(value > old)],
  atomicAnd: (old, value) => old & value,
  atomicOr: (old, value) => old | value,
  atomicXor: (old, value) => old ^ value,
  atomicExchange: (_, value) => value,
  atomicCompareExchange: (old, expected, value) => (old === expected ? value : old),
};

/** What a thread gets, from the values of all by their place. One that has returned leaves a hole. */
type Meeting = (values: number[], own: number, operand: number) => unknown;

const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);

const WARP_MEETINGS: Record<string, Meeting> = {
  warpBarrier: () => undefined,
  shuffle: (values, own, lane) => values[lane] ?? values[own],
  shuffleUp: (values, own, by) => values[own - by] ?? values[own],
  shuffleDown: (values, own, by) => values[own + by] ?? values[own],
  shuffleXor: (values, own, bits) => values[own ^ bits] ?? values[own],
  any: (values) => values.some(Boolean),
  all: (values) => values.every(Boolean),
  ballot: (values) => sum(values.map((vote, lane) => (vote ? 2 ** lane : 0))),
};

const BLOCK_MEETINGS: Record<string, Meeting> = {
  barrier: () => undefined,
  blockSum: sum,
  blockMin: (values) => Math.min(...values),
  blockMax: (values) => Math.max(...values),
  blockScan: (values, own) => sum(values.slice(0, own + 1)),
  blockExclusiveScan: (values, own) => sum(values.slice(0, own)),
};

interface Waiting {
  readonly name: string;
  readonly value: number;
  readonly operand: number;
}

const METHODS = {
  fence() {},
  assert(test: boolean) {
    if (!test) throw new ThreadFailure();
  },
};
for (const name of Object.keys({ ...WARP_MEETINGS, ...BLOCK_MEETINGS })) {
  METHODS[name] = (value: number, operand: number): Waiting => ({ name, value, operand });
}
for (const [name, combine] of Object.entries(ATOMICS)) {
  METHODS[name] = (array: unknown[], index: number, a: Value, b: Value) => {
    const old = array[index] as Value;
    array[index] = combine(old, a, b);
    return old;
  };
}

/** Runs a block's threads to their ends, or to the first barrier after a failure. */
function runBlock(threads: Generator<Waiting>[], failures: Failure[]): void {
  const advance = (at: number, result?: unknown): Waiting | undefined => {
    try {
      return threads[at].next(result).value;
    } catch (error) {
      if (!(error instanceof ThreadFailure)) throw error;
      failures.push({ index: error.index, length: error.length });
      return undefined;
    }
  };
  const waiting = threads.map((_, at) => advance(at));
  const meet = (meetings: Record<string, Meeting>, first: number, count: number): boolean => {
    const group = waiting.slice(first, first + count);
    const meeting = meetings[group.find(Boolean)?.name];
    if (!meeting) return false;
    const values: number[] = [];
    for (const [own, each] of group.entries()) if (each) values[own] = each.value;
    for (const [own, each] of group.entries()) {
      if (each) waiting[first + own] = advance(first + own, meeting(values, own, each.operand));
    }
    return true;
  };
  do {
    for (let first = 0; first < threads.length; first += 32) while (meet(WARP_MEETINGS, first, 32));
  } while (waiting.every(Boolean) && meet(BLOCK_MEETINGS, 0, threads.length));
}

const named = ([x, y, z]: readonly number[]) => ({ x, y, z });
const placeOf = (at: number, [x, y]: Extent) => [
  at % x,
  Math.floor(at / x) % y,
  Math.floor(at / x / y),
];

export function runReference(program: Program): Expected {
  const { grid, block } = program;
  const buffers = copyBuffers(program);
  const bounds = new Map(Object.values(buffers).map((data) => [data, new Map<number, number>()]));
  const parameterOf = (argument: unknown): unknown => {
    if (Array.isArray(argument)) return bounded(argument);
    if (argument instanceof ArrayArgument) {
      const data = buffers[argument.buffer];
      return view(
        program.buffers[argument.buffer].dtype,
        data,
        argument.axes ?? { shape: [data.length] },
        bounds.get(data),
      );
    }
    if (typeof argument !== 'object') return argument;
    return Object.fromEntries(
      Object.entries(argument).map(([name, each]) => [name, parameterOf(each)]),
    );
  };
  const parameters = Object.fromEntries(
    Object.keys(program.parameters).map((name, at) => [name, parameterOf(program.arguments[at])]),
  );
  const [kernel, uses] = [evaluate(program.text), resolve(program.uses)];
  const failures: Failure[] = [];
  for (let blockAt = 0; blockAt < product(grid); blockAt++) {
    const inGrid = placeOf(blockAt, grid);
    const sharedArrays = [];
    const threads = Array.from({ length: product(block) }, (_, at) => {
      const inBlock = placeOf(at, block);
      // The generator puts each call of `shared` where it runs once.
      let sharedCount = 0;
      const thread = {
        ...METHODS,
        index: named(inBlock.map((each, axis) => inGrid[axis] * block[axis] + each)),
        count: named(block.map((size, axis) => size * grid[axis])),
        inBlock: named(inBlock),
        blockSize: named(block),
        block: named(inGrid),
        gridSize: named(grid),
        lane: at % 32,
        warp: Math.floor(at / 32),
        shared(dtype: DType, sizes: number | number[]) {
          const shape = [sizes].flat();
          sharedArrays[sharedCount] ??= view(dtype, new hostArrayTypes[dtype](product(shape)), {
            shape,
          });
          return sharedArrays[sharedCount++];
        },
      };
      return kernel(parameters, thread, uses);
    });
    runBlock(threads, failures);
  }
  return { buffers, bounds, failures };
}
