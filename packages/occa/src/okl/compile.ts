import { CompileError, type Diagnostic, type KernelParameter } from '@warpline/core';
import type { Mode } from '../modes.ts';
import { traceAliases } from './analyse/aliases.ts';
import { checkHelper, checkHostVariablesUnchanged, checkKernel } from './analyse/checks.ts';
import { summarize } from './analyse/effects.ts';
import { checkGroupVariables } from './analyse/group-variables.ts';
import { checkExpressions } from './analyse/syntax-errors.ts';
import { CudaEmitter } from './emit/cuda.ts';
import { OpenClEmitter } from './emit/opencl.ts';
import { OpenMpEmitter } from './emit/openmp.ts';
import { SerialEmitter } from './emit/serial.ts';
import type { Unit } from './emit/unit.ts';
import { hasNarrowLong, withWideLong } from './emit/wide-long.ts';
import { watchingHeap } from './heap.ts';
import { CUDA_GROUP_LIMITS, type GroupLimits } from './launch/group-shape.ts';
import { compileHostProgram, type HostProgram } from './launch/host-program.ts';
import { assignAxes, topLoops } from './lower/axes.ts';
import { checkLoopAttributes, lowerLoops } from './lower/loops.ts';
import { lowerReturns } from './lower/returns.ts';
import { forgetMemos } from './memo.ts';
import { NameSupply } from './parse/cursor.ts';
import { parseProgram } from './parse/program.ts';
import { confirmUndefined } from './preprocess/assumptions.ts';
import { isBuiltInHeader, isToolchainHeader } from './preprocess/includes.ts';
import { predefinedMacros } from './preprocess/predefined.ts';
import { type Input, preprocess } from './preprocess/preprocessor.ts';
import { describeParameter } from './signature.ts';
import { diagnose, fail, type Source, type Warn } from './source.ts';
import type { Block, FunctionDeclaration, Program } from './syntax.ts';
import { contains, isBarrier, isOuter, withBlocks } from './tree.ts';
import type { Type } from './types.ts';

/** Everything that a translation depends on. */
export interface CompileRequest {
  /** Read in order. The last is the kernel's own source. */
  readonly inputs: readonly Input[];
  readonly includePaths: readonly string[];
  /** The `-I` folders of the mode's compiler. */
  readonly compilerPaths: readonly string[];
  /** Those of its `-include` files that were found, and whether it has any. */
  readonly forcedHeaders: readonly Input[];
  readonly hasForcedHeaders: boolean;
  readonly strictHeaders: boolean;
  readonly addBarriers: boolean;
}

export interface CompiledKernel {
  readonly name: string;
  readonly parameters: readonly KernelParameter[];
  readonly types: readonly Type[];
  /** In the GPU modes, for the kernel that will run. */
  readonly host: HostProgram | undefined;
}

export interface Compilation {
  readonly code: string;
  readonly kernels: readonly CompiledKernel[];
  readonly warnings: readonly Diagnostic[];
  readonly sources: ReadonlyMap<string, Source>;
  /** Whether `code` includes headers of the user's that were not read, and so may change unseen. */
  readonly hasUnreadHeaders: boolean;
}

const MOST_WARNINGS = 100;

function lowerKernel(
  kernel: FunctionDeclaration,
  mode: Mode,
  names: NameSupply,
  warn: Warn,
  mayRun: boolean,
): Block {
  const lowered = lowerLoops(kernel.body ?? [], names);
  checkKernel(kernel, lowered);
  const body = assignAxes(lowered);
  for (const nest of mode === 'Serial' ? [] : topLoops(body, 'outer')) {
    checkHostVariablesUnchanged(nest);
    if (mode !== 'OpenMP' && mayRun) checkGroupVariables(nest);
  }
  const inHostCode = (block: Block): Block =>
    block.map((each) =>
      isOuter(each) ? lowerReturns(each, names, warn) : withBlocks(each, inHostCode),
    );
  return inHostCode(body);
}

