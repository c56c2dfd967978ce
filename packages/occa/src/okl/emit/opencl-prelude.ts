import type { Program } from '../syntax.ts';
import { INTEGER_NAMES, isFloating, SCALARS, type ScalarType } from '../types.ts';
import { vectorsUsedBy } from './cpp-prelude.ts';
import { OWN_IN_OPENCL } from './library-calls.ts';

const EXTENSIONS = `#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
`;

const OVERLOAD = 'static inline __attribute__((overloadable))';

const ATOMICS = `#define _OKL_OVERLOAD ${OVERLOAD}
#define _OKL_SWAP(space, T, Bits, exchange) \\
  _OKL_OVERLOAD bool _okl_swap(volatile space T *place, T *old, T next) { \\
    const Bits expected = as_##Bits(*old); \\
    const Bits seen = exchange((volatile space Bits *)place, expected, as_##Bits(next)); \\
    *old = as_##T(seen); \\
    return seen == expected; \\
  } \\
  _OKL_OVERLOAD T _okl_load(volatile space T *place) { \\
    T value = 0; \\
    _okl_swap(place, &value, value); \\
    return value; \\
  }
#define _OKL_INTEGER(space, T, prefix) _OKL_SWAP(space, T, T, prefix##_cmpxchg) \\
  _OKL_OVERLOAD T _okl_add(volatile space T *place, T value) { return prefix##_add(place, value); }
#define _OKL_REAL(space, T, Bits, prefix) _OKL_SWAP(space, T, Bits, prefix##_cmpxchg) \\
  _OKL_OVERLOAD T _okl_add(volatile space T *place, T value) { \\
    T old = 0; \\
    while (!_okl_swap(place, &old, old + value)) {} \\
    return old; \\
  }
#define _OKL_BOTH(define, a, b) define(__global, a, b) define(__local, a, b)
_OKL_BOTH(_OKL_INTEGER, int, atomic) _OKL_BOTH(_OKL_INTEGER, uint, atomic)
_OKL_REAL(__global, float, uint, atomic) _OKL_REAL(__local, float, uint, atomic)
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
_OKL_BOTH(_OKL_INTEGER, long, atom) _OKL_BOTH(_OKL_INTEGER, ulong, atom)
#ifdef cl_khr_fp64
_OKL_REAL(__global, double, ulong, atom) _OKL_REAL(__local, double, ulong, atom)
#endif
#endif
`;

/** The functions of C that OpenCL lacks, or has under another name. */
const MACROS: Readonly<Record<string, string>> = {
  assert: '(x) ((void)0)',
  labs: '(x) ((long)abs((long)(x)))',
  llabs: '(x) ((long)abs((long)(x)))',
  ldexpf: '(x, n) ldexp((float)(x), n)',
  nearbyint: '(x) rint(x)',
  nearbyintf: '(x) rint((float)(x))',
  scalbn: '(x, n) ldexp(x, n)',
  scalbnf: '(x, n) ldexp((float)(x), n)',
  lrint: '(x) ((long)rint(x))',
  llrint: '(x) ((long)rint(x))',
  lround: '(x) ((long)round(x))',
  llround: '(x) ((long)round(x))',
};

/** The functions of `OWN_IN_OPENCL` for a scalar or a vector, as the other modes have them. */
function ownFunctions(type: string, { name: lane, dtype }: ScalarType): string {
  const head = `${OVERLOAD} ${type}`;
  const clamp = `${head} _okl_clamp(${type} a, ${lane} low, ${lane} high) {
  return a < low ? (${type})(low) : high < a ? (${type})(high) : a;
}
`;
  if (!isFloating(dtype)) return clamp;
  const functions = `${clamp}${head} _okl_min(${type} a, ${type} b) { return b < a ? b : a; }
${head} _okl_max(${type} a, ${type} b) { return a < b ? b : a; }
${OVERLOAD} ${lane} _okl_length(${type} a) { return sqrt(dot(a, a)); }
${head} _okl_normalize(${type} a) { return a / _okl_length(a); }
`;
  return dtype === 'f64' ? `#ifdef cl_khr_fp64\n${functions}#endif\n` : functions;
}

function ownLibrary(program: Program): string[] {
  if (![...program.names].some((name) => OWN_IN_OPENCL.test(name))) return [];
  const scalars = (['i32', 'u32', 'i64', 'u64', 'f32', 'f64'] as const).map(
    (each) => SCALARS[each],
  );
  return [
    ...scalars.map((type) => ownFunctions(type.name, type)),
    ...vectorsUsedBy(program).map(({ name, lane }) => ownFunctions(name, lane)),
  ];
}

export function openClPrelude(program: Program, common: string, usesAtomics: boolean): string {
  const wanted = (name: string): boolean => program.names.has(name) && !program.declared.has(name);
  const makers = vectorsUsedBy(program).map(({ name, lane, fields }) => {
    const lanes = [...fields.keys()];
    return `#define make_${name}(${lanes}) ((${name})(${lanes.map((field) => `(${lane.name})(${field})`)}))\n`;
  });
  return [
    EXTENSIONS,
    common,
    ...Object.entries(INTEGER_NAMES)
      .filter(([name]) => wanted(name) && /\d_t$/.test(name))
      .map(([name, dtype]) => `#define ${name} ${SCALARS[dtype].name}\n`),
    ...Object.entries(MACROS)
      .filter(([name]) => wanted(name))
      .map(([name, definition]) => `#define ${name}${definition}\n`),
    ...makers,
    ...ownLibrary(program),
    usesAtomics ? ATOMICS : '',
  ].join('');
}
