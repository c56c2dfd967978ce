// The public types of `np.random`.
import type { ArrayDType, DefaultFloat, FloatType, IndexType, IntegerType } from '../dtypes.ts';
import type { NDArray } from '../ndarray.ts';

/** The sizes of the axes, or that of the only one. */
type Sizes = number | readonly number[];

/** The options of `uniform`. */
export interface UniformOptions<T extends FloatType = FloatType> {
  /** The least value. By default 0. */
  readonly low?: number | undefined;
  /** The bound above, which is never drawn. By default 1. */
  readonly high?: number | undefined;
  /** By default the type that plain numbers make. */
  readonly dtype?: T | undefined;
}

/** The options of `normal`. */
export interface NormalOptions<T extends FloatType = FloatType> {
  /** By default 0. */
  readonly mean?: number | undefined;
  /** The standard deviation. By default 1. */
  readonly std?: number | undefined;
  /** NumPy's name for `mean`. */
  readonly loc?: number | undefined;
  /** NumPy's name for `std`. */
  readonly scale?: number | undefined;
  /** By default the type that plain numbers make. */
  readonly dtype?: T | undefined;
}

/** The options of `exponential`. */
export interface ExponentialOptions<T extends FloatType = FloatType> {
  /** The mean, which is 1 over the rate. By default 1. */
  readonly scale?: number | undefined;
  /** By default the type that plain numbers make. */
  readonly dtype?: T | undefined;
}

/** The options of `integers`. */
export interface IntegersOptions<T extends IntegerType = IntegerType> {
  /** The least value. By default 0. */
  readonly low?: number | bigint | undefined;
  /** One more than the greatest value. */
  readonly high: number | bigint;
  /** Whether `high` is the greatest value itself. By default not. */
  readonly endpoint?: boolean | undefined;
  /** By default i64. The values do not depend on it. */
  readonly dtype?: T | undefined;
}

/** The options of `permutation`. */
export interface PermutationOptions {
  /** The axis along which an array's members lie. By default 0. */
  readonly axis?: number | undefined;
}

/** The options of `choice`. */
export interface ChoiceOptions extends PermutationOptions {
  /** Whether a member may be drawn again. By default it may; otherwise the whole population is sorted. */
  readonly replace?: boolean | undefined;
  /** The probability of each member, which must sum to 1. By default all are equally likely. */
  readonly p?: NDArray | readonly number[] | Float32Array | Float64Array | undefined;
}

/**
 * A sequence of independent draws. The values of each depend only on the seed, on how many came before
 * it and on its arguments, and not on when or whether any is evaluated. Without a shape, one is 0-D.
 */
export interface RandomGenerator<F extends DefaultFloat = 'f64'> {
  /** A generator that is made from this seed repeats the draws. */
  readonly seed: bigint;
  /** Numbers that are spread evenly from `low` up to, but without, `high`. */
  uniform<T extends FloatType = F>(shape?: Sizes, options?: UniformOptions<T>): NDArray<NoInfer<T>>;
  /** Normally distributed numbers. Their last digits may differ from one device to another. */
  normal<T extends FloatType = F>(shape?: Sizes, options?: NormalOptions<T>): NDArray<NoInfer<T>>;
  /** Exponentially distributed numbers. Their last digits may differ from one device to another. */
  exponential<T extends FloatType = F>(
    shape?: Sizes,
    options?: ExponentialOptions<T>,
  ): NDArray<NoInfer<T>>;
  /** Integers from `low` up to, but without, `high`. They are the same on every device. */
  integers<T extends IntegerType = 'i64'>(
    shape: Sizes,
    options: IntegersOptions<T>,
  ): NDArray<NoInfer<T>>;
  /** The same, with the arguments in NumPy's order. */
  integers<T extends IntegerType = 'i64'>(
    low: number | bigint,
    high: number | bigint,
    shape?: Sizes,
    options?: Omit<IntegersOptions<T>, 'low' | 'high'>,
  ): NDArray<NoInfer<T>>;
  /** A sample of the integers below a count. */
  choice(population: number, shape?: Sizes, options?: ChoiceOptions): NDArray<IndexType>;
  /** A sample of an array's members. `shape` takes the place of their axis. */
  choice<T extends ArrayDType>(
    population: NDArray<T>,
    shape?: Sizes,
    options?: ChoiceOptions,
  ): NDArray<T>;
  /** The integers below a count, in random order. */
  permutation(population: number): NDArray<IndexType>;
  /** An array's members in random order. */
  permutation<T extends ArrayDType>(
    population: NDArray<T>,
    options?: PermutationOptions,
  ): NDArray<T>;
}

/** The namespace `np.random`. */
export interface Random<F extends DefaultFloat = 'f64'> {
  /** A generator of Philox4x32-10. The seed is an integer from 0 to 2⁶⁴ - 1, by default a random one. */
  generator(seed?: number | bigint): RandomGenerator<F>;
}
