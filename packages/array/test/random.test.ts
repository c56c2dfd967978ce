// Random programs against NumPy 2, on the CPU. WARPLINE_TEST_CASES is their number. Program i has the
// seed WARPLINE_TEST_SEED + i and depends on nothing else, so one can be run again by itself.
import assert from 'node:assert/strict';
import { type Arrays, createArrays } from '@warpline/array';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { afterAll, beforeAll, test } from 'vitest';
import { assertAccurateTotals, assertSound } from './random/assertions.ts';
import { NOT_GENERATED, RECIPES } from './random/calls/index.ts';
import { PLANTED_FAULTS } from './random/planted-faults.ts';
import { runRandomPrograms } from './random/runner.ts';

const NAMES = Object.keys(RECIPES);
/** By default each function is the subject of one program. */
const CASES = Number(process.env.WARPLINE_TEST_CASES ?? NAMES.length);
const FIRST_SEED = Number(process.env.WARPLINE_TEST_SEED ?? 1);
const quietly = (): void => {};

describeWith('arrays against NumPy', [needs.compiler, needs.numpy], () => {
  let np: Arrays;
  beforeAll(async () => {
    np = await createArrays({ device: 'cpu' });
  });
  afterAll(() => np.dispose());

  test('each function is generated, or listed with a reason', () => {
    const functions = Object.entries(np).filter(([, member]) => typeof member === 'function');
    assert.deepEqual(
      functions.map(([name]) => name).sort(),
      [...NAMES, ...Object.keys(NOT_GENERATED)].sort(),
    );
  });

  test('shapes, types and refusals agree', async () => {
    const options = { cases: 10 * NAMES.length, firstSeed: FIRST_SEED, mostElements: 600 };
    const tally = await runRandomPrograms(np, { ...options, typesOnly: true, report: quietly });
    assertSound(tally);
    assert.ok(tally.refusals > tally.calls / 100, 'Few calls were refused');
  });

  test('an extra argument or an unknown option is refused', { tags: 'long' }, async () => {
    const ignored = new Set<string>();
    const probe =
      (name: string) =>
      (...args: unknown[]): unknown => {
        const result = np[name](...args);
        const last = args.at(-1);
        const wrong = [0, 1, 2, 3, 4].flatMap((gap) =>
          ['F', { order: 'F' }].map((extra) => [...args, ...Array(gap), extra]),
        );
        if (last?.constructor === Object && !('re' in last))
          wrong.push(args.with(-1, { ...last, order: 'F' }));
        for (const each of wrong) {
          try {
            np[name](...each);
            ignored.add(`${name}, argument ${each.length}: ${JSON.stringify(each.at(-1))}`);
          } catch (error) {
            assert.equal(error.code, 'INVALID_ARGUMENT', `${name}: ${error.stack}`);
          }
        }
        return result;
      };
    const probing = { ...np, ...Object.fromEntries(NAMES.map((name) => [name, probe(name)])) };
    const options = { cases: 2 * NAMES.length, firstSeed: 1, mostElements: 600, typesOnly: true };
    assertSound(await runRandomPrograms(probing, { ...options, report: quietly }));
    assert.deepEqual([...ignored], []);
  });

  test('a method refuses an extra argument, but a list may add its own', {
    tags: 'long',
  }, async () => {
    const x = np.ones([2, 2]);
    assert.throws(() => x.ravel('F'), /Argument 1 of ravel must be left out, but got "F"/);
    assert.throws(() => np.random.generator(1).normal([2], {}, 3), /Argument 3 of normal/);
    const sparse = await np.sparse.eye(2);
    assert.throws(() => sparse.toDense('F'), /Argument 1 of toDense/);
    await assert.rejects(
      np.synchronize({ signal: AbortSignal.abort() }),
      /Argument 1 of synchronize/,
    );
    assert.throws(() => np.jit(() => x, { static: 0 }), /Argument 2 of jit/);
    await assert.rejects(x.memory({ signal: AbortSignal.abort() }), /Argument 1 of memory/);
    assert.deepEqual(await [x, x].map(np.ravel).reduce(np.add).toArray(), [2, 2, 2, 2]);
  });

  test('values agree for every fortieth function', async () => {
    for (const subject of NAMES.filter((_, at) => at % 40 === FIRST_SEED % 40)) {
      const options = { subject, cases: 1, firstSeed: FIRST_SEED, mostElements: 600 };
      assertSound(await runRandomPrograms(np, { ...options, report: quietly }));
    }
  });

  test('values agree', { timeout: 300_000 + 3000 * CASES, tags: 'long' }, async () => {
    const options = { cases: CASES, firstSeed: FIRST_SEED, mostElements: 4e5, batch: 90 };
    const tally = await runRandomPrograms(np, options);
    assertSound(tally);
    if (CASES < NAMES.length) return;
    assert.deepEqual(
      NAMES.filter((name) => !tally.functions[name]),
      [],
      'These were never called',
    );
    assert.ok(tally.undetermined < tally.compared / 4, 'Many elements may have any value');
  });

  test.concurrent.each(PLANTED_FAULTS)(
    'finds $title',
    { tags: 'long' },
    async ({ subject, finding, plant }) => {
      const faulty = { ...np, [subject]: plant(np) };
      const options = { subject, cases: 4, mostElements: 600, report: quietly };
      for (let firstSeed = 1; firstSeed < 80; firstSeed += options.cases) {
        const { findings } = await runRandomPrograms(faulty, { ...options, firstSeed });
        if (findings.some((each) => finding.test(each))) return;
      }
      assert.fail('It was not found');
    },
  );

  test('sums and means of 2²⁶ f32 values are as accurate as NumPy’s', { tags: 'long' }, () =>
    assertAccurateTotals(np),
  );
});
