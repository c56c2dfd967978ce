import { type Backend, CompileError } from '@warpline/core';
import type { ObjectCodeParts } from '../object-code.ts';
import { ptxEntries, ptxVariables } from '../ptx.ts';
import { adviceOnNvrtc } from './advice.ts';
import { amend, withTestedMacros } from './amendments.ts';
import { handleNamedIn } from './cuda-types.ts';
import { debugJob, reflect } from './debug-job.ts';
import { describeProgram, listKernels, needsReflection } from './description.ts';
import { parseDiagnostics } from './diagnostics.ts';
import { sourceNameOf, variableNameOf } from './mangling.ts';
import { type NvrtcRun, runNvrtc } from './nvrtc.ts';
import { type Job, relocatablePtxJob } from './options.ts';
import { decodeProbe, PROBES, probeExpression } from './signature-probe.ts';
import {
  scanConstants,
  scanKernels,
  seemsToHaveVariables,
  type WrittenKernel,
} from './source-scan.ts';

type Success = Extract<NvrtcRun, { succeeded: true }>;

/** The kernels in an image that a plain name can refer to. */
function nameableKernels({ ptx }: Success): string[] {
  const names = ptxEntries(ptx).map(({ symbol }) => sourceNameOf(symbol));
  return [...new Set(names.filter(({ isTemplate }) => !isTemplate).map(({ name }) => name))];
}

/** Compiles a job with NVRTC, and learns the types of its kernels and variables. */
export class NvrtcBuild {
  readonly #backend: Backend;
  /** It is amended where a failure shows that the source needs more. */
  #job: Job;
  readonly #cudaMajor: number;
  readonly #texts: readonly string[];
  readonly #written: readonly WrittenKernel[];

  constructor(backend: Backend, job: Job, cudaMajor: number, headerTexts: readonly string[]) {
    this.#backend = backend;
    this.#cudaMajor = cudaMajor;
    this.#texts = [job.text, ...headerTexts];
    this.#job = withTestedMacros(job, this.#texts);
    this.#written = this.#texts.flatMap(scanKernels);
  }

  async run(): Promise<ObjectCodeParts> {
    return this.#describe(...(await this.#compile()));
  }

  /**
   * NVRTC must be told the kernels' names before it compiles. Those seen in the text are usually
   * all, and then one run is enough. Otherwise a plain run lists them, or shows the user's errors.
   */
  async #compile(): Promise<[result: Success, ptx: string]> {
    const isLto = this.#job.output === 'ltoir';
    if (!isLto) {
      const guessed = this.#written.filter(({ isTemplate }) => !isTemplate).map(({ name }) => name);
      const attempt = await this.#amending(() => this.#probe(guessed, PROBES[0]));
      if (attempt.succeeded && nameableKernels(attempt).every((name) => guessed.includes(name))) {
        return [attempt, attempt.ptx];
      }
    }
    // LTO-IR does not list its kernels, so they are read from PTX.
    const plain = await this.#plain(isLto);
    for (const probe of PROBES) {
      let names = nameableKernels(plain);
      for (;;) {
        const attempt = await this.#probe(names, probe);
        if (attempt.succeeded) return [attempt, attempt.ptx || plain.ptx];
        // A name that cannot be asked about, such as an overloaded one, is quoted in the log.
        const others = names.filter((name) => !attempt.log.includes(this.#expressionFor(name)));
        if (others.length === names.length) break;
        names = others;
      }
    }
    return [isLto ? await this.#plain(false) : plain, plain.ptx];
  }

  /** Compiles again for as long as a failure shows something that can be supplied. */
  async #amending(compile: () => Promise<NvrtcRun>): Promise<NvrtcRun> {
    for (;;) {
      const result = await compile();
      const amended = !result.succeeded && amend(this.#job, result.log);
      if (!amended) return result;
      this.#job = amended;
    }
  }

  /** The symbol of an `extern "C"` kernel does not tell its namespace, so the text must. */
  #expressionFor(name: string): string {
    const written = this.#written.filter((kernel) => kernel.name === name);
    const isGlobal = written.some(({ qualifiedName }) => qualifiedName === name);
    return probeExpression(isGlobal ? name : (written[0]?.qualifiedName ?? name));
  }

  #run(job: Job, probed: readonly string[] = []): Promise<NvrtcRun> {
    const expressions = new Set([...job.kernels.map((name) => `&${name}`), ...probed]);
    return runNvrtc(this.#backend, job, [...expressions]);
  }

  #probe(names: readonly string[], probe: string): Promise<NvrtcRun> {
    const job = this.#job;
    const probed = [...job.kernels, ...names].map((name) => this.#expressionFor(name));
    const prelude = probed.length > 0 ? probe + job.prelude : job.prelude;
    return this.#run({ ...job, prelude }, probed);
  }

  async #plain(asRelocatablePtx: boolean): Promise<Success> {
    const result = await this.#amending(() =>
      this.#run(asRelocatablePtx ? relocatablePtxJob(this.#job) : this.#job),
    );
    if (result.succeeded) return result;
    const { log } = result;
    const advice = adviceOnNvrtc(log, this.#cudaMajor, this.#job.text);
    throw new CompileError(parseDiagnostics(log, this.#job), log, advice);
  }

  #debug(): Promise<NvrtcRun> {
    const job = this.#job;
    return this.#run(debugJob(job.output === 'ltoir' ? relocatablePtxJob(job) : job));
  }

  /** NVRTC puts plain constants in device memory too. Their types are not worth a second run. */
  #hasVariables(symbols: readonly string[]): boolean {
    if (symbols.length === 0) return false;
    if (this.#texts.some(seemsToHaveVariables)) return true;
    const constants = new Set(this.#texts.flatMap(scanConstants));
    return symbols.some((symbol) => !constants.has(variableNameOf(symbol).replace(/.*::/, '')));
  }

  async #describe({ bytes, log, loweredNames }: Success, ptx: string): Promise<ObjectCodeParts> {
    const { name, output: kind, kernels: requested } = this.#job;
    const symbols = requested.map((each) => [each, loweredNames.get(`&${each}`)] as const);
    const kernels = listKernels(ptxEntries(ptx), symbols).map((kernel) => {
      const source = sourceNameOf(kernel.symbol);
      const asked = kernel.requested ?? (source.isTemplate ? undefined : source.name);
      const probed = asked && loweredNames.get(this.#expressionFor(asked));
      return probed ? { ...kernel, probed: decodeProbe(probed) } : kernel;
    });
    // The probe cannot tell a texture from the integer that it is a typedef of.
    const isNeeded =
      this.#job.reflect &&
      (kernels.some(needsReflection) ||
        this.#hasVariables(ptxVariables(ptx)) ||
        [this.#job.prelude, ...this.#texts].some(handleNamedIn));
    const { reflection, warning = '' } = isNeeded
      ? await reflect(await this.#debug(), this.#texts)
      : {};
    const description = describeProgram(kernels, ptx, this.#written, reflection);
    return { name, kind, bytes, log: log + warning, ...description };
  }
}
