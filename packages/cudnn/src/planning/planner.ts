import { ArgumentError, NativeError, WarplineError } from '@warpline/core';
import { cacheKey, checkSignal, readCache, writeCache } from '@warpline/core/internal';
import { Algorithm, checkAlgorithm, type Platform } from '../algorithm.ts';
import type { OperationGraph } from '../graph/graph.ts';
import { nativeShapes } from '../graph/native-shapes.ts';
import type { Program } from '../graph/program.ts';
import { routineShapes } from '../graph/routine-shapes.ts';
import type { Connection } from '../native/library.ts';
import { checkPlatform, decodeAlgorithm } from '../saved-algorithm.ts';
import {
  deserializePlan,
  type EngineConfig,
  Engines,
  orRefusal,
  serializePlan,
  type Target,
} from './engines.ts';
import { type Executable, PlanExecutable } from './executable.ts';
import { patternProblem } from './fusion-patterns.ts';
import { type Limits, objectionTo } from './limits.ts';
import { noEngine } from './no-engine.ts';
import { RoutineExecutable } from './routine-executable.ts';

/** Where plans are made. */
export interface Site extends Connection {
  readonly platform: Platform;
  /** Lends a target that nothing else uses until `work` settles. */
  withTarget<R>(work: (target: Target) => Promise<R>): Promise<R>;
  /** Destroys an executable at a moment when that stalls nothing. */
  discard(executable: Executable): void;
}

/** An algorithm made ready to run. Whoever gets it discards the executable. */
export interface Built {
  /** With its notes and its compiled plan filled in. */
  readonly algorithm: Algorithm;
  readonly executable: Executable;
}

/** How a cached algorithm was chosen. */
export type Choice = 'heuristics' | 'tuning';

const ROUTINE: EngineConfig = { engine: -1, knobs: {}, notes: [] };

/** Finds, builds and caches the algorithms of one graph, within limits. It touches no device memory. */
export class Planner {
  readonly graph: OperationGraph;
  readonly limits: Limits;
  readonly #site: Site;
  readonly #signal: AbortSignal | undefined;
  /** What became of the engines that were found and not used. */
  readonly #setbacks = new Set<string>();

  constructor(site: Site, graph: OperationGraph, limits: Limits, signal?: AbortSignal) {
    checkSignal(signal);
    this.#site = site;
    this.graph = graph;
    this.limits = limits;
    this.#signal = signal;
  }

