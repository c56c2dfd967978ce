// cuDNN gets products of packed, aligned matrices whose lines are whole vectors, extended with zeros
// where they are not. An operand is one matrix, or one for each result.
import {
  alignUp,
  isPacked,
  padShape,
  product,
  rowMajorOrder,
  type Shape,
  sameShape,
} from '@warpline/core/library';
import { maySplitK, SPLIT_K_TILE } from '@warpline/cuda/library';
import { cast, type Node, resize, stepsOf, view } from '@warpline/fusion';
import type { Dataflow } from '../../graph/dataflow.ts';
import type { Meaning, Value } from '../../graph/value.ts';
import * as ops from '../../ops/index.ts';
import { matrixOrder } from '../../ops/matmul.ts';
import type { TensorDescriptor, TensorDType } from '../../tensor-descriptor.ts';
import {
  addendNodes,
  applyEpilogue,
  describeAddends,
  type Epilogue,
  findEpilogues,
  noEpilogue,
} from './epilogue.ts';
import { type Form, packed, vectorLength } from './form.ts';
import { defineSliced } from './slices.ts';

type Lines = 'rows' | 'columns';

interface Variant {
  readonly operands: TensorDType;
  readonly result: TensorDType;
  /** What is contiguous in each operand. */
  readonly lines: readonly [Lines, Lines];
  /** The matrix engines have no f64, and round f32 to TF32. The convolution engines have both in full. */
  readonly isConvolution?: boolean;
  readonly epilogue?: Epilogue;
}

/** Matrices extended with zeros, and repeated along the batch axes where they have size 1 or none. */
function stretched(x: Node, shape: Shape): Node {
  const added = shape.length - x.shape.length;
  const maps = x.shape.map((size, axis) => ({
    steps: stepsOf(shape.length, {
      [axis + added]: Number(size !== 1 || axis + added >= shape.length - 2),
    }),
  }));
  return view(x, shape, maps);
}

function formOf(value: Value, variant: Variant): Form | undefined {
  const operands = (value.meaning as Meaning).operands as [Value, Value];
  const { epilogue = noEpilogue(value) } = variant;
  const rank = value.shape.length;
  const multiple = variant.isConvolution ? 1 : vectorLength(variant.operands);
  const [rows, inner] = operands[0].shape.slice(-2) as [number, number];
  const needsWholeTiles = !variant.isConvolution && maySplitK(product(value.shape), inner);
  const [m, k, n] = [
    alignUp(rows, variant.lines[0] === 'columns' ? multiple : 1),
    alignUp(inner, needsWholeTiles ? SPLIT_K_TILE : multiple),
    alignUp(value.shape.at(-1) as number, multiple),
  ];
  if (variant.epilogue && !sameShape([m, n], value.shape.slice(-2))) return undefined;
  const describe = (at: 0 | 1, ...matrix: number[]): TensorDescriptor<never> => {
    const own = operands[at].shape.slice(0, -2);
    const batch = product(own) === 1 ? padShape(own, rank - 2) : value.shape.slice(0, -2);
    return packed(variant.operands, [...batch, ...matrix], matrixOrder(variant.lines[at], rank));
  };
  const [a, b] = [describe(0, m, k), describe(1, k, n)];
  const outermost =
    rank > 2
      ? Object.entries({ a, b }).flatMap(([name, { shape }]) => (shape[0] === 1 ? [] : name))
      : variant.lines[0] === 'rows'
        ? ['a']
        : [];
  const sliced = defineSliced(
    { ...describeAddends(epilogue, rowMajorOrder(rank)), a, b },
    outermost.length > 0 ? [...outermost, 'residual'] : [],
    (v) => ops.store(applyEpilogue(epilogue, ops.matmul(v.a, v.b), v), { dtype: variant.result }),
  );
  const programIndex = variant.isConvolution ? 1 : 0;
  if (!sliced?.graph.programs[programIndex]) return undefined;
  const { dtype } = operands[0];
  return {
    values: epilogue.values,
    ...sliced,
    programIndex,
    isExactInTf32: variant.operands !== dtype,
    allowsCompiledEngines: !variant.isConvolution,
    express(nodeOf, call) {
      const result = call({
        ...addendNodes(epilogue, nodeOf),
        a: stretched(cast(nodeOf(operands[0]), dtype), a.shape),
        b: stretched(cast(nodeOf(operands[1]), dtype), b.shape),
      });
      return resize(dtype === 'i8' ? cast(result, 'f32') : result, value.shape);
    },
  };
}

export function matmulForms(flow: Dataflow, value: Value): Form[] {
  const operands = (value.meaning as Meaning).operands as [Value, Value];
  const { dtype } = operands[0];
  const linesOf = ({ descriptor, shape }: Value): Lines =>
    !isPacked(descriptor) && descriptor.order.at(-1) === shape.length - 2 ? 'columns' : 'rows';
  const lines = [linesOf(operands[0]), linesOf(operands[1])] as const;
  const asConvolution = (type: TensorDType): Variant[] =>
    [lines, ['rows', 'rows'] as const].map((each) => ({
      operands: type,
      result: type,
      lines: each,
      isConvolution: true,
    }));
  const own: Variant = { operands: dtype, result: dtype, lines };
  const epilogues = findEpilogues(flow, value, value.shape.length - 1);
  const fused = epilogues.map((epilogue) => ({ ...own, epilogue }));
  // cuDNN does not keep cuBLASLt from adding up the parts of a split sum in the result's type.
  const maySplit = maySplitK(product(value.shape), operands[0].shape.at(-1) as number);
  const narrow: Variant = flow.mayBeRounded(value) && !maySplit ? own : { ...own, result: 'f32' };
  const variants: Variant[] =
    dtype === 'i8'
      ? [{ operands: dtype, result: 'f32', lines: ['rows', 'columns'] }, ...asConvolution('f64')]
      : dtype === 'f64'
        ? asConvolution(dtype)
        : [...fused, narrow, ...asConvolution('f32')];
  return variants.flatMap((variant) => formOf(value, variant) ?? []);
}
