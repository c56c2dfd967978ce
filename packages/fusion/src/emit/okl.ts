// Plain loops in OKL, for the CPU.
import type { Expression, Reduction } from '../grouping/expression.ts';
import { withHelpers } from '../scalars/helpers.ts';
import { spellOperation } from '../scalars/operations.ts';
import { cType, type RegisterType, registerType } from '../scalars/types.ts';
import {
  keptAxes,
  type LoopNest,
  type Pass,
  reducedAxes,
  rowCount,
  rowLength,
  type Store,
} from '../schedule/loop-nest.ts';
import { Arguments, KERNEL_NAME, type KernelArgument, type KernelCode } from './arguments.ts';
import { indented, plainIndices, ScalarText } from './scalar-text.ts';

/** What an OKL compiler needs to keep IEEE results: it must not fuse a product with a sum. */
export const OKL_FLAGS = ['-ffp-contract=off'];

const ROWS_IN_TILE = 64;

/** One thread adds up a whole row, which in f32 would lose more than a GPU's many short sums do. */
function accumulatorType({ dtype, reduction }: Reduction): RegisterType {
  return dtype === 'f32' && reduction === 'add' ? 'f64' : registerType(dtype);
}

function parameter(argument: KernelArgument): string {
  if ('value' in argument) return `const ${cType(argument.dtype)} ${argument.name}`;
  return `${argument.isWritten ? '' : 'const '}void* ${argument.name}`;
}

function emitKernel(nest: LoopNest, name: string): KernelCode {
  const list = new Arguments('u64');
  const text = new ScalarText(list, (divisor) => {
    const spelled = list.index(divisor);
    return (dividend) => `(${dividend} / ${spelled})`;
  });
  const reference = (part: Expression): string => text.nameOf(part);

  const define = (part: Expression): string => {
    if (part.kind === 'constant') return '';
    const value =
      part.kind !== 'load'
        ? text.computed(part, reference, plainIndices)
        : part.access.lookup
          ? text.gathered(part, reference, plainIndices)
          : text.loaded(part, `*${text.address(part.access, plainIndices)}`, plainIndices);
    return `const ${cType(part.dtype)} ${reference(part)} = ${value};`;
  };

  const write = (store: Store): string => {
    const pointer = text.address(store.target, plainIndices, true);
    return `${pointer}[split * ${list.index(store.splitStride)}] = ${text.stored(store, reference)};`;
  };

  const walk = ({ reductions, stores, elementValues, rowValues }: Pass): string[] => {
    const length = list.index(rowLength(nest));
    const share = list.index(Math.ceil(rowLength(nest) / nest.splits));
    const total = (part: Reduction): string => `${reference(part)}Total`;
    return [
      ...reductions.map(
        (part) => `${cType(accumulatorType(part))} ${total(part)} = ${text.identity(part)};`,
      ),
      `for (Index at = split * ${share}; at < (split + 1) * ${share} && at < ${length}; ++at) {`,
      text.unravel('at', reducedAxes(nest), nest.shape.slice(nest.keptRank)),
      ...elementValues.map(define),
      ...reductions.map((part) => {
        const operands = [total(part), ...part.operands.map(reference)];
        return `${total(part)} = ${spellOperation(part.reduction, accumulatorType(part), operands)};`;
      }),
      ...stores.map(write),
      '}',
      ...reductions.map(
        (part) => `const ${cType(part.dtype)} ${reference(part)} = ${total(part)};`,
      ),
      ...rowValues.map(define),
    ];
  };

  const count = list.scalar('i64', rowCount(nest) * nest.splits);
  const splits = list.index(nest.splits);
  const body = [
    `for (long long item = 0; item < ${count}; ++item; @tile(${ROWS_IN_TILE}, @outer, @inner)) {`,
    `typedef ${cType(list.indexType)} Index;`,
    `const Index row = item / ${splits}, split = item % ${splits};`,
    text.unravel('row', keptAxes(nest), nest.shape.slice(0, nest.keptRank)),
    ...nest.rowValues.map(define),
    ...nest.passes.flatMap(walk),
    ...nest.rowStores.map(write),
    '}',
  ];
  const head = `@kernel void ${name}(${list.list.map(parameter).join(', ')}) {`;
  return { source: indented([head, ...body, '}']), arguments: list.list };
}

/** Several kernels in one source, since a C++ compiler takes longer to start than to compile one. */
export interface OklCode {
  readonly source: string;
  readonly kernels: readonly {
    readonly name: string;
    readonly arguments: readonly KernelArgument[];
  }[];
}

export function emitOkl(nests: readonly LoopNest[]): OklCode {
  const kernels = nests.map((nest, at) => {
    const name = `${KERNEL_NAME}${at}`;
    return { name, ...emitKernel(nest, name) };
  });
  return { source: withHelpers(kernels.map(({ source }) => source).join(''), 'okl'), kernels };
}
