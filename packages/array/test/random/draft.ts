// Chooses the arguments of calls. Now and then it chooses a wrong one, which NumPy then refuses too.
import type { ArrayDType, WeakScalar } from '@warpline/array';
import { Dice } from '@warpline/testkit';
import { type Flavor, randomFloat, randomValues } from './data.ts';
import {
  ANY,
  COMPLEX,
  INEXACT,
  INTEGER,
  type Kinds,
  type Shape,
  sizeOf,
  Variable,
  Weak,
} from './program.ts';

/** Gives the arguments of a call. */
export type Recipe = (draft: Draft) => unknown[];

/** All that a program depends on. */
export interface Origin {
  readonly seed: number;
  /** Another round has other elements in its inputs, and mostly the same calls. */
  readonly round: number;
  readonly mostElements: number;
  /** The function that the program is sure to call. Without it, seeds take the functions in turn. */
  readonly subject?: string | undefined;
}

export interface Wish {
  readonly kinds?: Kinds;
  readonly shape?: Shape;
  /** The least and the greatest number of axes. */
  readonly ranks?: readonly [number, number];
  /** The most elements. */
  readonly most?: number;
  /** For a new input. */
  readonly flavor?: Flavor | undefined;
}

const MOST_AXES = 5;
const FLAVORS: Flavor[] = [
  'whole',
  'whole',
  'plain',
  'plain',
  'wide',
  'rare',
  'special',
  'special',
];
const SMALL_SIZES = [1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12, 16, 17, 31, 32, 33, 65];

/** The shape that two broadcast to, if any. */
function broadcast(a: Shape, b: Shape): Shape | undefined {
  if (a.length < b.length) return broadcast(b, a);
  const padded = [...a.slice(b.length).fill(1), ...b];
  const shape = a.map((size, axis) => (size === 1 ? (padded[axis] as number) : size));
  return padded.every((size, axis) => size === 1 || size === shape[axis]) ? shape : undefined;
}

export class Draft extends Dice {
  /** The inputs and the results so far, oldest first. */
  readonly variables: Variable[] = [];
  /** About how many elements the program's arrays have at most. */
  readonly scale: number;
  /** Chooses the elements of inputs, and nothing else. */
  readonly #data: Dice;
  #names = 0;

  constructor({ seed, round, mostElements }: Origin) {
    super(seed);
    this.#data = new Dice(this.below(2 ** 31) + round);
    const roll = this.below(100);
    this.scale = Math.min(roll < 82 ? 600 : roll < 94 ? 3e4 : roll < 99 ? 4e5 : 4e6, mostElements);
  }

  nextName(): string {
    return `v${this.#names++}`;
  }

  /** Whether to choose something that may be wrong. */
  slips(): boolean {
    return this.oneIn(30);
  }

  between(least: number, most: number): number {
    return least + this.below(most - least + 1);
  }

  /** The value, or as often undefined. */
  maybe<T>(value: T): T | undefined {
    return this.oneIn(2) ? value : undefined;
  }

  flag(): boolean | undefined {
    return this.pick([undefined, false, true, true]);
  }

