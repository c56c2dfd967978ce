import { checkOneOf, checkOptions } from '../checks.ts';
import { ArgumentError, describe } from '../errors.ts';

/** A C scalar. Enums are `i32`; `size_t` and `CUdeviceptr` are `u64`. */
export type ScalarCType =
  'i8' | 'u8' | 'i16' | 'u16' | 'i32' | 'u32' | 'i64' | 'u64' | 'f32' | 'f64' | 'pointer';

/** A C struct passed by value: its scalars in order, arrays spelled out, each naturally aligned. */
export interface StructCType {
  /** The types of its members. */
  readonly struct: readonly ScalarCType[];
}

/** A C function as a backend sees it. */
export interface Signature {
  /** In order. */
  readonly parameters: readonly (ScalarCType | StructCType)[];
  /** A struct cannot be returned. */
  readonly result: ScalarCType | 'void';
}

/** A C function as a table declares it. `string` is `const char*`. */
export interface Declaration {
  /** In order. */
  readonly parameters: readonly (ScalarCType | StructCType | 'string')[];
  /** A struct cannot be returned. */
  readonly result: ScalarCType | 'void' | 'string';
  /** The first version of the library that has the function, such as `CUDA 12.4`. */
  readonly since?: string;
}

/** An interface: C functions by their exact symbol names. */
export type InterfaceTable = Readonly<Record<string, Declaration>>;

/** An address, a view whose first byte is meant, or the null pointer. */
export type Pointer = bigint | ArrayBufferView | null;

type ArgumentOf<C> = C extends 'pointer'
  ? Pointer
  : C extends 'string'
    ? string | Pointer
    : C extends 'i64' | 'u64'
      ? bigint | number
      : C extends StructCType
        ? ArrayBufferView
        : number;

/** The JavaScript arguments of a C parameter list. A struct is given as its bytes. */
export type ArgumentsOf<P extends Declaration['parameters']> = {
  -readonly [I in keyof P]: ArgumentOf<P[I]>;
};

/** The JavaScript value of a C result. */
export type ResultOf<C> = C extends 'void'
  ? undefined
  : C extends 'string'
    ? string | null
    : C extends 'i64' | 'u64' | 'pointer'
      ? bigint
      : number;

/** The size of a C scalar, in bytes. */
function scalarSize(type: ScalarCType): number {
  return type === 'pointer' ? 8 : Number(type.slice(1)) / 8;
}

/** The least multiple of `alignment` that is not below `offset`. */
export function alignUp(offset: number, alignment: number): number {
  return Math.ceil(offset / alignment) * alignment;
}

/** Where C puts the scalars of a struct. */
export function layoutOf(type: StructCType): {
  size: number;
  fields: { type: ScalarCType; offset: number }[];
} {
  let end = 0;
  let alignment = 1;
  const fields = type.struct.map((field) => {
    const size = scalarSize(field);
    const offset = alignUp(end, size);
    end = offset + size;
    alignment = Math.max(alignment, size);
    return { type: field, offset };
  });
  return { size: alignUp(end, alignment), fields };
}

const SCALARS: readonly ScalarCType[] = [
  'i8',
  'u8',
  'i16',
  'u16',
  'i32',
  'u32',
  'i64',
  'u64',
  'f32',
  'f64',
  'pointer',
];

/** Backends check nothing, so a table that a user wrote must be refused before it reaches one. */
export function checkDeclaration(declaration: Declaration, name: string): void {
  checkOptions(declaration, name, ['parameters', 'result', 'since']);
  const { parameters, result } = declaration;
  checkOneOf(result, `${name}.result`, [...SCALARS, 'string', 'void']);
  if (!Array.isArray(parameters)) {
    throw new ArgumentError(`${name}.parameters`, 'an array', describe(parameters));
  }
  for (const [index, type] of parameters.entries()) {
    const argument = `${name}.parameters[${index}]`;
    const members: unknown = type?.struct;
    if (!Array.isArray(members) || members.length === 0)
      checkOneOf(type, argument, [...SCALARS, 'string']);
    else for (const member of members) checkOneOf(member, `Each member of ${argument}`, SCALARS);
  }
}
