// Seeded graphs of every kind of node, each value beside its elements as plain loops give them.
// All elements are small integers, so that every order of evaluation gives exactly the same.
import { bytesPerElement, convert, type DType } from '@warpline/core';
import { offsetRange, padShape, product, type Shape } from '@warpline/core/internal';
import * as fusion from '@warpline/fusion';
import type { Dice } from '@warpline/testkit/fuzz';
import { type Buffers, POISON } from '../runners/runner.ts';

interface Known {
  readonly node: fusion.Node;
  /** In row-major order. */
  readonly values: Float64Array;
}

export interface RandomGraph {
  readonly outputs: fusion.Output[];
  readonly before: Buffers;
  readonly after: Buffers;
}

const INPUT_TYPES = [
  'f32',
  'f32',
  'f32',
  'f16',
  'bf16',
  'f64',
  'i8',
  'i16',
  'i32',
  'i64',
  'f8e4m3',
] as const;
const SIZES = [1, 1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 24, 32, 33, 64, 70, 130, 256, 1000, 4100, 70001];
const GUARD = 32;
/** Every integer up to this is an f32. */
const EXACT = 2 ** 24;

function build(shape: Shape, element: (index: number[]) => number): Float64Array {
  const index = shape.map(() => 0);
  return new Float64Array(product(shape)).map(() => {
    const value = element(index) + 0;
    for (let axis = shape.length - 1; axis >= 0 && ++index[axis] === shape[axis]; axis--)
      index[axis] = 0;
    return value;
  });
}

function at({ node: { shape }, values }: Known, index: Shape): number {
  const skip = index.length - shape.length;
  return values[
    shape.reduce((flat, size, axis) => flat * size + (size === 1 ? 0 : index[axis + skip]), 0)
  ];
}

const dot = (a: Shape, b: Shape): number => a.reduce((sum, each, axis) => sum + each * b[axis], 0);
const largest = (values: Float64Array): number =>
  values.reduce((a, b) => Math.max(a, Math.abs(b)), 0);

class Generator {
  readonly before: Buffers = {};
  readonly after: Buffers = {};
  readonly known: Known[] = [];
  readonly #dice: Dice;
  readonly #dtype: DType;
  readonly #mostElements: number;

