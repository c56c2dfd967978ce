// Asks NVRTC for a kernel's parameter types, with typedefs and templates resolved. C++ templates
// turn each parameter into five integers (index, kind, element, size, alignment), which then show in
// the mangled name of a variable. Without the index, mangling would abbreviate a repeated type.
import { type DType, dtypes, type ParameterType } from '@warpline/core';

const SCALAR = 0;
const POINTER = 1;
const STRUCT = 2;
const CONST_POINTER = 3;

/** An element's code is its dtype's place in `dtypes` plus one. Zero is any other type. */
const PLAIN_CHAR = dtypes.length + 1;
const code = (dtype: DType): number => dtypes.indexOf(dtype) + 1;

const sized = (sign: 'i' | 'u', type: string): string =>
  `sizeof(${type}) == 8 ? ${code(`${sign}64`)} : ${code(`${sign}32`)}`;

/** By the name of the built-in vectors of each: `float` for `float4`. */
const vectorElements: Readonly<Record<string, readonly [scalar: string, code: number | string]>> = {
  char: ['signed char', code('i8')],
  uchar: ['unsigned char', code('u8')],
  short: ['short', code('i16')],
  ushort: ['unsigned short', code('u16')],
  int: ['int', code('i32')],
  uint: ['unsigned int', code('u32')],
  long: ['long', sized('i', 'long')],
  ulong: ['unsigned long', sized('u', 'long')],
  longlong: ['long long', code('i64')],
  ulonglong: ['unsigned long long', code('u64')],
  float: ['float', code('f32')],
  double: ['double', code('f64')],
};

/** Structs in CUDA's headers, and their pairs. Declaring one is harmless where it is absent. */
const narrowFloats: readonly (readonly [scalar: string, pair: string, dtype: DType])[] = [
  ['__half', '__half2', 'f16'],
  ['__nv_bfloat16', '__nv_bfloat162', 'bf16'],
  ['__nv_fp8_e4m3', '__nv_fp8x2_e4m3', 'f8e4m3'],
  ['__nv_fp8_e5m2', '__nv_fp8x2_e5m2', 'f8e5m2'],
];

const element = (type: string, kind: number, value: number | string): string =>
  `template <> struct __wl_element<${type}> : __wl_is<${kind}, (${value})> {};`;

