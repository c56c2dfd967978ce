import type { expressions, Operands } from '../expressions.ts';
import type { Row } from '../harness/row.ts';
import { inPython, onBothBackends, same } from './contenders.ts';

const SIZE = 8192;
const COUNT = 50;
/** The largest relative error of an f32 result. */
const LIMIT = 2e-5;

/** Positive, since a sum whose terms cancel has no bound on its relative error. */
const MATRIX: Operands = { size: SIZE, shape: [SIZE, SIZE], ranges: { x: [0, 1] }, constants: {} };
const VECTOR: Operands = { ...MATRIX, shape: [SIZE * SIZE] };
const CALL_OPTIONS: Operands = {
  ...VECTOR,
  ranges: { spot: [50, 150], strike: [50, 150], years: [0.25, 2] },
  constants: { rate: 0.02, volatility: 0.3 },
};

function fused(
  name: keyof typeof expressions,
  title: string,
  operands: Operands,
  work: string,
): Row {
  const settings = { ...operands, count: COUNT, limit: LIMIT };
  return {
    id: `fused-${name}`,
    title,
    unit: 'µs',
    target: { relation: '≤', bounds: same(1.1), against: 'torch.compile' },
    // Outside a graph, a call of torch.compile costs the host nearly as long as a sum takes the GPU.
    method:
      `${work} A round is ${COUNT} replays of a CUDA graph of one call: of a plan from ` +
      '`cudnn.plan`, or of `torch.compile` in its default mode with fixed shapes.',
    rounds: 12,
    warmUps: 2,
    contenders: [
      ...onBothBackends('fused', name, settings),
      inPython('torch.compile', name, settings),
    ],
  };
}

export const fusedRows: readonly Row[] = [
  fused(
    'chain',
    'Black-Scholes f32, 2²⁶ prices',
    CALL_OPTIONS,
    'The price of a call, with `erf`, from arrays of spot, strike and years, by the same operations on both sides.',
  ),
  fused('sum', 'Sum f32, 2²⁶ elements', VECTOR, 'The sum of all elements.'),
  fused(
    'sum-0',
    'Sum over axis 0, f32 8192²',
    MATRIX,
    'The sum of each column of a row-major matrix.',
  ),
  fused(
    'sum-1',
    'Sum over axis 1, f32 8192²',
    MATRIX,
    'The sum of each row of a row-major matrix.',
  ),
  fused(
    'softmax',
    'Softmax of rows, f32 8192²',
    { ...MATRIX, ranges: { x: [-4, 4] } },
    'Warpline has `ops.softmax`, and the peer writes it from max, exp and sum.',
  ),
  fused(
    'transposed',
    'x + transpose(x), f32 8192²',
    MATRIX,
    'One matrix is read along both its axes.',
  ),
];
