// The body of a contraction. Each thread adds up its own results, term after term.
import { type Expression, loadsIn, partsOf, type Reduction } from '../../grouping/expression.ts';
import { cType } from '../../scalars/types.ts';
import { linePitch, TILE_DEPTH, tileCounts, tileSize } from '../../schedule/contraction.ts';
import type { GpuSchedule, Staged } from '../../schedule/gpu.ts';
import {
  keptAxes,
  type LoopNest,
  type Pass,
  reducedAxes,
  rowLength,
} from '../../schedule/loop-nest.ts';
import {
  combined,
  type Indices,
  plainIndices,
  type Reference,
  type ScalarText,
} from '../scalar-text.ts';
import { Batch, lanesLeft, unrolled } from './batch.ts';

type Schedule = Extract<GpuSchedule, { kind: 'contraction' }>;

/** The batch in which a block fetches an operand's next terms, and what puts them in shared memory. */
function staging(
  text: ScalarText,
  nest: LoopNest,
  schedule: Schedule,
  staged: Staged,
): { issue: string[]; put: string[] } {
  const { leaf, side, axis, width } = staged;
  const { shape, keptRank } = nest;
  const size = tileSize(schedule, side);
  const threads = schedule.block[0] * schedule.block[1];
  const isAlongSide = axis === side;
  const inLine = (isAlongSide ? size : TILE_DEPTH) / width;
  const [inner, outer] = isAlongSide ? ['at', 'k'] : ['k', 'at'];
  const exists = [
    `i${side} < ${text.arguments.index(shape[side] as number)}`,
    `term < ${text.arguments.index(rowLength(nest))}`,
  ];
  const locate = [
    `const unsigned ${inner} = (thread + u * ${threads}) % ${inLine} * ${width};`,
    `const unsigned ${outer} = (thread + u * ${threads}) / ${inLine};`,
    `const Index i${side} = tile${side} * ${size} + at, term = start + k;`,
    text.unravel('term', reducedAxes(nest), shape.slice(keptRank)),
    `const int n = ${exists.join(' && ')} ? ${width > 1 ? lanesLeft(text, shape, staged) : 1} : 0;`,
  ];
  const batch = new Batch(text, staged, (size * TILE_DEPTH) / threads / width, locate.join('\n'));
  const element = `${text.nameOf(leaf)}Tile${isAlongSide ? '[k][at + l]' : '[k + l][at]'}`;
  return {
    issue: batch.issue(loadsIn([leaf])),
    put: batch.compute({
      values: [leaf],
      forEachLane: (reference) => [`${element} = ${reference(leaf)};`],
    }),
  };
}