  shuffled<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.flatMap(() => rest.splice(this.below(rest.length), 1));
  }

  /** Floats come more often than integers, whose types behave much alike. */
  dtype(kinds: Kinds = ANY): ArrayDType {
    const favoured = kinds.filter((each) => INEXACT.includes(each) || each === 'i32');
    return this.pick([
      ...kinds,
      ...favoured,
      ...kinds.filter((each) => /^(f32|f64|bool)$/.test(each)),
    ]);
  }

  /** The size of a short axis. */
  size(most = 9): number {
    return this.oneIn(25) ? 0 : this.pick(SMALL_SIZES.filter((size) => size <= Math.max(most, 1)));
  }

  shape(
    [least, greatest]: readonly [number, number] = [0, MOST_AXES],
    most = this.scale,
  ): number[] {
    const rank = this.pick(
      [0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 5].filter((n) => n >= least && n <= greatest),
    );
    const isLarge = most > 1000;
    let room = isLarge ? most / this.between(1, 4) : most;
    const sizes = Array.from({ length: rank }, (_, axis) => {
      let size = this.size(room ** (1 / Math.min(rank - axis, 2)));
      if (isLarge) {
        size = Math.ceil(axis === rank - 1 ? room : room ** (this.below(70) / 100));
        // Sizes that vectors and tiles divide, and those next to them, take other paths.
        if (size > 32 && this.oneIn(2)) size += this.pick([0, 0, 1, -1]) - (size % 32);
      }
      room /= Math.max(size, 1);
      return size;
    });
    return this.shuffled(sizes);
  }

  input(dtype: ArrayDType, shape: Shape, flavor: Flavor = this.#data.pick(FLAVORS)): Variable {
    const args = [dtype, sizeOf(shape), flavor, this.#data.below(2 ** 31)] as const;
    const variable = new Variable(this.nextName(), dtype, shape, () => randomValues(...args));
    variable.expression = `randomValues(${JSON.stringify(args).slice(1, -1)})`;
    return variable;
  }

  /** Mostly the newest variable that fits, so that calls form chains, and else a new input. */
  array({ kinds = ANY, shape, ranks = [0, MOST_AXES], most, flavor }: Wish = {}): Variable {
    const allowed = this.slips() ? ANY : kinds;
    const [least, greatest] = this.slips() ? [0, ranks[1]] : ranks;
    const fitting = this.variables.filter(
      (each) =>
        allowed.includes(each.dtype) &&
        (shape
          ? `${each.shape}` === `${shape}`
          : each.ndim >= least && each.ndim <= greatest && each.size <= (most ?? 2 * this.scale)),
    );
    if (fitting.length > 0 && !this.oneIn(shape ? 2 : 12)) {
      return this.oneIn(6) ? this.pick(fitting) : (fitting.at(-1) as Variable);
    }
    const own = shape ?? this.shape([least, greatest], Math.min(most ?? Infinity, this.scale));
    return this.input(this.dtype(allowed), own, flavor);
  }

  /** An array of this shape to go with `x`, mostly of the same type. */
  like(x: Variable, shape: Shape, kinds: Kinds = ANY, flavor?: Flavor): Variable {
    const own =
      this.slips() && sizeOf(shape) < 600 ? shape.map((size) => size + this.below(2)) : shape;
    return this.array({ kinds: this.oneIn(3) ? kinds : [x.dtype], shape: own, flavor });
  }

  /** A shape that broadcasts to `shape`. */
  narrower(shape: Shape): Shape {
    if (this.oneIn(2)) return shape;
    const kept = shape.slice(this.oneIn(2) ? 0 : this.below(shape.length + 1));
    return kept.map((size) => (this.oneIn(3) ? 1 : size));
  }

  /** A shape that `shape` broadcasts to. */
  wider(shape: Shape): Shape {
    const leading = this.some(0, Math.min(2, Math.max(MOST_AXES - shape.length, 0)), () =>
      this.size(4),
    );
    const result = [...leading, ...shape.map((size) => (size === 1 ? this.size(7) : size))];
    return sizeOf(result) <= 2 * this.scale ? result : shape;
  }

  /** An array that broadcasts with `x`. */
  partner(x: Variable, kinds: Kinds = ANY, flavor?: Flavor): Variable {
    const known = this.variables.filter((each) => {
      const shape = broadcast(x.shape, each.shape);
      return kinds.includes(each.dtype) && shape && sizeOf(shape) <= 2 * this.scale;
    });
    if (known.length > 0 && this.oneIn(3)) return this.pick(known);
    return this.like(
      x,
      this.narrower(this.oneIn(4) ? this.wider(x.shape) : x.shape),
      kinds,
      flavor,
    );
  }

  /** A scalar or an array that broadcasts with `x`. */
  operand(x: Variable, kinds: Kinds = ANY, flavor?: Flavor): Variable | Weak {
    return this.oneIn(3) ? this.weak([x.dtype], kinds) : this.partner(x, kinds, flavor);
  }

  /** A scalar of one of `kinds`, which may promote the arrays beside it. */
  weak(beside: Kinds, kinds: Kinds = ANY): Weak {
    const isMixed = beside.length === 0 || this.oneIn(3);
    const value = this.scalarOf(isMixed ? this.dtype(kinds) : (beside[0] as ArrayDType));
    // Beside integers, -0 is an integer and yet keeps its sign in a quotient. No Python value does both.
    return new Weak(
      value === 0 && !beside.some((each) => INEXACT.includes(each)) ? 0 : value,
      beside,
    );
  }

  /** A scalar that an array of `dtype` takes as it is, apart from rounding. */
  scalarOf(dtype: ArrayDType): WeakScalar {
    if (dtype === 'bool') return this.oneIn(2);
    if (INTEGER.includes(dtype)) {
      const value = randomValues(dtype, 1, this.pick(FLAVORS), this.below(2 ** 31))[0] as
        | number
        | bigint;
      return Number.isSafeInteger(Number(value)) && !this.oneIn(6) ? Number(value) : BigInt(value);
    }
    const float = (): number =>
      this.oneIn(4)
        ? this.pick([0, 1, 2, 2, 3, -1, -2, 0.5, 10])
        : randomFloat(
            this,
            dtype === 'f64' ? dtype : 'f32',
            this.pick(['plain', 'plain', 'wide', 'special']),
          );
    return COMPLEX.includes(dtype) && this.oneIn(2) ? { re: float(), im: float() } : float();
  }

  /** An axis of an array of `ndim` axes, as often negative as not. */
  axis(ndim: number): number {
    return this.slips() ? this.pick([ndim + 1, -ndim - 2]) : this.below(2 * ndim) - ndim;
  }

  /** Some distinct axes, or one, or undefined for all. */
  axes(ndim: number): number | number[] | undefined {
    const roll = this.below(4);
    if (roll === 0) return undefined;
    if (roll < 3 && ndim > 0) return this.axis(ndim);
    const axes = this.shuffled([...Array(ndim).keys()]).filter(() => !this.oneIn(3));
    if (this.slips()) axes.push(axes[0] ?? ndim);
    return axes.map((axis) => (this.oneIn(3) ? axis - ndim : axis));
  }

  /** Positions along an axis of `length` elements, negative ones too. */
  indices(length: number, shape: Shape): Variable {
    const dtype = this.pick<ArrayDType>(['i32', 'i32', 'i64', this.pick(INTEGER)]);
    const reach = Math.min(length + (this.slips() ? 2 : 0), 2 ** (Number(dtype.slice(1)) - 1));
    return this.input(dtype, shape, [dtype[0] === 'u' || this.oneIn(2) ? 0 : -reach, reach]);
  }
}
