import assert from 'node:assert/strict';
import { fuzz, mutateJson, mutateText } from '@warpline/testkit/fuzz';
import { DIMENSIONS } from '../src/search/corpus.ts';
import { MOST_RESULTS, parseQuery, Refusal } from '../src/search/query.ts';

const QUERY = { vector: Array.from({ length: DIMENSIONS }, (_, index) => index - 3), k: 5 };

fuzz('any request is a query that the kernels can take, or is refused', {
  cases: 300,
  make: (dice) =>
    dice.oneIn(2)
      ? JSON.stringify(mutateJson(dice, QUERY))
      : mutateText(dice, [JSON.stringify(QUERY)]),
  check(body) {
    try {
      const { vector, k } = parseQuery(body);
      assert.ok(Number.isInteger(k) && k >= 1 && k <= MOST_RESULTS, 'k is out of range');
      assert.equal(Float32Array.from(vector).filter(Number.isFinite).length, DIMENSIONS);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  },
});
