import { ArgumentError } from '@warpline/core';
import { checkInteger, checkOneOf, checkOptions, describe } from '@warpline/core/library';
import {
  BLAS_TYPES,
  type BlasType,
  type ElementType,
  FP8_ALIGNMENT,
  FP8_TYPES,
  type Fp8Type,
  isFp8,
  productTypesOf,
} from '../element-types.ts';
import {
  checkApart,
  checkApartOrSame,
  checkArray,
  checkExactOperand,
  type NamedArray,
  type Operand,
  operandOf,
} from '../operands.ts';
import { checkProduct, type Product } from '../operations/product.ts';
import { MATMUL_OPTIONS, type MatmulOptions } from '../options.ts';
import { checkFlag, productShape } from '../shapes/matrix-shape.ts';

/** The small arrays that a matmul's descriptor points to. */
export type Attachment = 'bias' | 'leftScale' | 'rightScale' | 'resultScale' | 'amax';

/** A checked matmul. */
export interface Problem extends Product {
  /** What `beta` multiplies. There may be none for an fp8 result, which cannot be added to. */
  readonly addend: Operand<ElementType> | undefined;
  /** cuBLASLt wants a type for it even then. */
  readonly addendType: ElementType;
  readonly attachments: Readonly<Record<Attachment, Operand<ElementType> | undefined>>;
  readonly activation: MatmulOptions['activation'];
  readonly fastAccumulation: boolean;
  /** Every array that it touches. */
  readonly operands: readonly Operand[];
}

const INPUT_TYPES = [...BLAS_TYPES, ...FP8_TYPES];
const HALF_TYPES: readonly BlasType[] = ['f16', 'bf16'];
const ACTIVATIONS = [undefined, 'relu', 'geluTanh'] as const;
const SIZES = ['m', 'n', 'k', 'batchCount', 'lda', 'ldb', 'ldc'] as const;
const FOR_FP8_INPUTS = ['scaleA', 'scaleB', 'fastAccumulation'] as const;
const FOR_FP8_RESULT = ['scaleC', 'amax'] as const;

function fp8ProductTypes(a: Fp8Type, b: ElementType): readonly ElementType[] {
  const always: ElementType[] = ['f32', ...HALF_TYPES, 'f8e4m3'];
  return a === 'f8e5m2' || b === 'f8e5m2' ? [...always, 'f8e5m2'] : always;
}

function checkMatrices(
  aValue: unknown,
  bValue: unknown,
  cValue: unknown,
): Record<'a' | 'b' | 'c', NamedArray<ElementType>> {
  const a = checkArray(aValue, 'a', INPUT_TYPES);
  const { dtype } = a.array;
  // No GPU multiplies e5m2 by e5m2.
  const partners = dtype === 'f8e4m3' ? FP8_TYPES : [dtype === 'f8e5m2' ? 'f8e4m3' : dtype];
  const b = checkArray<ElementType>(bValue, 'b', partners as readonly ElementType[]);
  const results = isFp8(dtype) ? fp8ProductTypes(dtype, b.array.dtype) : productTypesOf(dtype);
  return { a, b, c: checkArray(cValue, 'c', results) };
}

function refuseOptions(
  options: MatmulOptions,
  names: readonly (keyof MatmulOptions)[],
  unless: string,
): void {
  const given = names.find((name) => options[name] !== undefined && options[name] !== false);
  if (given) throw new ArgumentError(given, `left out unless ${unless}`, describe(options[given]));
}

function checkAddend({ result }: Product, options: MatmulOptions): Problem['addend'] {
  const { dtype } = result.array;
  if (options.addend === undefined) {
    if (!isFp8(dtype)) return result;
    if (!options.beta) return undefined;
    throw new ArgumentError('beta', '0 for an fp8 c with no addend', describe(options.beta));
  }
  const named = checkArray(options.addend, 'addend', isFp8(dtype) ? HALF_TYPES : [dtype]);
  const addend = operandOf(named, result.region);
  checkApartOrSame(result, addend);
  return addend;
}

function biasTypes({ left }: Product, addend: Problem['addend']): readonly ElementType[] {
  if (!addend) return HALF_TYPES;
  const { dtype } = addend.array;
  return [dtype === 'f32' && isFp8(left.array.dtype) ? 'bf16' : dtype];
}

function checkBias(
  product: Product,
  addend: Problem['addend'],
  value: unknown,
): Operand<ElementType> {
  const bias = checkExactOperand(
    value,
    'bias',
    biasTypes(product, addend),
    product.shape.result.width,
  );
  const excess = bias.address % BigInt(FP8_ALIGNMENT);
  if (excess !== 0n && isFp8(product.left.array.dtype)) {
    const received = `a view that starts ${excess} bytes past such a boundary`;
    throw new ArgumentError('bias', `aligned to ${FP8_ALIGNMENT} bytes for fp8`, received);
  }
  return bias;
}

function checkAttachments(
  product: Product,
  addend: Problem['addend'],
  options: MatmulOptions,
): Problem['attachments'] {
  const { shape, left, result } = product;
  if (!isFp8(left.array.dtype)) refuseOptions(options, FOR_FP8_INPUTS, 'a and b are fp8');
  if (!isFp8(result.array.dtype)) refuseOptions(options, FOR_FP8_RESULT, 'c is fp8');
  const scalar = (name: 'scaleA' | 'scaleB' | 'scaleC' | 'amax'): Operand<'f32'> | undefined =>
    options[name] === undefined ? undefined : checkExactOperand(options[name], name, ['f32']);
  const scales = { a: scalar('scaleA'), b: scalar('scaleB') };
  return {
    bias: options.bias === undefined ? undefined : checkBias(product, addend, options.bias),
    leftScale: scales[shape.left.source],
    rightScale: scales[shape.right.source],
    resultScale: scalar('scaleC'),
    amax: scalar('amax'),
  };
}

/** A product as a problem with nothing fused into it. */
export function plainProblem(product: Product): Problem {
  const { left, right, result } = product;
  return {
    ...product,
    addend: result,
    addendType: result.array.dtype,
    attachments: {
      bias: undefined,
      leftScale: undefined,
      rightScale: undefined,
      resultScale: undefined,
      amax: undefined,
    },
    activation: undefined,
    fastAccumulation: false,
    operands: [left, right, result],
  };
}

export function checkProblem(a: unknown, b: unknown, c: unknown, options: MatmulOptions): Problem {
  checkOptions(options, 'options', MATMUL_OPTIONS);
  const arrays = checkMatrices(a, b, c);
  for (const size of SIZES) {
    // cuBLASLt has kernels for 32-bit sizes only.
    if (options[size] !== undefined) checkInteger(options[size], size, 0, 2 ** 31 - 1);
  }
  const usualBeta = options.addend === undefined ? 0 : 1;
  const product = checkProduct(arrays, productShape(options), options, usualBeta);
  const addend = checkAddend(product, options);
  const attachments = checkAttachments(product, addend, options);

  const { left, right, result } = product;
  const attached = Object.values(attachments).filter((each) => each !== undefined);
  checkApart(result, attached);
  const operands = [left, right, result, ...(addend ? [addend] : []), ...attached];
  const { amax, bias } = attachments;
  if (amax)
    checkApart(
      amax,
      operands.filter((operand) => operand !== amax),
    );
  return {
    ...product,
    addend,
    addendType: (addend ?? bias)?.array.dtype ?? 'bf16',
    attachments,
    activation: checkOneOf(options.activation, 'activation', ACTIVATIONS),
    fastAccumulation: checkFlag(options.fastAccumulation, 'fastAccumulation'),
    operands,
  };
}
