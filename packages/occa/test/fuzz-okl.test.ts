import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { compile } from '@warpline/cuda';
import { CompileError, createDevice, type Mode, translate } from '@warpline/occa';
import {
  asRefusal,
  type Dice,
  fuzz,
  mutateText,
  pump,
  resultOrRefusal,
} from '@warpline/testkit/fuzz';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { ALL_MODES, needsOf } from './modes.ts';

const folder = new URL('kernels/', import.meta.url);

/** Each kernel of the tests by itself, after all that its file declares before it. */
const SAMPLES = readdirSync(folder)
  .filter((name) => name.endsWith('.okl'))
  .sort()
  .flatMap((name) => {
    const text = readFileSync(new URL(name, folder), 'utf8').replace(/^\/\/.*\n/gm, '');
    const kernel = /^(?:@kernel|KERNEL\()[\s\S]*?^\}\n/gm;
    return Array.from(text.matchAll(kernel), ({ 0: own, index }) =>
      (text.slice(0, index).replace(kernel, '') + own).replace(/\n+/g, '\n'),
    );
  });

const WORDS =
  `@kernel @outer @inner @outer(1) @inner(2) @tile(4,@outer,@inner) @tile(0) @shared @exclusive
  @barrier; @barrier("warp"); @atomic @nobarrier @restrict @dim(2,n) @dimOrder(1,0) @max_inner_dims(4)
  @directive("#x") OKL("@outer") _Pragma("unroll") #define #if #else #endif #include #line #pragma ##
  __VA_ARGS__ if else for while do switch case default: break; continue; return; return goto label: typedef
  struct union enum class namespace template<> using operator const static extern constexpr auto void bool
  char unsigned long double float4 size_t sizeof sizeof(int) decltype static_cast<int> [] [0] [2] () (int)
  {} ... -> ++ -- << >> && += /0 %0 1.5f 1u 2147483647 9223372036854775807L 'a' "s" true NULL min sqrt printf`.split(
    /\s+/,
  );

const mutated = (dice: Dice): string => mutateText(dice, SAMPLES, WORDS);

function assertAtUsersLine(error: Error, source: string): void {
  if (!(error instanceof CompileError)) throw error;
  if (/has no @kernel|needs more memory/.test(error.message) || /#\s*(line|\d)/.test(source))
    return;
  const lines = source.split(/\r\n?|\n/).length;
  const isPlaced = error.file === '<source>' && error.line >= 1 && error.line <= lines;
  assert.ok(isPlaced, `Misplaced: ${error.diagnostics[0]?.message}\n${error.message}`);
}

function translateOrRefuse(source: string, mode: Mode): void {
  const result = resultOrRefusal(() => translate({ source, mode }));
  if (result instanceof Error) assertAtUsersLine(result, source);
  else assert.doesNotMatch(result.code, /\bundefined\b|\[object |\bNaN\b/, 'JavaScript leaked out');
}

fuzz("any text is translated, or has an error at the user's line", {
  cases: 80,
  make: mutated,
  check(source) {
    for (const mode of ALL_MODES) translateOrRefuse(source, mode);
  },
});

fuzz('no repetition overflows the stack or takes quadratic time', {
  cases: 2,
  make: (dice) => pump(dice, dice.oneIn(2) ? mutated(dice) : dice.pick(SAMPLES)),
  check: (source) => translateOrRefuse(source, ALL_MODES[source.length % ALL_MODES.length]),
});

/** A mutant that the translator takes. */
const acceptedIn = (mode: Mode) => (dice: Dice) => {
  for (;;) {
    const source = mutated(dice);
    if (!(resultOrRefusal(() => translate({ source, mode })) instanceof Error)) return source;
  }
};

for (const mode of ['Serial', 'OpenMP', 'OpenCL'] as const) {
  describeWith(`in ${mode} mode`, needsOf[mode], () => {
    fuzz("what is translated builds, or has an error at the user's line", {
      cases: 2,
      make: acceptedIn(mode),
      async check(source) {
        await using device = await createDevice({ mode });
        try {
          const [{ name }] = translate({ source, mode }).kernels;
          (await device.buildKernel({ source, name, compiler_flags: '-O0' })).dispose();
        } catch (error) {
          assertAtUsersLine(error, source);
        }
      },
    });
  });
}

describeWith('in CUDA mode', [needs.nvrtc], () => {
  fuzz("what is translated compiles, or has an error at the user's line", {
    cases: 5,
    make: acceptedIn('CUDA'),
    async check(source) {
      try {
        const { code } = translate({ source, mode: 'CUDA' });
        await compile(code, { arch: 'sm_90', output: 'ptx', cache: false });
      } catch (error) {
        assertAtUsersLine(asRefusal(error), source);
      }
    },
  });
});
