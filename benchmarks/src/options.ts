import { basename, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import type { Row } from './harness/row.ts';
import { seriesOf } from './report/results.ts';

export const USAGE = `Usage: npm run bench -- [row ...] [options]

With no row, all are measured. A name such as resnet also picks resnet-1 and resnet-64.

  --skip <row>      Leaves a row out; may be repeated
  --quick           A third of the rounds
  --okl <file>      The large OKL file that the row libocca-translate needs
  --out <folder>    Where the results go (out/benchmarks)
  --patience <s>    How long the peers may take to compile and tune (600)
  --help            This, and the names of the rows`;

/** What rows need from the user. */
export interface Inputs {
  readonly oklFile?: string | undefined;
}

export interface Options {
  readonly rows: readonly Row[];
  readonly out: string;
  readonly patienceSeconds: number;
  /** The arguments that bear on the figures, with no path of this machine. */
  readonly command: string;
}

function named(rows: readonly Row[], names: readonly string[]): Row[] {
  return names.flatMap((name) => {
    const found = rows.filter(({ id }) =>
      ['-', '/'].some((joint) => `${id}${joint}`.startsWith(`${name}${joint}`)),
    );
    if (found.length > 0) return found;
    throw new Error(
      `There is no row ${name}. The rows: ${[...new Set(rows.map(seriesOf))].join(', ')}`,
    );
  });
}

/** Gives nothing where help is asked for. */
export function parseOptions(
  args: readonly string[],
  allRows: (inputs: Inputs) => Row[],
): Options | undefined {
  const { values, positionals } = parseArgs({
    args: [...args],
    allowPositionals: true,
    options: {
      skip: { type: 'string', multiple: true, default: [] },
      quick: { type: 'boolean', default: false },
      okl: { type: 'string' },
      out: { type: 'string', default: 'out/benchmarks' },
      patience: { type: 'string', default: '600' },
      help: { type: 'boolean', default: false },
    },
  });
  if (values.help) return undefined;
  const patienceSeconds = Number(values.patience);
  if (!(patienceSeconds > 0 && patienceSeconds <= 86_400)) {
    throw new Error(`--patience takes seconds, at most 86400, and not ${values.patience}`);
  }
  const all = allRows({ oklFile: values.okl && resolve(values.okl) });
  const wanted = positionals.length > 0 ? named(all, positionals) : all;
  const skipped = named(all, values.skip);
  const rows = all
    .filter((row) => wanted.includes(row) && !skipped.includes(row))
    .map((row) => (values.quick ? { ...row, rounds: Math.ceil(row.rounds / 3) } : row));
  if (rows.length === 0) throw new Error('Every row is skipped');
  const words = [
    ...positionals,
    ...values.skip.map((name) => `--skip ${name}`),
    ...(values.quick ? ['--quick'] : []),
    ...(values.okl ? [`--okl ${basename(values.okl)}`] : []),
  ];
  const command = ['npm run bench', ...(words.length > 0 ? ['--', ...words] : [])].join(' ');
  return { rows, out: values.out, patienceSeconds, command };
}
