import { ArgumentError } from '@warpline/core';
import {
  broadcastShapes,
  checkNoOptions,
  isPacked,
  product,
  rowMajorOrder,
  type Shape,
  showShape,
} from '@warpline/core/library';
import { matmulFormula } from '../formulas/products.ts';
import {
  checkRank,
  checkValue,
  emit,
  FLOAT_DTYPES,
  type FloatDType,
  meaning,
  type Product,
  productTypes,
  redescribe,
  type Value,
} from '../graph/value.ts';
import { dataType } from '../native/attributes.ts';
import { MAX_RANK } from '../shape.ts';
import { TensorDescriptor, type TensorDType } from '../tensor-descriptor.ts';
import { convolution, convolutionDataGradient } from './convolution.ts';

/** Adds a product of checked operands. */
export function matmulNode<T extends TensorDType>(
  name: string,
  a: Value<T>,
  b: Value,
  shape: Shape,
  order = rowMajorOrder(shape.length),
): Value<Product<T>> {
  return emit(
    {
      name,
      kind: 'OPERATION_MATMUL',
      settings: [
        'OPERATION_MATMUL_DESC',
        'MATMUL',
        { MATMUL_COMP_TYPE: dataType(productTypes(b.dtype).sum) },
      ],
      inputs: { OPERATION_MATMUL_ADESC: a, OPERATION_MATMUL_BDESC: b },
    },
    'OPERATION_MATMUL_CDESC',
    new TensorDescriptor(productTypes(a.dtype).result, shape, order),
  );
}

/** The order of a batch of matrices whose rows, or whose columns, are contiguous. */
export function matrixOrder(lines: 'rows' | 'columns', rank: number): Shape {
  const order = rowMajorOrder(rank);
  return lines === 'rows' ? order : order.toSpliced(-2, 2, rank - 1, rank - 2);
}

function isPackedBy(lines: 'rows' | 'columns', { descriptor, shape, source }: Value): boolean {
  return 'input' in source && isPacked(descriptor, matrixOrder(lines, shape.length));
}

/**
 * The same product as a 1 x 1 convolution, where the layouts allow. cuDNN's matrix engines have no
 * f64, and round f32 to TF32. Its convolution engines have both in full.
 */
function asConvolution(
  a: Value<FloatDType>,
  b: Value<FloatDType>,
  batch: number,
): Value | undefined {
  const [rows, inner] = a.shape.slice(-2) as [number, number];
  const columns = b.shape.at(-1) as number;
  const [batchA, batchB] = [a, b].map(({ shape }) => product(shape.slice(0, -2))) as [
    number,
    number,
  ];
  if (![batchA, batchB].every((size) => size === 1 || size === batch)) return undefined;
  const view = (value: Value<FloatDType>, ...sizes: number[]): Value<FloatDType> =>
    redescribe(value, [...sizes, 1, 1].slice(0, 4), rowMajorOrder(4));
  if (batchB === 1 && isPackedBy('rows', a) && isPackedBy('columns', b)) {
    return convolution(view(a, batchA * rows, inner), view(b, columns, inner));
  }
  if (!isPackedBy('rows', b)) return undefined;
  // Each column of b is a pixel. Batches are images where a is shared, and groups where it is not.
  const groups = batchB === 1 ? 1 : batchA;
  const images = batchB / groups;
  const pixels = view(b, images, groups * inner, columns);
  if (isPackedBy('rows', a)) return convolution(pixels, view(a, batchA * rows, inner), { groups });
  if (!isPackedBy('columns', a) || groups !== batchA) return undefined;
  const inputShape = [images, groups * rows, columns, 1];
  return convolutionDataGradient(pixels, view(a, groups * inner, rows), { groups, inputShape });
}

/** The product of `a` [...batch, M, K] and `b` [...batch, K, N]. The batch axes broadcast. */
export function matmul<T extends FloatDType>(a: Value<T>, b: Value<NoInfer<T>>): Value<T>;
/** The same, where `i8` gives `f32`. */
export function matmul<T extends FloatDType | 'i8'>(
  a: Value<T>,
  b: Value<NoInfer<T>>,
): Value<Product<T>>;
export function matmul<T extends FloatDType | 'i8'>(
  a: Value<T>,
  b: Value<NoInfer<T>>,
  ...none: []
): Value<Product<T>> {
  checkNoOptions(none, 'matmul');
  checkValue(a, 'a of matmul', [...FLOAT_DTYPES, 'i8']);
  checkValue(b, 'b of matmul', [a.dtype]);
  checkRank(a, 'a of matmul', 2, MAX_RANK);
  checkRank(b, 'b of matmul', 2, MAX_RANK);
  const [rows, inner] = a.shape.slice(-2) as [number, number];
  const [depth, columns] = b.shape.slice(-2) as [number, number];
  if (inner !== depth) {
    const expected = `of ${inner} rows, to go with ${showShape(a.shape)}`;
    throw new ArgumentError('b of matmul', expected, showShape(b.shape));
  }
  const batch = broadcastShapes('The batch axes of matmul', [
    a.shape.slice(0, -2),
    b.shape.slice(0, -2),
  ]);
  const result = matmulNode('matmul', a, b, [...batch, rows, columns]);
  if (a.dtype !== 'i8')
    result.equivalent = asConvolution(
      a as Value<FloatDType>,
      b as Value<FloatDType>,
      product(batch),
    );
  return meaning(result, {
    name: 'matmul',
    operands: [a, b],
    generate: matmulFormula(a.dtype),
    rounds: 'operands',
    product: { kind: 'matmul' },
  });
}
