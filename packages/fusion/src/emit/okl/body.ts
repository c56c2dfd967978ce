// The loops of a kernel on the CPU. A task divides to find its first indices, and counts from there.
import { product, type Shape } from '@warpline/core/internal';
import type { Expression, Reduction } from '../../grouping/expression.ts';
import { cType } from '../../scalars/types.ts';
import { COLUMN_LANES, type CpuSchedule, ROW_LANES } from '../../schedule/cpu.ts';
import type { LoopNest, Pass, Store } from '../../schedule/loop-nest.ts';
import { chunkCounts } from '../../schedule/vectors.ts';
import { type Indices, plainIndices, type Reference, type ScalarText } from '../scalar-text.ts';
import { Totals } from './totals.ts';

/** No lane reads what another writes, which the compiler cannot prove by itself. */
function forLanes(count: string, body: readonly string[]): string[] {
  if (!body.some(Boolean)) return [];
  return ['#pragma omp simd', `for (Index l = 0; l < ${count}; ++l) {`, ...body, '}'];
}

/**
 * Runs `body` for the chunks of `axes` in the share number `part`, each share having `size` of them.
 * It declares their indices, and along the chunks' axis `n`, how many lanes exist.
 */
function walk(
  text: ScalarText,
  shape: Shape,
  axes: Shape,
  schedule: CpuSchedule,
  share: { readonly part: string; readonly size: number },
  body: readonly string[],
): string[] {
  const { axis } = schedule;
  const index = (value: number): string => text.arguments.index(value);
  const counts = chunkCounts(shape, axes, schedule);
  const counter: Indices = (each) => (each === axis ? `chunk${axis}` : plainIndices(each));
  const [size, count] = [index(share.size), index(product(counts))];
  const left = `left${axes[0]}`;
  const firsts: string[] = [];
  let carry = `++${counter(axes[0] as number)};`;
  for (const [at, each] of [...axes.entries()].slice(1)) {
    const [name, limit] = [counter(each), index(counts[at] as number)];
    firsts.unshift(`Index ${name} = rest % ${limit};\nrest /= ${limit};`);
    carry = `if (++${name} == ${limit}) {\n${name} = 0;\n${carry}\n}`;
  }
  const lanes = (): string[] => {
    const [width, length] = [index(schedule.width), index(shape[axis] as number)];
    return [
      `const Index i${axis} = chunk${axis} * ${width};`,
      `const Index n = ${length} - i${axis} < ${width} ? ${length} - i${axis} : ${width};`,
    ];
  };
  return [
    '{',
    `Index rest = ${share.part} * ${size};`,
    `Index ${left} = rest >= ${count} ? 0 : ${count} - rest < ${size} ? ${count} - rest : ${size};`,
    ...firsts,
    `Index ${counter(axes[0] as number)} = rest;`,
    `for (; ${left} > 0; --${left}) {`,
    ...(axes.includes(axis) ? lanes() : []),
    ...body,
    carry,
    '}',
    '}',
  ];
}

export function oklBody(text: ScalarText, nest: LoopNest, schedule: CpuSchedule): string[] {
  const { shape, keptRank, splits, passes } = nest;
  const { axis, kept, reduced, perTask } = schedule;
  const list = text.arguments;
  const isByRows = axis >= keptRank;
  /** Whether lanes are rows, so that each value of a row is an array. */
  const isByColumns = !isByRows && passes.length > 0;
  const lane: Indices = (each) => (each === axis ? `(i${axis} + l)` : plainIndices(each));
  const ofElements = new Set(passes.flatMap(({ elementValues }) => elementValues));
  const isArray = (part: Expression): boolean =>
    isByColumns && part.kind !== 'constant' && !ofElements.has(part);
  const reference: Reference = (part) => text.nameOf(part) + (isArray(part) ? '[l]' : '');

  const computed = (part: Expression): string => {
    if (part.kind !== 'load') return text.computed(part, reference, lane);
    if (part.access.lookup) return text.gathered(part, reference, lane);
    return text.loaded(part, `*${text.address(part.access, lane)}`, lane);
  };
  const assign = (part: Expression, value: string): string =>
    `${isArray(part) ? '' : `const ${cType(part.dtype)} `}${reference(part)} = ${value};`;
  const define = (parts: readonly Expression[]): string[] =>
    parts.filter(({ kind }) => kind !== 'constant').map((part) => assign(part, computed(part)));
  const write = (store: Store): string => {
    const further = store.splitStride === 0 ? [] : [`split * ${list.index(store.splitStride)}`];
    return `*${text.address(store.target, lane, true, ...further)} = ${text.stored(store, reference)};`;
  };
  /** Statements that run once for a row, and define `parts`. */
  const forRows = (parts: readonly Expression[], body: string[]): string[] => [
    ...parts
      .filter(isArray)
      .map((part) => `${cType(part.dtype)} ${text.nameOf(part)}[${COLUMN_LANES}];`),
    ...(isByRows ? body : forLanes('n', body)),
  ];

  const pass = ({ reductions, stores, elementValues, rowValues }: Pass): string[] => {
    const totals = reductions.map((part) => new Totals(text, part));
    const each = (spell: (totals: Totals, part: Reduction) => string): string[] =>
      totals.map((own, at) => spell(own, reductions[at] as Reduction));
    const lanes = isByRows ? list.index(Math.min(shape[axis] as number, ROW_LANES)) : 'n';
    const size = Math.ceil(product(chunkCounts(shape, reduced, schedule)) / splits);
    const element = [
      ...define(elementValues),
      ...each((own, { operands }) => own.add(reference(operands[0] as Expression))),
      ...stores.map(write),
    ];
    const halve = [
      `for (Index live = ${lanes}; live > 1; live -= live / 2) {`,
      'const Index pairs = live / 2, other = live - pairs;',
      ...forLanes(
        'pairs',
        each((own) => own.merge('l + other')),
      ),
      '}',
    ];
    const results = each((own, part) => assign(part, own.result(isByRows ? '0' : 'l')));
    return [
      ...each((own) => own.declare(isByRows ? ROW_LANES : COLUMN_LANES)),
      ...forLanes(
        lanes,
        each((own) => own.clear()),
      ),
      ...walk(text, shape, reduced, schedule, { part: 'split', size }, forLanes('n', element)),
      ...(isByRows && totals.length > 0 ? halve : []),
      ...forRows([...reductions, ...rowValues], [...results, ...define(rowValues)]),
    ];
  };

  const [opening, closing] = [define(nest.rowValues), nest.rowStores.map(write)];
  const row =
    passes.length === 0
      ? forLanes('n', [...opening, ...closing])
      : [...forRows(nest.rowValues, opening), ...passes.flatMap(pass), ...forRows([], closing)];
  const parts = Math.ceil(product(chunkCounts(shape, kept, schedule)) / perTask);
  const perSplit = list.index(parts);
  return [
    `for (long long task = 0; task < ${list.scalar('i64', parts * splits)}; ++task; @tile(1, @outer, @inner)) {`,
    `typedef ${cType(list.indexType)} Index;`,
    `const Index split = task / ${perSplit}, part = task % ${perSplit};`,
    ...walk(text, shape, kept, schedule, { part: 'part', size: perTask }, row),
    '}',
  ];
}
