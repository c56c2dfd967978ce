import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { chart } from '../dist/report/chart.js';
import { documents } from '../dist/report/documents.js';
import { formatBeside, formatFigure } from '../dist/report/format.js';
import { fillIn, report, targetTable } from '../dist/report/markdown.js';
import type { Outcome, RowResult, Run, Target } from '../dist/report/results.js';
import { quantile, summarize } from '../dist/report/statistics.js';
import { judge, judgeSeries, meanSpeedUp } from '../dist/report/verdict.js';

const AT_MOST: Target = { relation: '≤', bounds: { napi: 1.05, ffi: 1.15 }, against: 'C++' };
const AT_LEAST: Target = { relation: '≥', bounds: { napi: 5, ffi: 3 }, against: 'CuPy' };

const ours = (napi: number, ffi = napi): Outcome[] => [
  { name: 'Warpline', backend: 'napi', samples: [napi] },
  { name: 'Warpline', backend: 'ffi', samples: [ffi] },
];

function row(target: Target, outcomes: Outcome[], rest: Partial<RowResult> = {}): RowResult {
  return { id: 'launch', title: 'Launch', unit: 'µs', method: 'How.', target, outcomes, ...rest };
}

const runOf = (...rows: RowResult[]): Run => ({
  date: '2030-01-02',
  command: 'npm run bench',
  platform: { GPU: 'Card <1>' },
  rows,
});

describe('Statistics', () => {
  test('quartiles are interpolated, and samples are sorted as numbers', () => {
    const samples = [100, 9, 20, 3];
    expect(summarize(samples)).toEqual({ lowerQuartile: 7.5, median: 14.5, upperQuartile: 40 });
    expect(samples).toEqual([100, 9, 20, 3]);
    expect(summarize([5, 1e9, 4, 6, 3])).toEqual({ lowerQuartile: 4, median: 5, upperQuartile: 6 });
    expect(summarize([7])).toEqual({ lowerQuartile: 7, median: 7, upperQuartile: 7 });
    expect(() => quantile([], 0.5)).toThrow('no samples');
  });

  test('figures have three digits, and more where a bound is close', () => {
    expect([0, 0.0332, 1.5, 99.96, 12345.6].map(formatFigure)).toEqual([
      ...['0', '0.0332', '1.50', '100', '12,346'],
    ]);
    expect([1.0504, 1.0496, 1.05, 1.2].map((value) => formatBeside(value, 1.05))).toEqual([
      ...['1.0504', '1.0496', '1.05', '1.20'],
    ]);
  });
});

describe('A verdict', () => {
  test("uses each backend's own bound, and the peer in its own process", () => {
    const result = row(AT_MOST, [
      ...ours(11, 22),
      { name: 'C++', backend: 'napi', samples: [10] },
      { name: 'C++', backend: 'ffi', samples: [20] },
      { name: 'CuPy', samples: [1] },
    ]);
    expect(judge(result, 'napi')).toEqual({ status: 'missed', figure: 1.1 });
    expect(judge(result, 'ffi')).toEqual({ status: 'met', figure: 1.1 });
  });

  test("is against the peer's best variant, for a time and for a rate", () => {
    const variants = (name: string): Outcome[] =>
      [4, 2, 8].map((median) => ({ name, variant: `${median}`, samples: [median] }));
    expect(judge(row(AT_MOST, [...ours(3), ...variants('C++')]), 'napi').figure).toBe(1.5);
    const rate = row(AT_LEAST, [...ours(24), ...variants('CuPy')]);
    expect(judge(rate, 'napi')).toEqual({ status: 'missed', figure: 3 });
    expect(judge(rate, 'ffi')).toEqual({ status: 'met', figure: 3 });
  });

  test('pairs the rounds, so that a drift of the whole host cancels', () => {
    const result = row(AT_MOST, [
      { name: 'Warpline', backend: 'napi', samples: [10, 20, 10, 20, 20] },
      { name: 'C++', samples: [10, 20, 10, 20, 10] },
    ]);
    expect(judge(result, 'napi')).toEqual({ status: 'met', figure: 1 });
  });

  test('is never met while Warpline or a rival is unmeasured', () => {
    const [broken, sound] = [
      { name: 'C++', failure: 'No compiler' },
      { name: 'C++', samples: [10] },
    ];
    expect(judge(row(AT_MOST, [...ours(1), broken]), 'napi')).toEqual({ status: 'open' });
    expect(judge(row(AT_MOST, [sound]), 'napi')).toEqual({ status: 'open' });
    expect(judge(row(AT_MOST, [...ours(1), broken, sound]), 'napi').status).toBe('open');
    expect(judge(row(AT_MOST, [...ours(20), broken, sound]), 'napi').status).toBe('missed');
  });

  test('on a plain limit tells < from ≤', () => {
    const bounds = { napi: 10, ffi: 10 };
    expect(judge(row({ relation: '<', bounds }, ours(10)), 'ffi').status).toBe('missed');
    expect(judge(row({ relation: '≤', bounds }, ours(10)), 'ffi').status).toBe('met');
  });

  test('on a series is that of its worst step', () => {
    const steps = (target: Target, ...medians: number[]): RowResult[] =>
      medians.map((median) =>
        row(target, [...ours(median), { name: target.against as string, samples: [1] }]),
      );
    expect(judgeSeries(steps(AT_MOST, 0.5, 1, 0.7), 'napi')).toMatchObject({ figure: 1 });
    expect(judgeSeries(steps(AT_LEAST, 9, 6, 7), 'napi')).toMatchObject({ figure: 6 });
    const withGap = [...steps(AT_MOST, 0.5), row(AT_MOST, ours(1))];
    expect(judgeSeries(withGap, 'napi').status).toBe('open');
    expect(judgeSeries([...withGap, ...steps(AT_MOST, 2)], 'napi').status).toBe('missed');
  });
});

