import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CompileError, compile } from '@warpline/cuda';
import { asRefusal, type Dice, fuzz, mutateText, mutateValue, pump } from '@warpline/testkit/fuzz';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { afterAll } from 'vitest';
import { parseDiagnostics } from '../dist/compile/diagnostics.js';
import { findDependencies } from '../dist/compile/includes.js';
import { sourceNameOf } from '../dist/compile/mangling.js';
import { prepareJob } from '../dist/compile/options.js';
import { scanKernels } from '../dist/compile/source-scan.js';
import { CALLEE, SAXPY } from './support.ts';

const target = { arch: 'sm_90', output: 'ptx', cache: false } as const;

const SOURCES = [
  SAXPY + CALLEE,
  `namespace outer { namespace {
    struct Pair { int a; float b; };
    __global__ void __launch_bounds__(128, 2) first(Pair pair, const float (*rows)[4], int n = 3) {
      const char* note = R"x(a ) " /* )x"; // a comment
      printf("%s %c\\n", note, '}');
    } }
    template <class T, int N> __global__ void second(T* x) { x[N] = 1'000; }
    template __global__ void second<float, 2>(float*);
  }
  #define KERNEL(name) __global__ void name(double* é) { *é = 1; }
  KERNEL(third)`,
];
const WORDS =
  `__global__ __device__ namespace template static void extern operator __attribute__((used))
  #include #define #if #endif #pragma %: "C" inline struct __half`.split(/\s+/);
const mutated = (dice: Dice) => mutateText(dice, SOURCES, WORDS);
const sometimesPumped = (dice: Dice, text: string) => (dice.oneIn(12) ? pump(dice, text) : text);

fuzz('the scan of any text gives names that are in it', {
  cases: 120,
  make: (dice) => sometimesPumped(dice, mutated(dice)),
  check(text) {
    for (const name of new Set(scanKernels(text).map((kernel) => kernel.name))) {
      assert.ok(text.replace(/\\\n/g, '').includes(name), 'A name was made up');
    }
  },
});

fuzz('any source is taken as a job, or refused', {
  cases: 80,
  make: (dice) => sometimesPumped(dice, mutateText(dice, [...SOURCES, 'kernels/a b.cu'], WORDS)),
  check: (text) =>
    prepareJob(text, { ...target, defines: { V: text.replaceAll('\n', ' ') } }).catch(asRefusal),
});

const OPTIONS = {
  ...target,
  name: 'a.cu',
  defines: { N: 4, 'F(x)': 'x' },
  headers: { 'a.h': '' },
  includePaths: ['.'],
  kernels: ['k<int>'],
  flags: ['-w'],
  maxRegisters: 32,
  standard: 'c++17',
};

fuzz('any options are taken, or refused', {
  cases: 1000,
  make: (dice) => mutateValue(dice, OPTIONS),
  check: (options) => prepareJob(SAXPY, options).catch(asRefusal),
});

const SYMBOLS = [
  '_Z5saxpyifPKfPf',
  '_ZN1a12_GLOBAL__N_11bL1kIfLi2EEEvPT_',
  '__nv_static_27__ab_cu_Z1kv',
];

fuzz('any symbol has a name', {
  cases: 120,
  make: (dice) =>
    sometimesPumped(
      dice,
      mutateText(
        dice,
        SYMBOLS.map((each) => [...each].join(' ')),
      ),
    ).replaceAll(' ', '') || 'k',
  check: (symbol) => assert.ok(sourceNameOf(symbol).name),
});

const LOG = `kernel.cu(2): error: identifier "é" is undefined
    x[0] = é;
           ^
          detected during instantiation of "void k(T *) [with T=int]" at line 4

a (1).h(7): warning #177-D: variable "v" was declared but never referenced
kernel.cu(1): catastrophic error: cannot open source file "b.h"
At end of source: error: expected a "}"
ptxas fatal   : Unresolved extern function '_Z1pf'
nvrtc: error: invalid value for --gpu-architecture (-arch)`;

fuzz('any log gives diagnostics that an error can show', {
  cases: 120,
  make: (dice) => sometimesPumped(dice, mutateText(dice, [LOG])),
  check(log) {
    const diagnostics = parseDiagnostics(log, { name: 'kernel.cu', text: SAXPY, headers: {} });
    for (const { column = 1 } of diagnostics) assert.ok(column >= 1, 'A column is not positive');
    new CompileError(diagnostics, log);
  },
});

const INCLUDES = [
  '#include "v.h"',
  '/* a */ # /* b\n */ include /* c */ <v.h> // d',
  `#if 1'0 > '"'\n%:inc\\\nlude "./v.h"\n#endif`,
  '__device__ auto a = u8R"x(" /*\n)x";\n#include <.//v.h>\n/* */',
  "#if 0\nit's /* not\n#endif\n#include <v.h>\n// */",
  '#define HAS __has_include\n#if HAS("v.h")\n#error header was read\n#endif',
];
const INCLUDE_WORDS = [
  '??=',
  '??/\n',
  '\\ \n',
  '\f',
  '\v',
  'LR"(',
  ')"',
  '_next',
  'import',
  '#',
  '%:',
  "'",
];

const folder = mkdtempSync(join(tmpdir(), 'warpline-fuzz-'));
afterAll(() => rmSync(folder, { recursive: true }));

