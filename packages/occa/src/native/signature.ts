import { ArgumentError, CompileError } from '@warpline/core';
import { describe } from '@warpline/core/internal';
import type { BuildRequest } from '../engine/engine.ts';
import type { DeviceMode } from '../modes.ts';
import { hasNarrowLong } from '../okl/emit/wide-long.ts';
import { MacroTable } from '../okl/preprocess/macros.ts';
import { type Input, preprocess } from '../okl/preprocess/preprocessor.ts';
import { fail } from '../okl/source.ts';
import type { Tokens, Variable } from '../okl/syntax.ts';
import { closingOf, words } from '../okl/tokens.ts';
import { readPrototypes } from './declarations.ts';
import { withNarrowLong } from './narrow-long.ts';

export type Language = 'c' | 'c++' | 'opencl';

/** A kernel's parameters as we read them, which its compiler has yet to confirm. */
export interface Prototype {
  readonly parameters: readonly Variable[];
  /** The list as it was written, with OpenCL's address spaces. */
  readonly spelled: Tokens;
}

const GPU_CPP = ['__global__', '__launch_bounds__(...)'];

/** What each compiler defines that sources commonly ask for, or that says nothing of a type. */
function macrosOf(mode: DeviceMode, language: Language): Input {
  const definitions = [
    ...(language === 'c++' ? ['__cplusplus 201703L'] : []),
    ...(mode === 'OpenMP' ? ['_OPENMP 201511'] : []),
    ...(mode === 'CUDA' ? ['__CUDACC__ 1', ...GPU_CPP] : []),
    ...(mode === 'HIP' ? ['__HIPCC__ 1', ...GPU_CPP] : []),
    ...(mode === 'OpenCL' ? ['__OPENCL_VERSION__ 120', 'cl_khr_fp64 1'] : []),
  ];
  return { name: '<built-in>', text: definitions.map((each) => `#define ${each}\n`).join('') };
}

const OPENCL_WORDS =
  words(`kernel global constant local private __kernel __global __constant __local
  __private`);

function read(request: BuildRequest, inputs: readonly Input[], language: Language): Prototype {
  const { source, name } = request;
  const { tokens: written } = preprocess(inputs, {
    ...source,
    includePaths: [...source.includePaths, ...source.compilerPaths],
    macros: new MacroTable(),
    strictHeaders: false,
    isReadAgain: true,
    warn() {},
  });
  const tokens = language !== 'opencl' && hasNarrowLong() ? withNarrowLong(written) : written;
  const plain = tokens.filter(({ text }) => language !== 'opencl' || !OPENCL_WORDS.has(text));
  const functions = readPrototypes(plain);
  const kernel = functions.findLast(({ at }) => at.text === name);
  if (!kernel) {
    const names = [...new Set(functions.map(({ at }) => at.text))].join(', ');
    const expected = `one of the functions that Warpline can read (${names}), or given with its signature`;
    throw new ArgumentError('name', expected, describe(name));
  }
  const { at, result, parameters } = kernel;
  if (result.kind !== 'void') fail(at, `the kernel ${at.text} must return void`);
  const open = tokens.indexOf(at) + 1;
  const spelled = tokens.slice(open + 1, closingOf(tokens, open));
  for (const { at: place, type } of parameters) {
    if (type.kind === 'unknown' || type.kind === 'void' || type.kind === 'array')
      fail(
        place,
        `the type of ${place.text} is unknown, or its layout is not plain; pass a pointer`,
      );
  }
  return { parameters, spelled };
}

/** Reads a kernel's parameters from its source, or from the `signature` that was given. */
export function readPrototype(
  request: BuildRequest,
  mode: DeviceMode,
  language: Language,
): Prototype {
  const { name, signature } = request;
  const inputs = [macrosOf(mode, language), ...request.source.inputs];
  const declared = { name: '<signature>', text: `void ${name}(${signature});` };
  try {
    return read(request, signature === undefined ? inputs : [...inputs, declared], language);
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    if (signature !== undefined) return read(request, [...inputs.slice(0, -1), declared], language);
    const advice = `. If the source is right, give the signature of ${name}`;
    const diagnostics = error.diagnostics.map((each) => ({
      ...each,
      message: each.message + advice,
    }));
    throw new CompileError(diagnostics);
  }
}
