// An index such as `y * width + x` may pass 2⁵³ for all that the ranges know, and JavaScript would then
// round it. It can still be computed in 64-bit integers for a check or a comparison, since a number
// that large is out of range either way.
import type { Analysis } from '../analysis/analyse.ts';
import type { Definition, Use } from '../analysis/flow.ts';
import { EXACT_LIMIT, isExactInteger, magnitude } from '../analysis/range.ts';
import { MOST_ELEMENTS, type Value } from '../ir/program.ts';

/** The 64-bit integer is JavaScript's value, or else both have one sign and are at least `trusted` in size. */
export interface Estimate {
  readonly trusted: number;
  /** The most that the integer's size can be. */
  readonly reach: number;
  /** Whether it is a product that is cut off at `SATURATION`. */
  readonly isSaturated?: boolean;
}

export const SATURATION = 2 ** 58;
/** A little under 2⁶³, since the bounds themselves are rounded. */
const MOST_REACH = 0.99 * 2 ** 63;
/** Beyond every length and every thread's index. */
const LEAST_TRUSTED = 4 * MOST_ELEMENTS;

export class Estimates {
  readonly #analysis: Analysis;
  readonly #known = new Map<Value, Estimate>();

  constructor(analysis: Analysis) {
    this.#analysis = analysis;
    for (const definition of analysis.flow.definitions.values()) {
      const range = analysis.ranges.of(definition.value);
      const isCandidate = definition.value.type === 'number' && range.isInteger && !range.mayBeNaN;
      const estimate = isCandidate && !isExactInteger(range) && this.#estimate(definition);
      if (estimate && estimate.trusted >= LEAST_TRUSTED && estimate.reach <= MOST_REACH) {
        this.#known.set(definition.value, estimate);
      }
    }
  }

  /** For a value that is no exact integer. */
  of(value: Value): Estimate | undefined {
    return this.#known.get(value);
  }

  /** For an operand, which is trusted without limit where it is an exact integer. */
  at(use: Use): Estimate | undefined {
    const range = this.#analysis.ranges.at(use);
    return isExactInteger(range)
      ? { trusted: Infinity, reach: magnitude(range) }
      : this.of(use.value);
  }

  #estimate({ operation, uses }: Definition): Estimate | undefined {
    const operands = uses.flatMap((use) => this.at(use) ?? []);
    if (operands.length < uses.length) return undefined;
    const trusted = Math.min(EXACT_LIMIT, ...operands.map((each) => each.trusted));
    if (!operation) return { trusted, reach: Math.max(...operands.map(({ reach }) => reach)) };
    const [a, b] = operands as [Estimate, Estimate];
    if (operation.name === '*') {
      const reach = a.reach * b.reach;
      return reach <= 2 ** 62
        ? { trusted, reach }
        : { trusted, reach: SATURATION, isSaturated: true };
    }
    if (operation.name !== '+' && operation.name !== '-') return undefined;
    const [x, y] = uses.map((use) => Math.sign(Math.min(this.#analysis.ranges.at(use).least, 0)));
    const isSumOfPositives = operation.name === '+' && x === 0 && y === 0;
    const shrunk = Math.min(a.trusted - b.reach, b.trusted - a.reach, trusted);
    return { trusted: isSumOfPositives ? trusted : shrunk, reach: a.reach + b.reach };
  }
}
