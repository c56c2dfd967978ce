// Runs random kernels and compares them with JavaScript. It imports no test framework, so that a
// script can run thousands.
import type { Context, DeviceArray } from '@warpline/cuda';
import { defineFunction, defineKernel, KernelError } from '@warpline/kernel';
import { difference } from './compare.ts';
import { generateProgram } from './generate.ts';
import {
  argumentsWith,
  copyBuffers,
  Helper,
  kernelText,
  type Outcome,
  type Program,
  type Uses,
} from './program.ts';
import { runReference } from './reference.ts';

export interface Seeds {
  readonly firstSeed: number;
  readonly cases: number;
}

export interface Finding {
  readonly seed: number;
  readonly runner: string;
  readonly problem: string;
  readonly text: string;
}

export interface Report {
  readonly counts: {
    kernels: number;
    /** Those in which JavaScript meets an index out of range or a false assertion. */
    failing: number;
    /** Runs that were compared with JavaScript, by runner. */
    runs: Record<string, number>;
  };
  readonly findings: Finding[];
}

export interface Runner {
  readonly name: string;
  /** One that does not is spared the kernels with an index out of range. */
  readonly checksIndices: boolean;
  /** Compiles a batch. Gives a function that runs each. */
  prepare(programs: readonly Program[]): Promise<(() => Outcome | Promise<Outcome>)[]>;
}

const BATCH = 25;

export function seedsFromEnvironment(usualCases: number): Seeds {
  const { WARPLINE_TEST_SEED, WARPLINE_TEST_CASES } = process.env;
  return {
    firstSeed: Number(WARPLINE_TEST_SEED ?? 1),
    cases: Number(WARPLINE_TEST_CASES ?? usualCases),
  };
}

const functionOf = (marked: string) => new Function(`return ${kernelText(marked)}`)();

function usesOf(uses: Uses) {
  const entries = Object.entries(uses).map(([name, each]) => {
    if (!(each instanceof Helper)) return [name, each];
    return [
      name,
      each.uses ? defineFunction(usesOf(each.uses), functionOf(each.text)) : functionOf(each.text),
    ];
  });
  return Object.fromEntries(entries);
}

export function define(program: Program, checked = true) {
  const { parameters, text, uses, statesBlock, block, elementType } = program;
  const options = { uses: usesOf(uses), checked, ...(statesBlock && { block }) };
  const definition = defineKernel(parameters, functionOf(text), options);
  return elementType ? definition.of(elementType) : definition;
}

function failureOf(error: unknown): KernelError {
  if (error instanceof KernelError) return error;
  throw error;
}

export const simulator: Runner = {
  name: 'simulate',
  checksIndices: true,
  prepare: async (programs) =>
    programs.map((program) => () => {
      const { grid, block } = program;
      const buffers = copyBuffers(program);
      try {
        define(program).simulate({ grid, block }, ...argumentsWith(program, buffers));
        return { buffers };
      } catch (error) {
        return { failure: failureOf(error) };
      }
    }),
};

export function gpuRunner(gpu: Context, checked: boolean): Runner {
  const launch = async (program: Program, building): Promise<Outcome> => {
    const { grid, block } = program;
    const arrays: Record<string, DeviceArray> = {};
    const kernel = await building;
    try {
      for (const [name, { dtype, data }] of Object.entries(program.buffers)) {
        arrays[name] = gpu.from(data, { from: dtype });
      }
      kernel.launch({ grid, block }, ...argumentsWith(program, arrays));
      const failure = await gpu.synchronize().then(() => undefined, failureOf);
      const reads = Object.entries(arrays).map(async ([name, array]) => [name, await array.read()]);
      return { buffers: Object.fromEntries(await Promise.all(reads)), failure };
    } finally {
      for (const each of [kernel, ...Object.values(arrays)]) each.dispose();
    }
  };
  return {
    name: checked ? 'GPU, checked' : 'GPU, unchecked',
    checksIndices: checked,
    async prepare(programs) {
      const builds = programs.map(async (program) => define(program, checked).build(gpu));
      await Promise.allSettled(builds);
      return programs.map((program, at) => () => launch(program, builds[at]));
    },
  };
}

function textOf({ text, uses }: { text: string; uses?: Uses | undefined }): string {
  const helpers = Object.entries(uses ?? {}).filter(([, each]) => each instanceof Helper);
  return [
    kernelText(text),
    ...helpers.map(([name, each]) => `${name} = ${textOf(each as Helper)}`),
  ].join('\n');
}

/** A kernel that is refused is a finding too, since the generator keeps to the language. */
export async function comparePrograms(
  runners: readonly Runner[],
  programs: Iterable<Program>,
): Promise<Report> {
  const counts = {
    kernels: 0,
    failing: 0,
    runs: Object.fromEntries(runners.map(({ name }) => [name, 0])),
  };
  const findings: Finding[] = [];
  for (const batch of batchesOf(programs)) {
    const cases = batch.map((program) => ({ program, expected: runReference(program) }));
    counts.kernels += cases.length;
    counts.failing += cases.filter(({ expected }) => expected.failures.length > 0).length;
    for (const runner of runners) {
      const chosen = cases.filter(
        ({ expected }) =>
          runner.checksIndices || expected.failures.every(({ index }) => index === undefined),
      );
      const runs = await runner.prepare(chosen.map(({ program }) => program));
      for (const [at, { program, expected }] of chosen.entries()) {
        let problem: string | undefined;
        try {
          problem = difference(program, expected, await runs[at]());
          counts.runs[runner.name]++;
        } catch (error) {
          problem = String(error);
        }
        if (problem)
          findings.push({
            seed: program.seed,
            runner: runner.name,
            problem,
            text: textOf(program),
          });
      }
    }
  }
  return { counts, findings };
}

function* batchesOf(programs: Iterable<Program>): Generator<Program[]> {
  let batch: Program[] = [];
  for (const program of programs) {
    if (batch.push(program) < BATCH) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}

export function* randomPrograms({ firstSeed, cases }: Seeds): Generator<Program> {
  for (let seed = firstSeed; seed < firstSeed + cases; seed++) yield generateProgram(seed);
}

/** Each kernel in JavaScript, in `simulate`, and on the GPU with and without checks. */
export function runRandomKernels(gpu: Context, seeds: Seeds): Promise<Report> {
  return comparePrograms(
    [simulator, gpuRunner(gpu, true), gpuRunner(gpu, false)],
    randomPrograms(seeds),
  );
}

export function describeFindings({ findings }: Report): string[] {
  return findings.map(
    ({ seed, runner, problem, text }) => `Seed ${seed}, ${runner}: ${problem}\n${text}`,
  );
}