  /** Every algorithm that cuDNN suggests and the limits allow, the most promising first. */
  async candidates(): Promise<Algorithm[]> {
    const found: Algorithm[] = [];
    for await (const algorithm of this.#suggestions(['A', 'B', 'FALLBACK'])) found.push(algorithm);
    if (found.length === 0) throw this.failure();
    return found;
  }

  /** The first suggestion that builds and fits the workspace limit. */
  async buildFirst(): Promise<Built> {
    for await (const algorithm of this.#suggestions(['A', 'FALLBACK'])) {
      const built = await orRefusal(this.build(algorithm));
      if (built instanceof NativeError) this.noteFailure(built);
      else if (this.fits(built)) return built;
      else this.#site.discard(built.executable);
    }
    throw this.failure();
  }

  /** Refuses what is no algorithm for this graph on this platform. */
  check(algorithm: Algorithm, argument: string): Program {
    checkAlgorithm(algorithm, argument);
    checkPlatform(algorithm.platform, this.#site.platform);
    const program = this.graph.programs[algorithm.data.form];
    if (algorithm.graphKey === this.graph.key && program) return program;
    const received = 'one for a graph with other operations, tensors or names';
    throw new ArgumentError(argument, 'an algorithm for this graph', received);
  }

  /** Builds one algorithm, or restores its compiled plan. It does not look at the workspace limit. */
  async build(algorithm: Algorithm): Promise<Built> {
    const program = this.check(algorithm, 'algorithm');
    checkSignal(this.#signal);
    const built = await this.#site.withTarget((target) => this.#build(target, program, algorithm));
    try {
      checkSignal(this.#signal);
      const objection = objectionTo(built.algorithm.notes, program, this.limits);
      if (!objection) return built;
      throw new ArgumentError(
        'algorithm',
        'one that the options allow',
        `${algorithm}, which ${objection}`,
      );
    } catch (error) {
      this.#site.discard(built.executable);
      throw error;
    }
  }

  fits({ executable: { workspaceBytes } }: Built): boolean {
    const limit = this.limits.workspaceLimitBytes;
    if (workspaceBytes <= limit) return true;
    this.#setbacks.add(`An engine needs more workspace than the limit of ${limit} bytes.`);
    return false;
  }

  noteFailure(error: Error): void {
    this.#setbacks.add(`An engine failed: ${error.message.replaceAll('\n', ' ')}`);
  }

  /** The error that says why nothing could be used. */
  failure(): WarplineError {
    return noEngine(this.graph, this.#site.platform.cudnnVersion, this.#setbacks);
  }

  /** What `remember` stored, here or in another process. An entry that fails to restore is a miss. */
  async recall(choice: Choice): Promise<Built | undefined> {
    const saved = await readCache(this.#cacheKey(choice));
    try {
      return saved && (await this.build(new Algorithm(...decodeAlgorithm(saved))));
    } catch (error) {
      checkSignal(this.#signal);
      if (error instanceof WarplineError) return undefined;
      throw error;
    }
  }

  remember(choice: Choice, algorithm: Algorithm): Promise<void> {
    return writeCache(this.#cacheKey(choice), algorithm.save());
  }

  #cacheKey(choice: Choice): string {
    // The shapes that cuDNN is told are built into a plan, and a release may correct them.
    const told = this.graph.programs.map(
      (program) => routineShapes(program) ?? nativeShapes(program),
    );
    return cacheKey('cudnn', choice, this.graph.key, told, this.#site.platform, this.limits);
  }

  /** Asks each heuristic only once the earlier ones are used up. */
  async *#suggestions(modes: readonly ('A' | 'B' | 'FALLBACK')[]): AsyncGenerator<Algorithm> {
    const { platform } = this.#site;
    for (const [form, program] of this.graph.programs.entries()) {
      const seen = new Set<string>();
      for (const mode of modes) {
        for (const config of await this.#suggest(program, mode)) {
          const algorithm = new Algorithm({ platform, graphKey: this.graph.key, form, ...config });
          if (seen.has(`${algorithm}`)) continue;
          seen.add(`${algorithm}`);
          const objection = objectionTo(config.notes, program, this.limits);
          if (objection) this.#setbacks.add(`An engine ${objection}.`);
          else yield algorithm;
        }
      }
    }
  }

  async #suggest(program: Program, mode: 'A' | 'B' | 'FALLBACK'): Promise<EngineConfig[]> {
    checkSignal(this.#signal);
    if (program.routine) return [ROUTINE];
    if (patternProblem(program)) return [];
    const configs = await this.#site.withTarget(async (target) => {
      checkSignal(this.#signal);
      const suggest = async (): Promise<EngineConfig[]> => {
        using engines = await Engines.open(this.#site, target, program);
        return await engines.suggest(mode);
      };
      return orRefusal(suggest());
    });
    if (!(configs instanceof NativeError)) return configs;
    // Not every kind of graph has this heuristic.
    if (mode !== 'B') this.#setbacks.add(configs.message.replaceAll('\n', ' '));
    return [];
  }

  async #build(target: Target, program: Program, algorithm: Algorithm): Promise<Built> {
    const site = this.#site;
    // It may have waited long for a target.
    checkSignal(this.#signal);
    if (program.routine) {
      if (`${algorithm}` !== `engine ${ROUTINE.engine}`) {
        throw new ArgumentError(
          'algorithm',
          `engine -1, which is all that ${program.routine.name} has`,
          `${algorithm}`,
        );
      }
      const handle = target.handle?.[1][0] as bigint | undefined;
      return {
        algorithm,
        executable: new RoutineExecutable(site, program, program.routine, handle),
      };
    }
    if (algorithm.compiled) {
      const plan = await deserializePlan(site, target, algorithm.compiled);
      return { algorithm, executable: new PlanExecutable(site, program, plan) };
    }
    using engines = await Engines.open(site, target, program);
    const plan = await engines.build(algorithm);
    // An engine whose plans cannot be serialized is built again from its knobs.
    const compiled = await serializePlan(plan).catch(() => undefined);
    return {
      algorithm: new Algorithm({ ...algorithm.data, notes: plan.notes }, compiled),
      executable: new PlanExecutable(site, program, plan),
    };
  }
}
