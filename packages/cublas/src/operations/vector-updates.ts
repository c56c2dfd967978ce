import type { Pointer } from '@warpline/core';
import { checkOptions, scalarBytes } from '@warpline/core/library';
import type { CublasState } from '../cublas-state.ts';
import {
  BLAS_TYPES,
  type BlasType,
  dataTypeCodes,
  scalesToZero,
  scaleTypeOf,
} from '../element-types.ts';
import type { ScalarPlace } from '../native/shared-handle.ts';
import {
  checkApart,
  checkApartOrSame,
  checkArray,
  checkExactOperand,
  type Operand,
  operandOf,
} from '../operands.ts';
import {
  VECTOR_OPTIONS,
  VECTOR_PAIR_OPTIONS,
  type VectorOptions,
  type VectorPairOptions,
} from '../options.ts';
import { vectorPieceLength } from '../shapes/pieces.ts';
import { vectorPairShape, vectorShape } from '../shapes/vector-shape.ts';

/** `alpha`, which is a number or lies on the device. */
interface Multiplier {
  readonly pointer: Pointer;
  readonly place: ScalarPlace;
  readonly typeCode: number;
  readonly operands: readonly Operand[];
}

function checkAlpha(alpha: unknown, output: Operand<BlasType>): Multiplier {
  const dtype = scaleTypeOf(output.array.dtype);
  const typeCode = dataTypeCodes[dtype];
  if (typeof alpha !== 'object') {
    return { pointer: scalarBytes(dtype, alpha, 'alpha'), place: 'host', typeCode, operands: [] };
  }
  const operand = checkExactOperand(alpha, 'alpha', [dtype]);
  checkApart(output, [operand]);
  return { pointer: operand.address, place: 'device', typeCode, operands: [operand] };
}

export function checkVector<T extends BlasType>(
  value: unknown,
  dtypes: readonly T[],
  options: VectorOptions,
): Operand<T> {
  const x = checkArray(value, 'x', dtypes);
  return operandOf(x, vectorShape(x.array.length, options));
}

export function checkVectorPair(
  xValue: unknown,
  yValue: unknown,
  options: VectorPairOptions,
): [x: Operand<BlasType>, y: Operand<BlasType>] {
  const x = checkArray(xValue, 'x', BLAS_TYPES);
  const y = checkArray(yValue, 'y', [x.array.dtype]);
  const shape = vectorPairShape(x.array.length, y.array.length, options);
  return [operandOf(x, shape.x), operandOf(y, shape.y)];
}

/** `n` elements from `start` on. A single one has no use for an increment, which may be too large. */
function pieceOf(
  { address, region, elementBytes }: Operand,
  start: number,
  n: number,
): [address: bigint, increment: number] {
  const first = start === 0 ? address : address + BigInt(start * region.pitch * elementBytes);
  return [first, n > 1 ? region.pitch : 1];
}

export function axpy(
  state: CublasState,
  alphaValue: unknown,
  xValue: unknown,
  yValue: unknown,
  options: VectorPairOptions,
): void {
  checkOptions(options, 'options', VECTOR_PAIR_OPTIONS);
  const [x, y] = checkVectorPair(xValue, yValue, options);
  checkApartOrSame(y, x);
  const alpha = checkAlpha(alphaValue, y);
  const addsNothing = typeof alphaValue === 'number' && scalesToZero(y.array.dtype, alphaValue);
  const { pointer, typeCode, operands, place: scalars } = alpha;
  const type = dataTypeCodes[x.array.dtype];
  const most = vectorPieceLength(x.region.pitch, y.region.pitch);
  const work = { stream: options.stream, reads: [x, ...operands], writes: [y], scalars };
  state.enqueue(work, ({ blas, handle }) => {
    if (addsNothing) return;
    for (let start = 0; start < x.region.lines; start += most) {
      const n = Math.min(most, x.region.lines - start);
      const [from, incX] = pieceOf(x, start, n);
      const [to, incY] = pieceOf(y, start, n);
      blas.cublasAxpyEx_64(
        handle,
        n,
        pointer,
        typeCode,
        from,
        type,
        incX,
        to,
        type,
        incY,
        typeCode,
      );
    }
  });
}

export function scal(
  state: CublasState,
  alphaValue: unknown,
  xValue: unknown,
  options: VectorOptions,
): void {
  checkOptions(options, 'options', VECTOR_OPTIONS);
  const x = checkVector(xValue, BLAS_TYPES, options);
  const { pointer, place, typeCode, operands } = checkAlpha(alphaValue, x);
  const type = dataTypeCodes[x.array.dtype];
  const most = vectorPieceLength(x.region.pitch);
  const work = { stream: options.stream, reads: operands, writes: [x], scalars: place };
  state.enqueue(work, ({ blas, handle }) => {
    for (let start = 0; start < x.region.lines; start += most) {
      const n = Math.min(most, x.region.lines - start);
      const [address, increment] = pieceOf(x, start, n);
      blas.cublasScalEx_64(handle, n, pointer, typeCode, address, type, increment, typeCode);
    }
  });
}
