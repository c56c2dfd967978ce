import { basename, join } from 'node:path';
import { translate } from '@warpline/occa';
import type { Lab } from '../harness/lab.ts';
import { runProgram } from '../harness/program.ts';
import type { Row, Trial } from '../harness/row.ts';
import { assertHoldsKernels, inLibocca } from '../libocca.ts';
import { onBothBackends, type Settings, same } from './contenders.ts';

function besideHandWritten(
  row: Pick<Row, 'id' | 'title' | 'method'>,
  language: string,
  bound: number,
  count: number,
  rounds = 24,
): Row {
  return {
    ...row,
    unit: 'µs',
    target: { relation: '≤', bounds: same(bound), against: language },
    rounds,
    warmUps: 1,
    contenders: [
      ...onBothBackends('okl', row.id, { count }),
      ...onBothBackends('okl', `${row.id} by hand`, { count }, language),
    ],
  };
}

function serialLaunch(): Row {
  const settings: Settings = async (lab) => ({ count: 50_000, cache: join(lab.folder, 'occa') });
  return {
    id: 'libocca-launch',
    title: 'OKL Serial launch, 4 arguments',
    unit: 'ns',
    target: { relation: '≤', bounds: same(0.5), against: 'libocca' },
    method: 'A round is 50,000 runs of saxpy on four elements. libocca is called from C.',
    rounds: 32,
    warmUps: 4,
    contenders: [
      ...onBothBackends('okl-host', 'libocca-launch', settings),
      ...onBothBackends('okl-host', 'libocca-launch from C', settings, 'libocca'),
    ],
  };
}

function translation(given: string | undefined): Row {
  const file = (): string => {
    if (given === undefined) throw new Error('No file was given with --okl');
    return given;
  };
  async function occaTranslate(lab: Lab): Promise<Trial> {
    const { kernels } = translate({ file: file(), mode: 'CUDA' });
    const command = {
      program: inLibocca('bin/occa'),
      args: ['translate', '--mode', 'CUDA', file()],
      env: { LD_LIBRARY_PATH: inLibocca('lib'), OCCA_CACHE_DIR: join(lab.folder, 'occa') },
    };
    return {
      measure: async () => (await runProgram(command)).seconds,
      verify: async () => assertHoldsKernels((await runProgram(command)).text, kernels),
    };
  }
  return {
    id: 'libocca-translate',
    title: 'Translating a large OKL file',
    unit: 'ms',
    target: { relation: '≤', bounds: same(0.05), against: 'occa translate' },
    method:
      `${given ? `\`${basename(given)}\`` : 'The file'} is translated to CUDA: 10 times a round by ` +
      "`translate` in a running process, and once by libocca's command. Both results must hold every kernel.",
    rounds: 9,
    warmUps: 1,
    contenders: [
      ...onBothBackends('okl-host', 'libocca-translate', async () => ({ file: file(), count: 10 })),
      { name: 'occa translate', prepare: occaTranslate },
    ],
  };
}

export function oklRows(oklFile: string | undefined): Row[] {
  return [
    besideHandWritten(
      {
        id: 'okl-stencil',
        title: 'OKL stencil in CUDA mode',
        method: 'A round is 20 sweeps of a five-point stencil over 8192² f32 values.',
      },
      'CUDA',
      1.03,
      20,
    ),
    besideHandWritten(
      {
        id: 'okl-reduction',
        title: 'OKL reduction in CUDA mode',
        method: 'A round sums those values 50 times, 2,048 to a block, through shared memory.',
      },
      'CUDA',
      1.03,
      50,
    ),
    besideHandWritten(
      {
        id: 'okl-openmp',
        title: 'OKL stencil in OpenMP mode',
        method:
          'A round is the fastest of 16 sweeps of the same stencil over 8192 × 1024 values, on all cores. Both have the same compiler and flags.',
      },
      'C++',
      1.05,
      16,
      56,
    ),
    serialLaunch(),
    translation(oklFile),
  ];
}
