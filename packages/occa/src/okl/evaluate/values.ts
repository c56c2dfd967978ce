import { NotUnderstood } from '../parse/not-understood.ts';
import type { Token } from '../syntax.ts';
import {
  CHAR,
  type IntegerKind,
  SCALARS,
  type ScalarKind,
  type ScalarType,
  sizeOf,
  type Type,
} from '../types.ts';

/** A place in a kernel's memory argument. Host code can move it about, but not follow it. */
export interface Pointer<Memory = unknown> {
  readonly memory: Memory | null;
  readonly byteOffset: number;
}

/** 64-bit integers are bigints, other scalars numbers; structs and arrays are their bytes. */
export type Value = number | bigint | DataView | Pointer;

/** The variables of one running function, by slot. */
export type Frame = Value[];

/** An expression, ready to run. */
export interface Computation {
  readonly type: Type;
  readonly run: (frame: Frame) => Value;
}

export const NULL_POINTER: Pointer = { memory: null, byteOffset: 0 };

export const isWide = (dtype: ScalarKind): dtype is 'i64' | 'u64' =>
  dtype === 'i64' || dtype === 'u64';

const NARROWINGS: Readonly<Record<Exclude<ScalarKind, 'i64' | 'u64'>, (value: number) => number>> =
  {
    bool: (value) => (value === 0 ? 0 : 1),
    i8: (value) => (value << 24) >> 24,
    u8: (value) => value & 0xff,
    i16: (value) => (value << 16) >> 16,
    u16: (value) => value & 0xffff,
    i32: (value) => value | 0,
    u32: (value) => value >>> 0,
    f32: Math.fround,
    f64: (value) => value,
  };

/** C's conversion of any scalar value to `dtype`. */
export function conversionTo(dtype: ScalarKind): (value: number | bigint) => number | bigint {
  if (isWide(dtype)) {
    const wrap = dtype === 'i64' ? BigInt.asIntN : BigInt.asUintN;
    return (value) =>
      wrap(
        64,
        typeof value === 'bigint' ? value : BigInt(Number.isFinite(value) ? Math.trunc(value) : 0),
      );
  }
  const narrow = NARROWINGS[dtype];
  const keepsLowBits = dtype[0] === 'i' || dtype[0] === 'u';
  return (value) => {
    if (typeof value === 'number') return narrow(value);
    return narrow(Number(keepsLowBits ? BigInt.asIntN(32, value) : value));
  };
}

const ACCESSORS = {
  bool: 'Uint8',
  i8: 'Int8',
  u8: 'Uint8',
  i16: 'Int16',
  u16: 'Uint16',
  i32: 'Int32',
  u32: 'Uint32',
  i64: 'BigInt64',
  u64: 'BigUint64',
  f32: 'Float32',
  f64: 'Float64',
} as const;

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** The member of type `type` at an offset in a struct or an array. */
export function load(type: Type, bytes: DataView, offset: number): Value {
  if (type.kind === 'scalar') return bytes[`get${ACCESSORS[type.dtype]}`](offset, true);
  return new DataView(bytes.buffer, bytes.byteOffset + offset, sizeOf(type));
}

export function store(type: Type, bytes: DataView, offset: number, value: Value): void {
  if (type.kind === 'scalar') bytes[`set${ACCESSORS[type.dtype]}`](offset, value as never, true);
  else bytesOf(bytes).set(bytesOf(value as DataView), offset);
}

const INTEGER = /^(0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d*)(u?(?:ll?)?|ll?u)$/;
const DECIMAL = /^((?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[+-]?\d+)?)(f?)$/;
const HEXADECIMAL = /^0x([\da-f]*)\.?([\da-f]*)p([+-]?\d+)(f?)$/;
const ESCAPES: Readonly<Record<string, number>> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };

type Literal = { type: ScalarType; value: number | bigint };

function typed(type: ScalarType, value: number | bigint): Literal {
  return { type, value: conversionTo(type.dtype)(value) };
}

function readInteger(digits: string, suffix: string, widest: boolean): Literal | undefined {
  const value = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  const unsigned = suffix.includes('u');
  const kinds: IntegerKind[] =
    widest || suffix.includes('l') ? ['i64', 'u64'] : ['i32', 'u32', 'i64', 'u64'];
  const dtype = kinds.find((kind) => {
    const allowed = kind[0] === 'i' ? !unsigned : unsigned || digits[0] === '0' || kind === 'u64';
    return allowed && BigInt(conversionTo(kind)(value)) === value;
  });
  return dtype && typed(SCALARS[dtype], value);
}

function readCharacter(text: string): Literal | undefined {
  const [, plain, hex, octal, escaped] =
    /^'(?:([ -[\]-~])|\\(?:x([\da-fA-F]+)|([0-7]{1,3})|(.)))'$/.exec(text) ?? [];
  if (hex ?? octal) return typed(CHAR, Number.parseInt((hex ?? octal) as string, hex ? 16 : 8));
  const character = plain ?? escaped;
  return character ? typed(CHAR, ESCAPES[escaped ?? ''] ?? character.charCodeAt(0)) : undefined;
}

/** A number or character literal. With `widest`, as in `#if`, every integer has 64 bits. */
export function readLiteral(token: Token, widest = false): Literal {
  const text = token.text.toLowerCase().replaceAll("'", '');
  const real = (suffix: string | undefined) => (suffix ? SCALARS.f32 : SCALARS.f64);
  let literal = token.kind === 'character' ? readCharacter(token.text) : undefined;
  if (token.kind === 'number') {
    const integer = INTEGER.exec(text);
    const decimal = integer ? null : DECIMAL.exec(text);
    const hexadecimal = integer ? null : HEXADECIMAL.exec(text);
    if (integer) literal = readInteger(integer[1] as string, integer[2] as string, widest);
    else if (decimal) literal = typed(real(decimal[2]), Number(decimal[1]));
    else if (hexadecimal) {
      const [, whole, fraction = '', exponent, suffix] = hexadecimal;
      const scale = 2 ** (Number(exponent) - 4 * fraction.length);
      literal = typed(real(suffix), Number(BigInt(`0x0${whole}${fraction}`)) * scale);
    }
  }
  if (!literal) throw new NotUnderstood(token, `${token.text} is not a number`);
  return literal;
}
