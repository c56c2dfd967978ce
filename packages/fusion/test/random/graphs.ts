// Seeded graphs of every kind of node, each value beside its elements as plain loops give them.
// All elements are small integers, so that every order of evaluation gives exactly the same.
import { bytesPerElement, convert, type DType } from '@warpline/core';
import { offsetRange, packedStrides, padShape, product, type Shape } from '@warpline/core/internal';
import * as fusion from '@warpline/fusion';
import type { Dice } from '@warpline/testkit/fuzz';
import { type Buffers, POISON } from '../runners/runner.ts';
import { at, build, concatenated, dot, gathered, type Known, largest, viewed } from './known.ts';

export interface RandomGraph {
  readonly outputs: fusion.Output[];
  readonly before: Buffers;
  readonly after: Buffers;
  readonly options?: fusion.FusionOptions;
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

export class Generator {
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
  }

  /** Sometimes there is no axis, no element, or a great many axes. */
  begin(): void {
    const dice = this.#dice;
    const kind = dice.below(20);
    let shape: number[];
    do {
      shape =
        kind === 0
          ? dice.some(20, 32, () => (dice.oneIn(3) ? 2 : 1))
          : dice.some(kind === 1 ? 0 : 1, dice.oneIn(4) ? 6 : 3, () =>
              dice.pick(kind === 1 ? [0, 1, 3] : SIZES),
            );
    } while (product(shape) > this.#mostElements || (kind > 1 && product(shape) < 4));
    this.known.push(this.input(shape));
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
      span = span * Math.max(shape[axis], 1) + (dice.oneIn(8) ? dice.pick([1, 4, 8]) : 0);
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

  input(shape: Shape): Known {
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
      product(node.shape.map((size, axis) => Math.max(size, shape[axis], 1))) <= this.#mostElements;
    const kind = dice.below(8);
    if (kind < 4 && this.known.some(fits)) return dice.pick(this.known.filter(fits));
    if (kind === 4) {
      const value = dice.below(9) - 4;
      const isParameter = value >= 0 && dice.oneIn(2);
      const node = (isParameter ? fusion.parameter : fusion.constant)(
        dice.pick([this.#dtype, 'f16'] as const),
        value,
      );
      return { node: fusion.cast(node, this.#dtype), values: Float64Array.of(value) };
    }
    const own = shape.map((size) => (dice.oneIn(4) ? 1 : size)).slice(dice.oneIn(4) ? 1 : 0);
    if (kind > 5) return this.input(own);
    const [steps, offset] = [own.map(() => dice.below(3) - 1), dice.below(5)];
    const node = fusion.iota(dice.pick(['i32', 'i64'] as const), own, steps, offset);
    return {
      node: fusion.cast(node, this.#dtype),
      values: build(own, (i) => offset + dot(i, steps)),
    };
  }

  pointwise(a: Known): Known {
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
    const axes = chosen.length > 0 ? chosen : [...shape.keys()].slice(-1);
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
    return viewed(x, shape, maps, fill);
  }

  /** Adds an axis, along which it may broadcast, or drops those of size 1. */
  #otherAxes(x: Known): Known {
    const dice = this.#dice;
    const source = x.node.shape;
    const places =
      dice.oneIn(3) || source.length > 6
        ? [...source.keys()].filter((axis) => source[axis] !== 1)
        : [...source.keys()].toSpliced(dice.below(source.length + 1), 0, -1);
    const shape = places.map((axis) => source[axis] ?? dice.pick([1, 1, 3, 4]));
    return viewed(
      x,
      shape,
      source.map((_, axis) => ({ steps: places.map((each) => Number(each === axis)) })),
    );
  }

  #reshape({ node, values }: Known): Known {
    const dice = this.#dice;
    const shape = padShape(node.shape, 2);
    const axis = dice.below(shape.length - 1);
    const size = shape[axis] * shape[axis + 1];
    const factor = dice.pick([1, 2, 3, 4, 5].filter((each) => shape[axis] % each === 0));
    const choices = [
      shape.toSpliced(axis, 2, size),
      shape.toSpliced(axis, 2, size / factor, factor),
      shape.toSpliced(axis, 1, factor, shape[axis] / factor),
      shape.toReversed(),
    ];
    return {
      node: fusion.reshape(node, dice.pick(choices.filter(({ length }) => length <= 32))),
      values,
    };
  }

  /** Some indices lie outside, on either side. */
  #gather(x: Known): Known | undefined {
    const dice = this.#dice;
    const { shape } = x.node;
    if (shape.length === 0) return undefined;
    const axis = dice.below(shape.length);
    const own = shape
      .map((size) => (dice.oneIn(3) ? 1 : size === 1 && shape.length < 7 ? 2 : size))
      .with(axis, dice.pick([1, 5, 8, shape[axis]]));
    if (product(own.map((size, each) => Math.max(size, shape[each]))) > 4 * this.#mostElements)
      return undefined;
    const dtype = dice.pick(['i32', 'i64'] as const);
    const values = build(own, () => dice.below(shape[axis] + 2) - 1);
    const given = fusion.input(
      this.place(
        dtype,
        own,
        values.map((value) => value + 1),
        true,
      ),
    );
    const { node, values: computed } = dice.oneIn(4)
      ? x
      : { node: fusion.apply('subtract', given, 1), values };
    return gathered(x, axis, { node: fusion.cast(node, dtype), values: computed });
  }

  #concatenate(x: Known): Known | undefined {
    const dice = this.#dice;
    const { shape } = x.node;
    if (shape.length === 0) return undefined;
    const axis = dice.below(shape.length);
    const others = `${shape.with(axis, 0)}`;
    const alike = this.known.filter(
      ({ node }) => node.shape.length === shape.length && `${node.shape.with(axis, 0)}` === others,
    );
    const sizes = dice.some(1, dice.oneIn(8) ? 12 : 2, () => dice.pick([0, 1, 1, 4, shape[axis]]));
    if (product(shape.with(axis, 4 + shape[axis])) * sizes.length > 4 * this.#mostElements)
      return undefined;
    const parts = sizes.map((size) =>
      dice.oneIn(2) ? dice.pick(alike) : this.input(shape.with(axis, size)),
    );
    return concatenated(parts.toSpliced(dice.below(parts.length + 1), 0, x), axis);
  }

  /** The runners' one library function copies its operand. */
  #call({ node, values }: Known): Known {
    const order = [...node.shape.keys()];
    const strides = packedStrides(node.shape, this.#dice.oneIn(3) ? order.reverse() : order);
    const placement = { strides, alignment: this.#dice.pick([1, 16]) };
    return { node: fusion.call([[node, placement]], { ...node, ...placement }), values };
  }

  grow(): void {
    const dice = this.#dice;
    const x = dice.oneIn(4) ? dice.pick(this.known) : this.known.at(-1);
    const steps = [
      ...Array(6).fill(this.pointwise),
      ...Array(3).fill(this.#reduce),
      ...[this.#view, this.#view, this.#otherAxes, this.#reshape, this.#reshape],
      ...[this.#gather, this.#concatenate, this.#call],
    ];
    const isSmall = product(x.node.shape) <= this.#mostElements;
    const next: Known | undefined = (isSmall ? dice.pick(steps) : this.#reduce).call(this, x);
    if (next && largest(next.values) < EXACT) this.known.push(next);
  }

  /** One output, or two that alternate in one buffer, as the parts of complex numbers do. */
  #outputs({ node, values }: Known): fusion.Output[] {
    const dice = this.#dice;
    const narrow = largest(values) < 128 ? (['f16', 'bf16', 'i8', 'i16'] as const) : [];
    const dtype = dice.oneIn(2)
      ? node.dtype
      : dice.pick(['f32', 'f64', 'i32', 'i64', ...narrow] as const);
    // The sign of a zero depends on the order of evaluation, and adding 0 makes it positive.
    const signless = node.dtype.startsWith('f') ? fusion.apply('add', node, 0) : node;
    if (!dice.oneIn(6))
      return [{ node: signless, stored: this.place(dtype, node.shape, values, false) }];
    const pairs = Float64Array.from(
      { length: 2 * values.length },
      (_, at) => values[at >> 1] + (at % 2),
    );
    const { strides, offset, ...both } = this.place(dtype, [...node.shape, 2], pairs, false);
    return [signless, fusion.apply('add', signless, 1)].map((part, at) => ({
      node: part,
      stored: {
        ...both,
        shape: node.shape,
        strides: strides.slice(0, -1),
        offset: offset + at * strides.at(-1),
      },
    }));
  }

  /** The graph whose outputs are the last value, and up to `mostOthers` more. */
  finish(mostOthers: number): RandomGraph {
    const { known, before, after } = this;
    const chosen = [known.at(-1), ...this.#dice.some(0, mostOthers, () => this.#dice.pick(known))];
    return { outputs: chosen.flatMap((each) => this.#outputs(each)), before, after };
  }
}

export function randomGraph(dice: Dice, mostElements: number): RandomGraph {
  const generator = new Generator(dice, dice.oneIn(3) ? mostElements : 5000);
  generator.begin();
  for (let left = 1 + dice.below(dice.oneIn(10) ? 60 : 8); left > 0; left--) generator.grow();
  return generator.finish(3);
}