export function contractionBody(text: ScalarText, nest: LoopNest, schedule: Schedule): string[] {
  const { shape } = nest;
  const { axis, down, width, unroll, block, staged, sumsInSteps } = schedule;
  const [{ reductions, elementValues, rowValues }] = nest.passes as [Pass];
  const isTiled = (each: number): boolean => each === axis || each === down;
  const order = [...keptAxes(nest).filter((each) => !isTiled(each)), down, axis];
  const counts = tileCounts(shape, order, schedule);
  const name: Indices = (each) => (isTiled(each) ? `tile${each}` : plainIndices(each));
  const [height, breadth] = [down, axis].map((each) => text.arguments.index(shape[each] as number));
  const length = text.arguments.index(rowLength(nest));

  /** A value that a thread holds for each of its results `[u][l]`. */
  const held = (part: Expression): string => `${text.nameOf(part)}Held`;
  const ofResult: Reference = (part) =>
    part.kind === 'constant' ? text.nameOf(part) : `${held(part)}[u][l]`;
  const declare = ({ dtype }: Expression, array: string): string =>
    `${cType(dtype)} ${array}[${unroll}][${width}];`;
  const forEachResult = (body: string[]): string[] =>
    unrolled('u', unroll, unrolled('l', width, body));
  const locate = [
    `const Index i${down} = (tile${down} * ${block[1]} + threadIdx.y) * ${unroll} + u;`,
    `const Index i${axis} = (tile${axis} * ${block[0]} + threadIdx.x) * ${width};`,
    `const int n = i${down} < ${height} && i${axis} < ${breadth} ? ${lanesLeft(text, shape, schedule)} : 0;`,
  ].join('\n');
  const [opening, closing] = [0, 1].map(
    () => new Batch(text, schedule, unroll, locate, ofResult),
  ) as [Batch, Batch];

  const used = new Set([...elementValues, ...reductions].flatMap(({ operands }) => operands));
  const invariants = nest.rowValues.filter((part) => used.has(part) && part.kind !== 'constant');
  const reference: Reference = (part) =>
    elementValues.includes(part) ? text.nameOf(part) : ofResult(part);
  const define = (part: Expression): string => {
    const side = staged.find(({ leaf }) => leaf === part)?.side;
    const at = side === axis ? `threadIdx.x * ${width} + l` : `threadIdx.y * ${unroll} + u`;
    const value =
      side === undefined
        ? text.computed(part, reference, plainIndices)
        : `${text.nameOf(part)}Tile[k][${at}]`;
    return `const ${cType(part.dtype)} ${text.nameOf(part)} = ${value};`;
  };
  const running = (part: Reduction): string =>
    sumsInSteps ? `${text.nameOf(part)}Step` : held(part);
  const begin = (arrayOf: (part: Reduction) => string): string[] =>
    reductions.flatMap((part) => [
      declare(part, arrayOf(part)),
      ...forEachResult([`${arrayOf(part)}[u][l] = ${text.identity(part)};`]),
    ]);
  const add = (part: Reduction, total: string, term: string): string =>
    `${total}[u][l] = ${combined(part, `${total}[u][l]`, term)};`;
  const stagings = staged.map((each) => staging(text, nest, schedule, each));

  return [
    ...staged.map(
      ({ leaf, side }) =>
        `alignas(16) __shared__ ${cType(leaf.dtype)} ${text.nameOf(leaf)}Tile[${TILE_DEPTH}][${linePitch(tileSize(schedule, side))}];`,
    ),
    `const unsigned thread = threadIdx.y * ${block[0]} + threadIdx.x;`,
    text.unravel('(Index)blockIdx.x', order, counts, name),
    ...invariants.map((part) => declare(part, held(part))),
    '{',
    ...opening.issue(loadsIn(partsOf(invariants))),
    ...opening.compute({
      values: partsOf(invariants),
      forEachLane: (computed) => invariants.map((part) => `${ofResult(part)} = ${computed(part)};`),
    }),
    '}',
    ...begin(held),
    '#pragma unroll 1',
    `for (Index start = blockIdx.y * ${TILE_DEPTH}; start < ${length}; start += gridDim.y * ${TILE_DEPTH}) {`,
    ...stagings.flatMap(({ issue }) => issue),
    '__syncthreads();',
    ...stagings.flatMap(({ put }) => put),
    '__syncthreads();',
    ...(sumsInSteps ? begin(running) : []),
    `const int depth = ${length} - start < ${TILE_DEPTH} ? (int)(${length} - start) : ${TILE_DEPTH};`,
    '#pragma unroll 4',
    'for (int k = 0; k < depth; ++k) {',
    ...forEachResult([
      ...elementValues.map(define),
      ...reductions.map((part) =>
        add(part, running(part), reference(part.operands[0] as Expression)),
      ),
    ]),
    '}',
    ...(sumsInSteps
      ? forEachResult(reductions.map((part) => add(part, held(part), `${running(part)}[u][l]`)))
      : []),
    '}',
    ...closing.issue(loadsIn([...nest.rowValues, ...rowValues])),
    ...closing.compute({ values: [...nest.rowValues, ...rowValues], stores: nest.rowStores }),
  ];
}