const probeSource = (floats: typeof narrowFloats): string =>
  [
    'template <int __K, int __C> struct __wl_is { enum { __kind = __K, __code = __C }; };',
    `template <class __T, bool = __is_enum(__T)> struct __wl_element : __wl_is<${STRUCT}, 0> {};`,
    'template <class __T> struct __wl_element<__T, true> : __wl_element<__underlying_type(__T)> {};',
    `template <class __T> struct __wl_element<__T*, false> : __wl_is<${POINTER}, ${code('u64')}> {};`,
    element('bool', SCALAR, code('bool')),
    element('char', SCALAR, PLAIN_CHAR),
    ...Object.entries(vectorElements).flatMap(([vector, [scalar, value]]) => [
      element(scalar, SCALAR, value),
      ...[1, 2, 3, 4].map((width) => element(`struct ${vector}${width}`, STRUCT, value)),
    ]),
    ...floats.flatMap(([scalar, pair, dtype]) => [
      `struct ${scalar}; struct ${pair};`,
      element(scalar, SCALAR, code(dtype)),
      element(pair, STRUCT, code(dtype)),
    ]),
    `template <class __T> struct __wl_bare { typedef __T __type; };
  template <class __T> struct __wl_bare<const __T> : __wl_bare<__T> {};
  template <class __T> struct __wl_bare<volatile __T> : __wl_bare<__T> {};
  template <class __T> struct __wl_bare<const volatile __T> : __wl_bare<__T> {};
  template <class __T, class = void> struct __wl_target { typedef typename __wl_bare<__T>::__type __type; };
  template <class __T, size_t __N> struct __wl_target<__T[__N], void> : __wl_target<__T> {};
  template <class __T, class = void> struct __wl_align { enum { __value = 1 }; };
  template <class __T> struct __wl_align<__T, decltype(void(sizeof(__T)))> { enum { __value = alignof(__T) }; };
  template <class __T> struct __wl_pointer { enum { __kind = ${POINTER} }; };
  template <class __T> struct __wl_pointer<const __T> { enum { __kind = ${CONST_POINTER} }; };
  template <int...> struct __wl_numbers {};
  template <int __I, class __T> struct __wl_parameter {
    typedef __wl_element<__T> __E;
    typedef __wl_numbers<__I, __E::__kind, __E::__code, sizeof(__T), alignof(__T)> __type;
  };
  template <int __I, class __T> struct __wl_parameter<__I, __T*> {
    typedef typename __wl_target<__T>::__type __E;
    typedef __wl_numbers<__I, __wl_pointer<__T>::__kind, __wl_element<__E>::__code, 8, __wl_align<__E>::__value> __type;
  };
  template <int __I, class __T> struct __wl_parameter<__I, __T&> : __wl_parameter<__I, __T*> {};
  template <class, bool> struct __wl_double;
  template <int... __I> struct __wl_double<__wl_numbers<__I...>, false> {
    typedef __wl_numbers<__I..., (__I + sizeof...(__I))...> __type;
  };
  template <int... __I> struct __wl_double<__wl_numbers<__I...>, true> {
    typedef __wl_numbers<__I..., (__I + sizeof...(__I))..., 2 * sizeof...(__I)> __type;
  };
  template <int __N> struct __wl_indices : __wl_double<typename __wl_indices<__N / 2>::__type, __N % 2 == 1> {};
  template <> struct __wl_indices<0> { typedef __wl_numbers<> __type; };
  template <class...> struct __wl_list {};
  template <class, class...> struct __wl_all;
  template <int... __I, class... __A> struct __wl_all<__wl_numbers<__I...>, __A...> {
    typedef __wl_list<typename __wl_parameter<__I, __A>::__type...> __type;
  };
  template <class... __A> __device__
  typename __wl_all<typename __wl_indices<sizeof...(__A)>::__type, __A...>::__type __wl_describe(void (*)(__A...));
  template <class> __device__ char __wl_signature;
  `,
    '',
  ].join('\n');

/** Each goes before the user's macros, which may redefine `float`. The second suits programs with a
 * `__half` of their own. */
export const PROBES: readonly [string, string] = [probeSource(narrowFloats), probeSource([])];

/** The name expression whose lowered name describes a kernel. */
export function probeExpression(kernel: string): string {
  return `&__wl_signature<decltype(__wl_describe(&${kernel}))>`;
}

function toParameterType([
  kind,
  element = 0,
  byteLength = 0,
  alignment = 1,
]: number[]): ParameterType {
  // C++ leaves the sign of `char` open, and bytes are the usual data behind a pointer to one.
  const matching =
    element === PLAIN_CHAR ? (['i8', 'u8'] as const) : dtypes.slice(element - 1, element);
  const [dtype] = matching;
  if (kind === POINTER || kind === CONST_POINTER) {
    const constness = kind === CONST_POINTER && { isConst: true };
    return { kind: 'pointer', alignment, ...(dtype && { dtypes: matching }), ...constness };
  }
  return kind === SCALAR && dtype
    ? { kind: 'scalar', dtype }
    : { kind: 'struct', byteLength, alignment };
}

/** Reads the lowered name of a {@link probeExpression}. */
export function decodeProbe(lowered: string): ParameterType[] {
  const numbers = Array.from(lowered.matchAll(/Li(\d+)E/g), ([, digits]) => Number(digits));
  return Array.from({ length: numbers.length / 5 }, (_, index) =>
    toParameterType(numbers.slice(5 * index + 1, 5 * index + 5)),
  );
}