/** Works out what the file's functions do, and returns its kernels. */
export function analyse(program: Program): FunctionDeclaration[] {
  const functions = program.items.flatMap((item) =>
    item.kind === 'function' && item.body ? item : [],
  );
  checkExpressions(program.items.filter((item) => item.kind === 'declaration'));
  for (const each of functions) {
    checkExpressions(each.body ?? [], each.isKernel);
    traceAliases(each);
    if (each.isKernel) continue;
    checkHelper(each.body ?? []);
    checkLoopAttributes(each.body ?? []);
    summarize(each, contains(each.body ?? [], isBarrier));
  }
  const kernels = new Map<string, FunctionDeclaration>();
  for (const kernel of functions.filter(({ isKernel }) => isKernel)) {
    const { at } = kernel;
    if (kernels.has(at.text)) fail(at, `there are two kernels named ${at.text}`);
    kernels.set(at.text, kernel);
  }
  return [...kernels.values()];
}

/** What a build adds to a translation. */
export interface Target {
  /** The kernel that will run. By default the first. */
  readonly name?: string | undefined;
  /** Those of the device's groups, in the GPU modes. */
  readonly limits?: GroupLimits;
}

const EMITTERS = {
  Serial: SerialEmitter,
  OpenMP: OpenMpEmitter,
  CUDA: CudaEmitter,
  OpenCL: OpenClEmitter,
};

/** Translates OKL for one mode. */
export function compileOkl(request: CompileRequest, mode: Mode, target?: Target): Compilation {
  try {
    return watchingHeap((request.inputs.at(-1) as Input).name, () =>
      runStages(request, mode, target),
    );
  } finally {
    forgetMemos();
  }
}

function runStages(request: CompileRequest, mode: Mode, target: Target | undefined): Compilation {
  const { name, limits = CUDA_GROUP_LIMITS } = target ?? {};
  const { inputs, addBarriers } = request;
  const main = inputs.at(-1) as Input;
  const onGpu = mode === 'CUDA' || mode === 'OpenCL';
  const warnings = new Map<string, Diagnostic>();
  const warn: Warn = (place, message) => {
    const key = `${place.source?.name} ${place.offset} ${message}`;
    if (warnings.size < MOST_WARNINGS) warnings.set(key, diagnose('warning', place, message));
  };
  const macros = predefinedMacros(mode, onGpu, inputs);
  const { tokens, headers, sources, assumedUndefined } = preprocess(inputs, {
    ...request,
    macros,
    warn,
  });
  const names = new NameSupply();
  const program = parseProgram(tokens, names);
  const kernels = analyse(program);
  if (kernels.length === 0) {
    throw new CompileError([
      { severity: 'error', message: 'the source has no @kernel', file: main.name },
    ]);
  }
  const wanted = kernels.find(({ at }) => name === undefined || at.text === name);
  let host: HostProgram | undefined;
  const unit: Unit = {
    program,
    headers: [...headers],
    names,
    warn,
    lower: (kernel) =>
      lowerKernel(kernel, mode, names, warn, target === undefined || kernel === wanted),
    plan(kernel) {
      const planned = compileHostProgram(kernel, unit.lower(kernel), {
        names,
        warn,
        limits,
        addBarriers,
        hasWarps: mode === 'CUDA',
      });
      if (kernel === wanted) host = planned;
      return planned;
    },
  };
  // The GPU modes include none of the C headers that are built in.
  const readsHeaders = !onGpu || request.hasForcedHeaders || !unit.headers.every(isBuiltInHeader);
  let code = new EMITTERS[mode](unit).emit();
  if (mode !== 'OpenCL' && hasNarrowLong()) code = withWideLong(code, program, mode === 'CUDA');
  return {
    code: code + confirmUndefined(readsHeaders ? assumedUndefined : []),
    kernels: kernels.map((kernel) => ({
      name: kernel.at.text,
      parameters: kernel.parameters.map((parameter) =>
        describeParameter(parameter, mode === 'OpenCL'),
      ),
      types: kernel.parameters.map(({ type }) => type),
      host: kernel === wanted ? host : undefined,
    })),
    warnings: [...warnings.values()],
    sources,
    hasUnreadHeaders: !unit.headers.every(isToolchainHeader),
  };
}
