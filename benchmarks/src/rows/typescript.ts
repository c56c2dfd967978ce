import type { Row } from '../harness/row.ts';
import type { ProblemName, Sizes } from '../problems.ts';
import { onBothBackends, same } from './contenders.ts';

const MODULE = 'typescript-kernels';
const TWIN = 'CUDA C++';
const SIZES = { rows: 8192, columns: 8192, blocks: 2048, bodies: 65_536 } satisfies Sizes;

/** Each with as many launches as take a few milliseconds. */
const STEPS: readonly (readonly [name: ProblemName, step: string, count: number])[] = [
  ['saxpy', 'saxpy', 20],
  ['transpose', 'transpose', 20],
  ['reduction', 'reduction', 50],
  ['histogram', 'histogram', 50],
  ['stencil', 'stencil', 20],
  ['nbody', 'n-body', 2],
];

function besideTwins(trial: 'unchecked' | 'checked', bound: number, method: string): Row[] {
  return STEPS.map(([name, step, count]) => {
    const settings = { name, sizes: SIZES, count };
    return {
      id: `typescript-${trial}/${name}`,
      title: `TypeScript kernels, ${trial}`,
      step,
      unit: 'µs',
      target: { relation: '≤', bounds: same(bound), against: TWIN },
      method,
      rounds: 16,
      warmUps: 1,
      contenders: [
        ...onBothBackends(MODULE, trial, settings),
        ...onBothBackends(MODULE, 'twin', settings, TWIN),
      ],
    };
  });
}

export const typescriptRows: readonly Row[] = [
  ...besideTwins(
    'unchecked',
    1.05,
    '[Six kernels](../benchmarks/src/typescript-kernels.ts) with `checked: false`, beside ' +
      '[the same algorithms by hand](../benchmarks/kernels/twins.cu), with the same grids and blocks. ' +
      'Saxpy, the tiled transpose, the block reduction and the five-point stencil take 8192² f32 ' +
      'values, the histogram as many bytes, and n-body 65,536 bodies. A round is 2 to 50 launches.',
  ),
  ...besideTwins('checked', 1.25, 'The same with indices checked, as they are by default.'),
  {
    id: 'typescript-launch',
    title: 'Launch of a TypeScript kernel',
    unit: 'µs',
    target: { relation: '≤', bounds: same(1.05), against: 'a CUDA C++ kernel' },
    method:
      'A round is 500 launches of saxpy on 256 elements, back to back, and one wait. Warpline ' +
      'launches both kernels, and the one in TypeScript checks its indices.',
    rounds: 120,
    warmUps: 40,
    contenders: [
      ...onBothBackends(MODULE, 'launch', { count: 500 }),
      ...onBothBackends(MODULE, 'launch of a twin', { count: 500 }, 'a CUDA C++ kernel'),
    ],
  },
];
