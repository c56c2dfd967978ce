import type { DType } from './dtype.ts';
import { ArgumentError, describe } from './errors.ts';

/** What a kernel takes in one position. */
export type ParameterType =
  | { readonly kind: 'scalar'; readonly dtype: DType }
  | {
      readonly kind: 'pointer';
      /** The element types of the arrays that fit. Any fits where this is left out. */
      readonly dtypes?: readonly DType[] | undefined;
      /** The address must be a multiple of this many bytes. */
      readonly alignment: number;
      /** Whether it points to `const`, so that the kernel only reads the array. */
      readonly isConst?: boolean | undefined;
    }
  | { readonly kind: 'struct'; readonly byteLength: number; readonly alignment: number };

/** One parameter of a kernel. */
export interface KernelParameter {
  /** Its name in the source, where that is known. */
  readonly name?: string | undefined;
  /** The declaration as the source spells it, such as `const float* x`. */
  readonly declaration?: string | undefined;
  /** What an argument is checked against. */
  readonly type: ParameterType;
}

function spell({ name, declaration, type }: KernelParameter): string {
  if (declaration) return declaration;
  const typeName =
    type.kind === 'scalar'
      ? type.dtype
      : type.kind === 'pointer'
        ? `${type.isConst ? 'const ' : ''}${type.dtypes?.[0] ?? 'void'}*`
        : `struct of ${type.byteLength} bytes`;
  return name ? `${typeName} ${name}` : typeName;
}

/** Such as `int n, const float* x`. */
export function spellParameters(parameters: readonly KernelParameter[]): string {
  return parameters.map(spell).join(', ');
}

/** How messages name an argument: `Argument 3 (const float* x) of saxpy`. */
export function argumentLabel(kernel: string, parameter: KernelParameter, index: number): string {
  return `Argument ${index + 1} (${spell(parameter)}) of ${kernel}`;
}

export function argumentCountError(
  kernel: string,
  parameters: readonly KernelParameter[],
  given: number,
): ArgumentError {
  const declaration = `${kernel}(${spellParameters(parameters)})`;
  return new ArgumentError(
    `The argument count of ${declaration}`,
    `${parameters.length}`,
    `${given}`,
  );
}

/** The error for a value that is no array of the device, or one of the wrong element type. */
export function pointerArgumentError(
  label: string,
  dtypes: readonly DType[] | undefined,
  value: unknown,
): ArgumentError {
  const elements = dtypes ? ` of ${dtypes.join(' or ')}` : '';
  return new ArgumentError(label, `a device array${elements}, or null`, describe(value));
}
