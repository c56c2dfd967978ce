// Random values as formulas of a seed, the number of a draw and an element's row-major position.
// A draw is one stream of Philox blocks, of which each element takes 32, 64 or 128 bits.
import { packedStrides, product, type Shape } from '@warpline/core/library';
import { apply, cast, constant, type Node } from '@warpline/fusion';
import { type DefaultFloat, indexType, type RealType } from '../dtypes.ts';
import { add, eq, log, lt, mul, pick, sub } from '../elementwise/terms.ts';
import type { NDArray } from '../ndarray.ts';
import { formula, iota, scalar } from '../primitives.ts';

/** One call of a generator. Its seed is Philox's key, and its number the second half of the counter. */
export interface Draw {
  readonly seed: bigint;
  readonly number: number;
}

/** Gives the block with some index in a draw's stream, as two u64. */
type Stream = (index: Node) => readonly [Node, Node];

/** The value at each position, which is a u64. */
export type Variate = (stream: Stream, position: Node, ...parameters: Node[]) => Node;

/** An array of a variate, whose `name` must tell it from all others. */
export function drawn<T extends RealType>(
  name: string,
  { seed, number }: Draw,
  dtype: T,
  shape: Shape,
  parameters: readonly NDArray[],
  variate: Variate,
): NDArray<T> {
  const positions = iota(indexType(product(shape)), shape, packedStrides(shape));
  const operands = [scalar('u64', seed), scalar('u64', number), positions, ...parameters];
  return formula(`random ${name} ${dtype}`, dtype, operands, (...parts) => {
    const [key, draw, position, ...others] = parts.flat() as [Node, Node, Node];
    const stream: Stream = (index) => [
      apply('philoxLow', key, index, draw),
      apply('philoxHigh', key, index, draw),
    ];
    const unsigned = position.dtype === 'i32' ? cast(position, 'u32') : position;
    return [cast(variate(stream, cast(unsigned, 'u64'), ...others), dtype)];
  });
}

/** The two words as wide as `dtype` that an element shares with its neighbour. */
function wordsOfPair(stream: Stream, position: Node, dtype: DefaultFloat): readonly [Node, Node] {
  const pair = apply('halve', position);
  if (dtype === 'f64') return stream(pair);
  const both = word(stream, pair, 'f64');
  return [cast(both, 'u32'), cast(apply('shiftRight', both, 32), 'u32')];
}

/** An element's own word: u32 for f32, and u64 for f64. */
export function word(stream: Stream, position: Node, dtype: DefaultFloat): Node {
  const [even, odd] = wordsOfPair(stream, position, dtype);
  return pick(apply('isOdd', position), odd, even);
}

const FORMATS = {
  f32: { bits: 32, digits: 24, signed: 'i32' },
  f64: { bits: 64, digits: 53, signed: 'i64' },
} as const;

/** In [0, 1), evenly spaced. */
export function uniform(stream: Stream, position: Node, dtype: DefaultFloat): Node {
  const { bits, digits } = FORMATS[dtype];
  const whole = apply('shiftRight', word(stream, position, dtype), bits - digits);
  return mul(cast(whole, dtype), 2 ** -digits);
}

/** In (0, 1]. All bits of the word count near 0, which gives a logarithm its long tail. */
function aboveZero(bits: Node, dtype: DefaultFloat): Node {
  return mul(add(cast(bits, dtype), 0.5), 2 ** -FORMATS[dtype].bits);
}

/** With a mean of 1. */
export function exponential(stream: Stream, position: Node, dtype: DefaultFloat): Node {
  return sub(0, log(aboveZero(word(stream, position, dtype), dtype)));
}

/** By Box and Muller: two neighbours share a radius, and their angles lie a quarter turn apart. */
export function normal(stream: Stream, position: Node, dtype: DefaultFloat): Node {
  const { bits, signed } = FORMATS[dtype];
  const [radial, angular] = wordsOfPair(stream, position, dtype);
  const quarter = constant(angular.dtype, bits === 32 ? 2 ** 30 : 2n ** 62n);
  const angle = pick(apply('isOdd', position), sub(angular, quarter), angular);
  const turns = mul(cast(cast(angle, signed), dtype), 2 ** -bits);
  return apply('boxMuller', aboveZero(radial, dtype), turns);
}

/**
 * A u64 below `count`, where 0 stands for 2⁶⁴. It scales a fraction of 128 bits, so no value is likelier
 * than another by more than one part in 2⁶⁴, and nothing has to be drawn again.
 */
export function below(stream: Stream, position: Node, count: Node): Node {
  const [low, high] = stream(position);
  const middle = mul(high, count);
  const carry = lt(add(middle, apply('multiplyHigh', low, count)), middle);
  return pick(eq(count, 0), high, add(apply('multiplyHigh', high, count), cast(carry, 'u64')));
}