fuzz('the includes of any text are followed', {
  cases: 50,
  make: (dice) => sometimesPumped(dice, mutateText(dice, INCLUDES, INCLUDE_WORDS)),
  check: (text) =>
    findDependencies(
      { name: 'a.cu', text, prelude: '', headers: {}, flags: [], includePaths: [folder] },
      [],
    ),
});

/** Each parameter's declaration around its name, and what the compiler must say of it. */
const PARAMETERS = [
  ['int %', 'i32'],
  ['const unsigned long long %', 'u64'],
  ['real %', 'f64'],
  ['const float* __restrict__ %', 'f32*'],
  ['short %[][3]', 'i16*'],
  ['float (*%)[4]', 'f32*'],
  ['void (*%)(int a, int b)', '*'],
  ['Two<int, Two<char, short>> %', '8 bytes'],
  ['Sized<(2 > 1)> %', '1 bytes'],
  ['Sized<1 << 2> %', '4 bytes'],
  ['decltype(1 == 1) %', 'bool'],
  ['const __grid_constant__ float4 %', '16 bytes'],
  ['[[maybe_unused]] bool %', 'bool'],
];
const PRELUDE = `typedef double real; template <class A, class B> struct Two { A a; B b; };
  template <int N> struct Sized { char bytes[N]; };`;
const NOISE = [
  '// __global__ void fake(int z) {',
  '/* } namespace wrong { */',
  'static_assert(sizeof("} __global__ void fake(int z) {"), "{");',
  "static_assert('}' != '\\'' && 1'000 != '{', \"\");",
  'static_assert(sizeof(u8R"(")} ")"), "");',
];

function writtenKernels(dice: Dice) {
  const gap = () => dice.pick([' ', ' ', '\n', ' /* ) , */ ', ' // (\n', ' \\\n']);
  const kernels = dice.some(1, 5, (index) => {
    const name = `${dice.pick(['k', 'kernel_', 'I', 'L2E', '_z'])}${index}`;
    const scopes = dice.some(0, 2, () => dice.pick(['a', 'E', 'b::c', '']));
    const isC = !scopes.includes('') && dice.oneIn(3);
    const parameters = dice.some(0, 4, (n) => [...dice.pick(PARAMETERS), `p${n}`]);
    const head = [
      isC ? 'extern "C"' : dice.pick(['', 'static']),
      ...dice.pick([
        ['__global__', 'void'],
        ['void', '__global__'],
      ]),
      dice.pick(['', '__launch_bounds__((64), 1)']),
      name,
      `(${parameters.map(([text, , own]) => gap() + text.replace('%', own)).join(',')})`,
      '{}',
    ];
    // An unnamed namespace that held a named one would make that name ambiguous.
    const opening = scopes.map((scope, depth) =>
      scope ? `${scope.replace(/\w+/g, `$&${index}_${depth}`)}` : '',
    );
    return {
      text: `${opening.map((scope) => `namespace ${scope} {`).join(gap())}${dice.pick(NOISE)}\n${head.map((word) => word + gap()).join('')}${'}'.repeat(scopes.length)}`,
      signature: `${[...(isC ? [] : opening.filter(Boolean)), name].join('::')}(${parameters.map(([, type, own]) => `${own}: ${type}`)})`,
    };
  });
  return {
    source: [PRELUDE, ...kernels.map(({ text }) => text)].join('\n'),
    signatures: kernels.map(({ signature }) => signature).sort(),
  };
}

const spell = (type) =>
  type.kind === 'pointer' ? `${type.dtypes ?? ''}*` : (type.dtype ?? `${type.byteLength} bytes`);

describeWith('against NVRTC', [needs.nvrtc], () => {
  fuzz('kernels are reported as they were written', {
    cases: 6,
    make: writtenKernels,
    async check({ source, signatures }) {
      const { kernels } = await compile(source, target);
      const reported = kernels.map(
        ({ name, parameters }) =>
          `${name}(${parameters?.map((each) => `${each.name}: ${spell(each.type)}`)})`,
      );
      assert.deepEqual(reported.sort(), signatures);
    },
  });

  fuzz("any source compiles, or has an error at the user's line", {
    cases: 15,
    make: mutated,
    async check(source) {
      const result = await compile(source, target).catch(asRefusal);
      if (!(result instanceof CompileError)) return;
      assert.doesNotMatch(result.message, /__wl_|warpline-prelude/);
      assert.ok(result.diagnostics.length > 0, `The log was not understood\n${result.log}`);
      if (result.file !== 'kernel.cu' || /#\s*\d/.test(source)) return;
      assert.ok(result.line <= source.split(/\r\n?|\n/).length + 1, 'The line is past the end');
    },
  });

  fuzz('a header that the compiler reads is part of the key', {
    cases: 15,
    make: (dice) =>
      dice.oneIn(4) ? dice.pick(INCLUDES) : mutateText(dice, INCLUDES, INCLUDE_WORDS),
    async check(source) {
      const options = { ...target, includePaths: [folder] };
      const job = await prepareJob(source, options).catch(asRefusal);
      if (job instanceof Error) return;
      rmSync(join(folder, 'v.h'), { force: true });
      const before = await findDependencies(job, []);
      writeFileSync(join(folder, 'v.h'), '#error header was read\n');
      const { fingerprint } = await findDependencies(job, []);
      if (fingerprint === undefined || fingerprint !== before.fingerprint) return;
      const compiled = () => compile(source, options).catch(asRefusal);
      const withHeader = await compiled();
      rmSync(join(folder, 'v.h'));
      assert.ok((await compiled()).log === withHeader.log, 'The header was missed');
    },
  });
});
