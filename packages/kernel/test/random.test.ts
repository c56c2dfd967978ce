// Random kernels against plain JavaScript, with no GPU. WARPLINE_TEST_CASES is their number in each
// test. Kernel i has the seed WARPLINE_TEST_SEED + i, and depends on nothing else.
import { compile } from '@warpline/cuda';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { describe, expect, test } from 'vitest';
import { emulator } from './random/emulated.ts';
import { generateProgram } from './random/generate.ts';
import type { Outcome, Program } from './random/program.ts';
import {
  comparePrograms,
  define,
  describeFindings,
  type Runner,
  randomPrograms,
  seedsFromEnvironment,
  simulator,
} from './random/run.ts';

const options = { timeout: 3_600_000 };
const long = { ...options, tags: 'long' };

async function checkRandomKernels(runner: Runner, usualCases: number): Promise<void> {
  const seeds = seedsFromEnvironment(usualCases);
  const report = await comparePrograms([runner], randomPrograms(seeds));
  expect(describeFindings(report)).toEqual([]);
  expect(report.counts.runs[runner.name]).toBeGreaterThanOrEqual(
    seeds.cases - report.counts.failing,
  );
}

/** The first seeds whose programs have what a planted fault needs. */
function programsWith(pattern: RegExp, count: number): Program[] {
  const programs: Program[] = [];
  for (let seed = 1; programs.length < count; seed++) {
    const program = generateProgram(seed);
    if (pattern.test(program.text)) programs.push(program);
  }
  return programs;
}

const withoutLoops = ({ source }: RegExp) => new RegExp(`^(?![^]*\\b(for|while) \\()[^]*${source}`);

async function problemsOf(runner: Runner, programs: readonly Program[]): Promise<string> {
  const { findings } = await comparePrograms([runner], programs);
  return findings.map(({ problem }) => problem).join('\n');
}

describe('Random kernels', () => {
  test('equal JavaScript in simulate, a few', options, () => checkRandomKernels(simulator, 10));
  test('equal JavaScript in simulate', long, () => checkRandomKernels(simulator, 150));

  describeWith('as C++ on the CPU', [needs.compiler], () => {
    test('equal JavaScript, a few', options, () => checkRandomKernels(emulator(true), 8));
    test('equal JavaScript, checked', long, () => checkRandomKernels(emulator(true), 100));
    test('equal JavaScript, unchecked', long, () => checkRandomKernels(emulator(false), 50));
  });

  describeWith('with NVRTC', [needs.nvrtc], () => {
    test('compile', long, async () => {
      for (const program of randomPrograms(seedsFromEnvironment(24))) {
        const { source } = define(program, program.seed % 2 === 0);
        const { bytes } = await compile(source, { arch: 'sm_90', name: `seed${program.seed}.cu` });
        expect(bytes.length).toBeGreaterThan(0);
      }
    });
  });
});

describe('The comparison finds', () => {
  const changeDoubles = (change: (data: Float64Array) => void) => (outcome: Outcome) => {
    const results = Object.entries(outcome.buffers ?? {}).filter(([name]) =>
      name.startsWith('out'),
    );
    for (const [, data] of results) if (data instanceof Float64Array) change(data);
    return outcome;
  };
  const dropSigns = (data: Float64Array) => data.set(data.map((each) => each + 0));
  const flipLastBits = (data: Float64Array) => {
    const bits = new BigUint64Array(data.buffer);
    bits.set(bits.map((each, at) => (data[at] === 1 ? each ^ 1n : each)));
  };
  const nextIndex = ({ buffers, failure }: Outcome) => ({
    buffers,
    failure: failure && { index: failure.index + 0.125, length: failure.length },
  });

  test.each([
    ['a zero without its sign', changeDoubles(dropSigns), /\(-0\)/, /is 0, not \(-0\)/],
    ['a wrong last bit', changeDoubles(flipLastBits), /./, /is 1.0000000000000002, not 1/],
    [
      'a failure that is not reported',
      ({ buffers }) => ({ buffers }),
      /id % 7 === 3/,
      /reports nothing/,
    ],
    [
      'a failure with another index',
      nextIndex,
      /id % 7 === 3/,
      /reports the index .*, not the index/,
    ],
  ])('%s', { tags: 'long' }, async (_, change, pattern, problem) => {
    const prepare = async (programs) =>
      (await simulator.prepare(programs)).map((run) => () => change(run() as Outcome));
    expect(await problemsOf({ ...simulator, prepare }, programsWith(pattern, 6))).toMatch(problem);
  });

  describeWith('in the C++', [needs.compiler], () => {
    test.each([
      ['32 bits in place of 64', /long long const i/g, 'int const i', /4294967/, /Element/],
      [
        'an overflow',
        /\(long long\)(i\d+) ([*+]) \(long long\)/g,
        '$1 $2 ',
        /2147483/,
        /undefined/,
      ],
      ['f32 in place of f64', /double const f/g, 'float const f', /\.5/, /Element/],
      [
        'a sine in f32',
        /return sin\(x\)/,
        'return sinf(x)',
        /2\.2\d+e-16 \* Math.abs\(Math.sin\(/,
        /Element/,
      ],
      ['a missing barrier', /__syncthreads\(\);/g, '', /- local\]/, /Element/],
    ])('%s', { tags: 'long' }, async (_, right, wrong, pattern, problem) => {
      const changesTypes = right.source.includes('long') || right.source.includes('double');
      const runner = emulator(true, (source) =>
        // A wrong counter could keep a loop from ending.
        changesTypes && source.includes('for (;;)') ? source : source.replace(right, wrong),
      );
      const programs = programsWith(changesTypes ? withoutLoops(pattern) : pattern, 5);
      expect(await problemsOf(runner, programs)).toMatch(problem);
    });
  });
});
