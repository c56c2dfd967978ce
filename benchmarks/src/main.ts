// Measures Warpline beside its peers. docs/performance.md has the method.
import { appendFileSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Lab } from './harness/lab.ts';
import { measureRow, prepareRow } from './harness/measure.ts';
import { describePlatform } from './harness/platform.ts';
import { type Options, parseOptions, USAGE } from './options.ts';
import { chart } from './report/chart.ts';
import { report, targetTable } from './report/markdown.ts';
import { labelOf, type RowResult, type Run, seriesOf } from './report/results.ts';
import { allRows } from './rows/index.ts';

/** Each file is replaced whole, so a run that is cut off leaves all the rows that it finished. */
function save(folder: string, run: Run): void {
  const files = {
    'results.json': `${JSON.stringify(run)}\n`,
    'report.md': report(run),
    'chart.svg': chart([run]),
  };
  for (const [name, content] of Object.entries(files)) {
    writeFileSync(join(folder, `${name}.part`), content);
    renameSync(join(folder, `${name}.part`), join(folder, name));
  }
}

async function benchmark({ rows, out, patienceSeconds, command }: Options): Promise<void> {
  const stamped = (line: string): string => `${(performance.now() / 1000).toFixed(1)} s ${line}\n`;
  const log = (line: string): void => appendFileSync(join(out, 'log.txt'), stamped(line));
  const announce = (line: string): void => {
    log(line);
    process.stderr.write(stamped(line));
  };
  mkdirSync(out, { recursive: true });
  writeFileSync(join(out, 'log.txt'), '');

  await using lab = new Lab({ patienceSeconds, log });
  announce('Preparing: compiling, tuning and making data');
  const prepared = await Promise.all(rows.map((row) => prepareRow(lab, row)));
  const results: RowResult[] = [];
  const date = new Date().toISOString().slice(0, 10);
  const run = { date, command, platform: await describePlatform(lab), rows: results };
  const announced = new Set<string>();
  const announceOnce = (line: string): void => {
    if (!announced.has(line)) announce(line);
    announced.add(line);
  };
  for (const each of prepared) {
    announceOnce(each.row.title);
    const result = await measureRow(each);
    for (const outcome of result.outcomes) {
      if (!('failure' in outcome)) continue;
      announceOnce(`  ${seriesOf(result)}, ${labelOf(outcome)}: ${outcome.failure}`);
    }
    results.push(result);
    save(out, run);
  }
  announce(`The samples, the report and the chart are in ${out}`);
  console.log(targetTable([run]));
  if (!results.some(({ outcomes }) => outcomes.some((each) => 'samples' in each))) {
    process.exitCode = 1;
  }
}

try {
  const options = parseOptions(process.argv.slice(2), allRows);
  if (options) await benchmark(options);
  else console.log(`${USAGE}\n\nRows: ${[...new Set(allRows({}).map(seriesOf))].join(', ')}`);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
