import {
  ArgumentError,
  bytesPerElement,
  type DType,
  type ParameterType,
  type Scalar,
} from '@warpline/core';
import {
  alignUp,
  checkInteger,
  checkObject,
  checkOneOf,
  checkOptions,
  describe,
  FactoryMade,
  isDType,
  scalarBytes,
} from '@warpline/core/internal';
import type { DeviceArray } from '../memory/device-array.ts';
import { checkPointer } from './pointer-argument.ts';

/** A scalar such as `'f32'`, a pointer such as `'f32*'`, `'const f32*'` or `'void*'`, or a struct. */
export type TypeSpec = DType | `${'' | 'const '}${DType | 'void'}*` | StructLayout;

/** A member of a struct: one value, or `[type, count]` for an array of them. */
export type FieldSpec = TypeSpec | readonly [TypeSpec, number];

/** The members of a struct, in the order of the C++ declaration. */
export type StructFields = { readonly [name: string]: FieldSpec };

/** The JavaScript value of a member. */
export type FieldValue<F> = F extends DType
  ? Scalar<F>
  : F extends `const ${infer Target}`
    ? FieldValue<Target>
    : F extends `${infer T}*`
      ? DeviceArray<T extends DType ? T : DType> | null
      : F extends StructLayout<infer Inner>
        ? { readonly [Name in keyof Inner]: FieldValue<Inner[Name]> }
        : F extends readonly [infer Element, number]
          ? ArrayLike<FieldValue<Element>>
          : never;

export function parseTypeSpec(spec: unknown, argument: string): ParameterType {
  if (isDType(spec)) return { kind: 'scalar', dtype: spec };
  if (spec instanceof StructLayout)
    return { kind: 'struct', byteLength: spec.byteLength, alignment: spec.alignment };
  const [, qualifier, target] = (typeof spec === 'string' && /^(const )?(\w+)\*$/.exec(spec)) || [];
  const pointer = { kind: 'pointer', ...(qualifier && { isConst: true }) } as const;
  if (target === 'void') return { ...pointer, alignment: 1 };
  if (isDType(target)) return { ...pointer, dtypes: [target], alignment: bytesPerElement(target) };
  throw new ArgumentError(
    argument,
    "a type such as 'i32', 'f32*', 'const f32*' or 'void*', or a struct from defineStruct()",
    describe(spec),
  );
}

/** The room that a value takes as an argument or as a member. */
export function footprint(type: ParameterType): { byteLength: number; alignment: number } {
  if (type.kind === 'struct') return type;
  const size = type.kind === 'scalar' ? bytesPerElement(type.dtype) : 8;
  return { byteLength: size, alignment: size };
}

/** A struct ready to be passed. The arrays in it are checked again at every launch. */
export class StructValue extends FactoryMade {
  /** The struct as the kernel sees it. */
  readonly bytes: Uint8Array;
  /** @internal */
  readonly arrays: {
    readonly path: string;
    readonly array: DeviceArray;
    readonly isWritten: boolean;
  }[] = [];

  /** @internal */
  constructor(byteLength: number) {
    super();
    this.bytes = new Uint8Array(byteLength);
  }
}

/** Far more than a launch can pass, and little enough that it can always be packed. */
const MOST_BYTES = 2 ** 30;

function readField(name: string, field: FieldSpec): readonly [TypeSpec, number?] {
  // JavaScript lists such keys first, whatever the order in which they were written.
  if (/^\d+$/.test(name)) throw new ArgumentError('Each key of fields', 'a name', name);
  if (!Array.isArray(field)) return [field as TypeSpec];
  if (field.length !== 2) {
    throw new ArgumentError(`fields.${name}`, 'a type, or [type, count]', describe(field));
  }
  return [field[0], checkInteger(field[1], `The count of fields.${name}`, 1, 2 ** 15)];
}

interface Member {
  readonly name: string;
  readonly spec: TypeSpec;
  readonly type: ParameterType;
  readonly offset: number;
  readonly count: number | undefined;
}

/** The layout of a C++ struct that a kernel takes by value. */
export class StructLayout<Fields extends StructFields = StructFields> extends FactoryMade {
  /** The members as they were declared. */
  readonly fields: Fields;
  /** The struct's `sizeof`. */
  readonly byteLength: number;
  /** The struct's `alignof`. */
  readonly alignment: number;
  readonly #members: Member[] = [];

  /** @internal */
  constructor(fields: Fields, leastAlignment: number) {
    super();
    let end = 0;
    let alignment = leastAlignment;
    for (const [name, field] of Object.entries(fields)) {
      const [spec, count] = readField(name, field);
      const type = parseTypeSpec(spec, `fields.${name}`);
      const room = footprint(type);
      const offset = alignUp(end, room.alignment);
      this.#members.push({ name, spec, type, offset, count });
      end = offset + room.byteLength * (count ?? 1);
      alignment = Math.max(alignment, room.alignment);
    }
    if (end > MOST_BYTES) throw new ArgumentError('A struct', 'at most 1 GiB', `${end} bytes`);
    this.fields = { ...fields };
    this.alignment = alignment;
    this.byteLength = alignUp(Math.max(end, 1), alignment);
  }

  /** Checks a value for every member, and packs them. */
  pack(values: { readonly [Name in keyof Fields]: FieldValue<Fields[Name]> }): StructValue {
    const packed = new StructValue(this.byteLength);
    this.#write(packed, 0, values, 'values');
    return packed;
  }

  #write(target: StructValue, base: number, values: unknown, path: string): void {
    checkOptions(values, path, Object.keys(this.fields));
    for (const member of this.#members) {
      const { name, type, offset, count } = member;
      const value = (values as Record<string, unknown>)[name];
      if (count === undefined) {
        StructLayout.#writeOne(target, base + offset, member, value, `${path}.${name}`);
        continue;
      }
      const elements = value as ArrayLike<unknown> | undefined;
      if (elements?.length !== count)
        throw new ArgumentError(`${path}.${name}`, `an array of ${count}`, describe(value));
      for (let index = 0; index < count; index++) {
        const at = base + offset + index * footprint(type).byteLength;
        StructLayout.#writeOne(target, at, member, elements[index], `${path}.${name}[${index}]`);
      }
    }
  }

  static #writeOne(
    target: StructValue,
    at: number,
    { spec, type }: Member,
    value: unknown,
    path: string,
  ): void {
    if (spec instanceof StructLayout) {
      spec.#write(target, at, value, path);
    } else if (type.kind === 'scalar') {
      target.bytes.set(scalarBytes(type.dtype, value, path), at);
    } else if (type.kind === 'pointer' && value !== null) {
      const array = checkPointer(value, type, path);
      target.bytes.set(scalarBytes('u64', array.address, path), at);
      target.arrays.push({ path, array, isWritten: !type.isConst });
    }
  }
}

/**
 * Declares the layout of a struct, with C++'s natural padding. `alignment` is for `alignas`.
 *
 * @example
 * const Params = defineStruct({ scale: 'f32', shape: ['i32', 3], data: 'f32*' });
 * kernel.launch({ threads: n }, Params.pack({ scale: 2, shape: [4, 5, 6], data }));
 */
export function defineStruct<const Fields extends StructFields>(
  fields: Fields,
  options: { readonly alignment?: number | undefined } = {},
): StructLayout<Fields> {
  checkObject(fields, 'fields');
  checkOptions(options, 'options', ['alignment']);
  const { alignment = 1 } = options;
  return new StructLayout(
    fields,
    checkOneOf(alignment, 'alignment', [1, 2, 4, 8, 16, 32, 64, 128]),
  );
}
