import { readdirSync, readFileSync } from 'node:fs';
import { inBenchmarks } from '../paths.ts';
import { chart } from './chart.ts';
import { fillIn, rowSections, runSections, targetTable } from './markdown.ts';
import type { Run } from './results.ts';

/** The committed runs, in the order of their file names. No row may be in two of them. */
function publishedRuns(): Run[] {
  const runs = readdirSync(inBenchmarks('results'))
    .filter((name) => name.endsWith('.json'))
    .sort()
    .map((name): Run => JSON.parse(readFileSync(inBenchmarks(`results/${name}`), 'utf8')));
  const ids = runs.flatMap(({ rows }) => rows.map(({ id }) => id));
  const repeated = ids.find((id, at) => ids.indexOf(id) !== at);
  if (repeated) throw new Error(`The row ${repeated} is in two of the results`);
  return runs;
}

/** What the performance page and its chart should hold, by path. */
export function documents(): Map<string, string> {
  const runs = publishedRuns();
  const path = inBenchmarks('../docs/performance.md');
  let page = readFileSync(path, 'utf8');
  page = fillIn(page, 'targets', targetTable(runs));
  page = fillIn(page, 'rows', rowSections(runs));
  page = fillIn(page, 'runs', runSections(runs));
  return new Map([
    [path, page],
    [inBenchmarks('../docs/performance.svg'), chart(runs)],
  ]);
}