  constructor(dice: Dice, mostElements: number) {
    this.#dice = dice;
    this.#dtype = dice.pick(['f32', 'f32', 'f64', 'i32', 'i64'] as const);
    this.#mostElements = mostElements;
    let shape: number[];
    do shape = dice.some(1, dice.oneIn(4) ? 6 : 3, () => dice.pick(SIZES));
    while (product(shape) > mostElements || product(shape) < 4);
    this.known.push(this.#input(shape));
  }

  /** A buffer for `values`, with guard bands, in any order of the axes, with gaps or reversed. */
  place(dtype: DType, shape: Shape, values: Float64Array, isInput: boolean): fusion.Stored {
    const dice = this.#dice;
    const order = [...shape.keys()];
    if (dice.oneIn(3)) order.push(...order.splice(dice.below(order.length), 1));
    const strides = shape.map(() => 0);
    let span = dice.oneIn(12) ? 2 : 1;
    for (const axis of order.toReversed()) {
      strides[axis] = isInput && dice.oneIn(12) ? -span : span;
      span = span * shape[axis] + (dice.oneIn(8) ? dice.pick([1, 4, 8]) : 0);
    }
    const [least, greatest] = offsetRange({ shape, strides });
    const offset = GUARD - least + (dice.oneIn(6) ? dice.below(4) : 0);
    const size = bytesPerElement(dtype);
    const bytes = new Uint8Array(new ArrayBuffer((offset + greatest + GUARD) * size)).fill(POISON);
    const buffer = `b${Object.keys(this.before).length}`;
    this.before[buffer] = isInput ? bytes : bytes.slice();
    const elements = new Uint8Array(convert(values, dtype).buffer);
    let from = 0;
    build(shape, (index) => {
      const to = (offset + dot(index, strides)) * size;
      for (let byte = 0; byte < size; byte++) bytes[to + byte] = elements[from++];
      return 0;
    });
    this.after[buffer] = bytes.slice();
    return { buffer, dtype, shape, strides, offset, alignment: dice.oneIn(8) ? size : 16 };
  }

  #input(shape: Shape): Known {
    const dtype = this.#dice.pick(INPUT_TYPES);
    const values = build(shape, () => this.#dice.below(15) - 7);
    const node = fusion.input(this.place(dtype, shape, values, true));
    return { node: fusion.cast(node, this.#dtype), values };
  }

  #operandFor({ node: { shape } }: Known): Known {
    const dice = this.#dice;
    const fits = ({ node }: Known): boolean =>
      node.shape.length === shape.length &&
      node.shape.every((size, axis) => size === shape[axis] || size === 1 || shape[axis] === 1) &&
      product(node.shape.map((size, axis) => Math.max(size, shape[axis]))) <= this.#mostElements;
    const kind = dice.below(8);
    if (kind < 4) return dice.pick(this.known.filter(fits));
    if (kind === 4) {
      const value = dice.below(9) - 4;
      return { node: fusion.constant(this.#dtype, value), values: Float64Array.of(value) };
    }
    const own = shape.map((size) => (dice.oneIn(4) ? 1 : size)).slice(dice.oneIn(4) ? 1 : 0);
    if (kind > 5) return this.#input(own);
    const [steps, offset] = [own.map(() => dice.below(3) - 1), dice.below(5)];
    const node = fusion.iota(dice.pick(['i32', 'i64'] as const), own, steps, offset);
    return {
      node: fusion.cast(node, this.#dtype),
      values: build(own, (i) => offset + dot(i, steps)),
    };
  }

  #pointwise(a: Known): Known {
    const b = this.#operandFor(a);
    const choices = {
      add: (p, q) => p + q,
      subtract: (p, q) => p - q,
      multiply: (p, q) => p * q,
      max: Math.max,
      select: (p, q) => (p < q ? p : -q),
    };
    const name = this.#dice.pick(Object.keys(choices)) as keyof typeof choices;
    const node =
      name === 'select'
        ? fusion.apply(
            name,
            fusion.apply('less', a.node, b.node),
            a.node,
            fusion.apply('negate', b.node),
          )
        : fusion.apply(name, a.node, b.node);
    return {
      node,
      values: build(node.shape, (index) => choices[name](at(a, index), at(b, index))),
    };
  }

  #reduce(x: Known): Known | undefined {
    const { shape } = x.node;
    const chosen = [...shape.keys()].filter(() => this.#dice.oneIn(2));
    const axes = chosen.length > 0 ? chosen : [shape.length - 1];
    const name = this.#dice.pick(['add', 'add', 'max', 'min'] as const);
    const node = fusion.reduce(name, x.node, axes);
    const total = (f: (a: number, b: number) => number, start: number): Float64Array => {
      const values = new Float64Array(product(node.shape)).fill(start);
      build(shape, (index) => {
        const row = node.shape.reduce((flat, size, axis) => flat * size + (index[axis] % size), 0);
        values[row] = f(values[row], at(x, index));
        return 0;
      });
      return values;
    };
    if (name !== 'add')
      return { node, values: total(Math[name], name === 'max' ? -Infinity : Infinity) };
    const isExact = largest(total((a, b) => a + Math.abs(b), 0)) < EXACT;
    return isExact ? { node, values: total((a, b) => a + b, 0) } : undefined;
  }

  /** Slices, reversals, transposes, padding, repeats and windows. */
  #view(x: Known): Known | undefined {
    const dice = this.#dice;
    const source = x.node.shape;
    const places = [...source.keys()];
    if (dice.oneIn(2)) places.push(...places.splice(dice.below(places.length), 1));
    const shape = source.map((_, axis) => source[places.indexOf(axis)]);
    if (dice.oneIn(3) && shape.length < 7) shape.push(2 + dice.below(3));
    const maps = source.map((size, axis) => {
      const steps = shape.map((_, each) => Number(each === places[axis]));
      if (!dice.oneIn(source.length)) return { steps, offset: 0, divisor: 1 };
      const step = dice.pick([1, 1, 2, 3, -1]);
      const divisor = dice.pick([1, 1, 1, 2, 3]);
      steps[places[axis]] = step;
      if (shape.length > source.length) steps[source.length] = dice.below(3);
      shape[places[axis]] = Math.max(
        Math.ceil((size * divisor) / Math.abs(step)) + dice.below(5) - 3,
        1,
      );
      return { steps, divisor, offset: (step < 0 ? size * divisor - 1 : 0) + dice.below(4) - 2 };
    });
    if (product(shape) > 4 * this.#mostElements) return undefined;
    const fill = dice.below(5) - 2;
    const values = build(shape, (index) => {
      const from = maps.map(({ steps, offset, divisor }) =>
        Math.floor((offset + dot(index, steps)) / divisor),
      );
      return from.every((each, axis) => each >= 0 && each < source[axis]) ? at(x, from) : fill;
    });
    return { node: fusion.view(x.node, shape, maps, fill), values };
  }

  #reshape({ node, values }: Known): Known {
    const shape = padShape(node.shape, 2);
    const merged = shape.toSpliced(-2, 2, shape.at(-2) * shape.at(-1));
    return {
      node: fusion.reshape(node, this.#dice.oneIn(2) ? merged : shape.toReversed()),
      values,
    };
  }

  grow(): void {
    const dice = this.#dice;
    const x = dice.oneIn(4) ? dice.pick(this.known) : this.known.at(-1);
    const kind = dice.below(12);
    const isSmall = product(x.node.shape) <= this.#mostElements;
    const next =
      kind < 3 || !isSmall
        ? this.#reduce(x)
        : kind < 9
          ? this.#pointwise(x)
          : kind < 11
            ? this.#view(x)
            : this.#reshape(x);
    if (next && largest(next.values) < EXACT) this.known.push(next);
  }
}

export function randomGraph(dice: Dice, mostElements: number): RandomGraph {
  const generator = new Generator(dice, mostElements);
  const { known, before, after } = generator;
  for (let left = 1 + dice.below(dice.oneIn(10) ? 60 : 8); left > 0; left--) generator.grow();
  const chosen = [known.at(-1), ...dice.some(0, 2, () => dice.pick(known))];
  const outputs = chosen.map(({ node, values }) => {
    const narrow = largest(values) < 128 ? (['f16', 'bf16', 'i8', 'i16'] as const) : [];
    const dtype = dice.pick([
      node.dtype,
      node.dtype,
      'f32',
      'f64',
      'i32',
      'i64',
      ...narrow,
    ] as const);
    // The sign of a zero depends on the order of evaluation, and adding 0 makes it positive.
    return {
      node: fusion.apply('add', node, 0),
      stored: generator.place(dtype, node.shape, values, false),
    };
  });
  return { outputs, before, after };
}
