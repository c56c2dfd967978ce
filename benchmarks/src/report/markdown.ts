import { formatBeside, formatFigure, markdownTable, wrap } from './format.ts';
import {
  BACKEND_LABELS,
  BACKENDS,
  type BackendName,
  labelOf,
  type Outcome,
  type RowResult,
  type Run,
  seriesOf,
} from './results.ts';
import { summarize } from './statistics.ts';
import { judgeSeries, meanSpeedUp } from './verdict.ts';

type Series = readonly [RowResult, ...RowResult[]];

function seriesIn(runs: readonly Run[]): Series[] {
  const rows = runs.flatMap((run) => run.rows);
  return [...new Set(rows.map(seriesOf))].map(
    (name) => rows.filter((row) => seriesOf(row) === name) as unknown as Series,
  );
}

function suffixOf({ target, unit }: RowResult): string {
  if (target.against !== undefined) return '×';
  return unit === '%' ? unit : ` ${unit}`;
}

function describeTarget(row: RowResult): string {
  const { relation, bounds, against } = row.target;
  const bound = (backend: BackendName): string => `${relation} ${bounds[backend]}${suffixOf(row)}`;
  const quantity = row.unit.endsWith('/s') ? 'speed' : 'time';
  const first = against ? `${bound('napi')} the ${quantity} of ${against}` : bound('napi');
  return bounds.ffi === bounds.napi ? first : `${first}; FFI ${bound('ffi')}`;
}

function describeVerdict(series: Series, backend: BackendName): string {
  const { status, figure, row } = judgeSeries(series, backend);
  if (figure === undefined) return 'not measured';
  const word = { met: 'met', missed: '**missed**', open: 'open: a peer failed' }[status];
  const worst = row.step === undefined ? '' : ` at worst (${row.step})`;
  return `${formatBeside(figure, row.target.bounds[backend])}${suffixOf(row)}${worst}, ${word}`;
}

const LEAST_ARRAY_SPEED_UP = 4;

/** The one target that spans several series. */
function arrayMeanLines(runs: readonly Run[]): string[][] {
  const rows = runs.flatMap((run) => run.rows).filter(({ id }) => id.startsWith('arrays'));
  if (rows.length === 0) return [];
  const verdicts = BACKENDS.map((backend) => {
    const figure = meanSpeedUp(rows, backend, 'CuPy');
    if (figure === undefined) return 'not measured';
    const word = figure >= LEAST_ARRAY_SPEED_UP ? 'met' : '**missed**';
    return `${formatBeside(figure, LEAST_ARRAY_SPEED_UP)}×, ${word}`;
  });
  const target = `≥ ${LEAST_ARRAY_SPEED_UP}× the speed of CuPy`;
  return [[`Array code: geometric mean of ${rows.length} rows`, target, ...verdicts]];
}

/** Each target, and how each backend stands against it. */
export function targetTable(runs: readonly Run[]): string {
  return markdownTable([
    ['Work', 'Target', ...BACKENDS.map((backend) => BACKEND_LABELS[backend])],
    ...arrayMeanLines(runs),
    ...seriesIn(runs).map((series) => [
      series[0].title,
      describeTarget(series[0]),
      ...BACKENDS.map((backend) => describeVerdict(series, backend)),
    ]),
  ]);
}

function describeOutcome(outcome: Outcome | undefined): [median: string, quartiles: string] {
  if (!outcome || 'failure' in outcome) return ['not measured', ''];
  const { median, lowerQuartile, upperQuartile } = summarize(outcome.samples);
  const spread = `${formatFigure(lowerQuartile)} to ${formatFigure(upperQuartile)}`;
  return [formatFigure(median), outcome.samples.length > 1 ? spread : ''];
}

function timesTable(series: Series): string {
  const [{ unit, outcomes, step }] = series;
  if (step === undefined) {
    return markdownTable([
      ['Caller', unit, 'Quartiles'],
      ...outcomes.map((outcome) => [labelOf(outcome), ...describeOutcome(outcome)]),
    ]);
  }
  const cell = (outcome: Outcome): string => {
    const [median, quartiles] = describeOutcome(outcome);
    return quartiles ? `${median} (${quartiles})` : median;
  };
  return markdownTable([
    [unit, ...outcomes.map(labelOf)],
    ...series.map((row) => [row.step ?? '', ...row.outcomes.map(cell)]),
  ]);
}

function section(series: Series): string {
  const [first] = series;
  const outcomes = series.flatMap((row) => row.outcomes);
  const rounds = Math.max(...outcomes.map((each) => ('samples' in each ? each.samples.length : 0)));
  const failures = new Set(
    outcomes.flatMap((each) => ('failure' in each ? [`- ${labelOf(each)}: ${each.failure}`] : [])),
  );
  const tally = `Row \`${seriesOf(first)}\`, ${rounds} round${rounds === 1 ? '' : 's'}.`;
  // The figure of a plain limit is in the table of targets already.
  const hasTimes = first.target.against !== undefined;
  return [
    `### ${first.title}`,
    wrap(`${first.method} ${tally}`),
    ...(hasTimes ? [timesTable(series)] : []),
    ...(failures.size > 0 ? [[...failures].join('\n')] : []),
  ].join('\n\n');
}

/** Each row's method, medians and quartiles, and what could not be measured. */
export function rowSections(runs: readonly Run[]): string {
  return seriesIn(runs).map(section).join('\n\n');
}

/** Where and how each run was made. */
export function runSections(runs: readonly Run[]): string {
  return runs
    .map(({ date, command, platform }) =>
      [
        wrap(`\`${command}\`, on ${date}:`),
        markdownTable([['Part', 'Version'], ...Object.entries(platform)]),
      ].join('\n\n'),
    )
    .join('\n\n');
}

export function report(run: Run): string {
  const runs = [run];
  const parts = ['# Benchmark', targetTable(runs), '## Rows', rowSections(runs)];
  return `${[...parts, '## Machine', runSections(runs)].join('\n\n')}\n`;
}

/** Replaces what stands between `<!-- name -->` and `<!-- /name -->`. */
export function fillIn(page: string, name: string, content: string): string {
  const [open, close] = [`<!-- ${name} -->`, `<!-- /${name} -->`];
  const [start, end] = [page.indexOf(open), page.indexOf(close)];
  if (start < 0 || end < start) throw new Error(`The page has no ${open} followed by ${close}`);
  return `${page.slice(0, start)}${open}\n\n${content}\n\n${page.slice(end)}`;
}
