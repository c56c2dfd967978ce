// Runs the source of a program.
import assert from 'node:assert/strict';
import { type Arrays, type NDArray, WarplineError } from '@warpline/array';
import { randomValues } from './data.ts';
import type { Observation } from './numpy.ts';
import { operandsOf, type Step, type Variable } from './program.ts';

const AsyncFunction = (async () => {}).constructor as FunctionConstructor;
const NOT_REFUSED = 'A call that must be refused was accepted';

function checkRefusal(error: unknown): true {
  if (error instanceof WarplineError && error.code === 'INVALID_ARGUMENT') return true;
  throw error;
}

/** JSON has no bigints, so the reference gives integers beyond 2⁵³ as text. */
function asJson(_key: string, value: unknown): unknown {
  if (typeof value !== 'bigint') return value;
  return Number.isSafeInteger(Number(value)) ? Number(value) : `${value}`;
}

/** The names that a source may use, beside `np` and `given`. */
const NAMES = {
  randomValues,
  throws: (call: () => unknown) => assert.throws(call, checkRefusal, NOT_REFUSED),
  rejects: (call: () => Promise<unknown>) => assert.rejects(call, checkRefusal, NOT_REFUSED),
  gives: (ours: unknown, expected: unknown) =>
    assert.deepEqual(JSON.parse(JSON.stringify(ours, asJson)), expected),
  listOf: (length: number, arrays: unknown[]) => {
    assert.equal(arrays.length, length, 'The number of arrays differs');
    return arrays;
  },
};

function typeOf(array: NDArray): Observation | undefined {
  try {
    return { dtype: array.dtype, shape: array.shape };
  } catch (error) {
    // It was disposed before its shape was known.
    if (array.disposed) return undefined;
    throw error;
  }
}

/** The types of all results, with the values of those that are `observed`. It leaves no array behind. */
export async function execute(
  np: Arrays,
  source: string,
  steps: readonly Step[],
  observed: readonly Variable[],
): Promise<Map<string, Observation>> {
  const given = Object.fromEntries(operandsOf(steps).map(({ name, values }) => [name, values]));
  const run = new AsyncFunction('np', 'given', ...Object.keys(NAMES), source);
  const ours = new Map<string, Observation>();
  await np.scope(async () => {
    const arrays: Record<string, NDArray> = await run(np, given, ...Object.values(NAMES));
    for (const [name, array] of Object.entries(arrays)) {
      const values = observed.some((each) => each.name === name) ? await array.read() : undefined;
      const type = typeOf(array);
      if (type) ours.set(name, { ...type, values });
    }
  });
  return ours;
}