describe('The report', () => {
  const launch = row(AT_MOST, [
    { name: 'Warpline', backend: 'napi', samples: [4, 4, 4] },
    { name: 'Warpline', backend: 'ffi', samples: [6, 6, 6] },
    { name: 'C++', samples: [5, 3, 9] },
    { name: 'CuPy', failure: 'No module named cupy' },
  ]);
  const size = (step: string, median: number): RowResult =>
    row(AT_LEAST, [...ours(median), { name: 'CuPy', samples: [2] }], {
      id: `sizes/${step}`,
      title: 'Sizes',
      step,
      unit: 'GB/s',
    });
  const run = runOf(launch, size('1 B', 8), size('2 B', 20));

  test('has a line for each target', () => {
    expect(targetTable([run]).replace(/ +/g, ' ').split('\n').slice(2)).toEqual([
      '| Launch | ≤ 1.05× the time of C++; FFI ≤ 1.15× | 0.800×, met | 1.20×, **missed** |',
      '| Sizes | ≥ 5× the speed of CuPy; FFI ≥ 3× | 4.00× at worst (1 B), **missed** | 4.00× at worst (1 B), met |',
    ]);
  });

  test('gives medians, spreads, failures and the machine', () => {
    const text = report(run).replace(/ +/g, ' ');
    expect(text).toContain('| C++ | 5.00 | 4.00 to 7.00 |');
    expect(text).toContain('- CuPy: No module named cupy');
    expect(text).toContain('| 2 B | 20.0 | 20.0 | 2.00 |');
    expect(text).toContain('| GPU | Card <1> |');
  });

  test('draws bars in proportion, and none for a failure', () => {
    const svg = chart([run]);
    const widths = [...svg.matchAll(/<rect width="([\d.]+)" height/g)].map(([, width]) => +width);
    expect(widths.map((width) => (4 * width) / widths[0])).toEqual(
      [4, 5, 6].map((median) => expect.closeTo(median, 2)),
    );
    expect(svg).toContain('Card &#60;1&#62;');
    expect(svg).not.toMatch(/CuPy|NaN/);
  });

  test('names only the GPUs of the rows that it draws', () => {
    const other = { ...runOf(size('3 B', 8)), platform: { GPU: 'Other' } };
    expect(chart([other, run])).toContain('on one Card &#60;1&#62;,');
  });

  test('fills only the marked part of a page', () => {
    const page = 'a\n<!-- x -->\nold\n<!-- /x -->\nb';
    expect(fillIn(page, 'x', 'new')).toBe('a\n<!-- x -->\n\nnew\n\n<!-- /x -->\nb');
    expect(() => fillIn(page, 'y', 'new')).toThrow('no <!-- y -->');
  });

  test('in the docs is that of the committed results', () => {
    for (const [path, content] of documents()) expect(readFileSync(path, 'utf8')).toBe(content);
  });
});

describe('The array rows', () => {
  const target: Target = { ...AT_MOST, against: 'the fastest peer' };
  const peers = (cupy: number): Outcome[] => [
    { name: 'CuPy', samples: [cupy] },
    { name: 'jax.jit', samples: [4] },
  ];

  test('are held to whichever peer is fastest', () => {
    expect(judge(row(target, [...ours(6), ...peers(12)]), 'napi')).toEqual({
      status: 'missed',
      figure: 1.5,
    });
    expect(judge(row(target, [...ours(1), ...peers(2)]), 'napi')).toEqual({
      status: 'met',
      figure: 0.5,
    });
  });

  test('have a geometric mean only where all were measured', () => {
    const rows = [2, 32].map((cupy) => row(target, [...ours(1), ...peers(cupy)]));
    expect(meanSpeedUp(rows, 'napi', 'CuPy')).toBeCloseTo(8);
    expect(meanSpeedUp([...rows, row(target, ours(1))], 'napi', 'CuPy')).toBeUndefined();
  });
});
