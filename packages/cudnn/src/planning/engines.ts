import { NativeError } from '@warpline/core';
import {
  cudnnBackendBehaviorNote_t,
  cudnnBackendHeurMode_t,
  cudnnBackendKnobType_t,
  cudnnBackendNumericalNote_t,
} from '@warpline/core/raw';
import { lower } from '../graph/lower.ts';
import type { Program } from '../graph/program.ts';
import { type Attribute, descriptors, int64 } from '../native/attributes.ts';
import { DescriptorSet } from '../native/descriptor-set.ts';
import type { Connection } from '../native/library.ts';

/** What plans are built for: the GPU behind a handle, or a profile of one that need not be there. */
export type Target =
  | { readonly handle: Attribute; readonly properties?: undefined }
  | { readonly properties: Attribute; readonly handle?: undefined };

/** An engine, and the settings of its knobs. */
export interface EngineChoice {
  readonly engine: number;
  readonly knobs: Readonly<Record<string, number>>;
}

export interface EngineConfig extends EngineChoice {
  readonly notes: readonly string[];
}

/** Such as `engine 47 (stages=2, tileSize=3)`. */
export function describeEngine({ engine, knobs }: EngineChoice): string {
  const settings = Object.keys(knobs)
    .sort()
    .map((name) => `${name}=${knobs[name]}`);
  return `engine ${engine}${settings.length > 0 ? ` (${settings.join(', ')})` : ''}`;
}

/** A finalized execution plan, and the descriptors behind it. */
export interface NativePlan {
  readonly set: DescriptorSet;
  readonly descriptor: bigint;
  readonly workspaceBytes: number;
}

/** Members of an enum in camel case. One that is newer than the table goes by its number. */
function namesOf(
  members: Readonly<Record<string, number>>,
  prefix: string,
): (code: number) => string {
  const names = new Map<number, string>();
  for (const [member, code] of Object.entries(members)) {
    if (/_COUNTS$|_TYPE_COUNT$/.test(member)) continue;
    const words = member.slice(prefix.length).toLowerCase();
    names.set(
      code,
      words.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()),
    );
  }
  return (code) => names.get(code) ?? `${code}`;
}

const numericalNote = namesOf(cudnnBackendNumericalNote_t, 'CUDNN_NUMERICAL_NOTE_');
const behaviorNote = namesOf(cudnnBackendBehaviorNote_t, 'CUDNN_BEHAVIOR_NOTE_');
const knobName = namesOf(cudnnBackendKnobType_t, 'CUDNN_KNOB_TYPE_');
const MOST_KNOBS = 64;
const MOST_NOTES = 32;

/** The name of every knob, at the position of its code. */
export const KNOB_NAMES: readonly string[] = Array.from({ length: MOST_KNOBS }, (_, code) =>
  knobName(code),
);

/** Gives what `attempt` gives, or else cuDNN's refusal. Any other failure is thrown. */
export async function orRefusal<R>(attempt: Promise<R>): Promise<R | NativeError> {
  try {
    return await attempt;
  } catch (error) {
    if (error instanceof NativeError && error.code !== 'OUT_OF_MEMORY') return error;
    throw error;
  }
}

/** One graph in cuDNN's hands, with the engines that could run it. */
export class Engines implements Disposable {
  readonly #set: DescriptorSet;
  readonly #connection: Connection;
  readonly #target: Target;
  readonly #graph: bigint;

  private constructor(connection: Connection, target: Target, set: DescriptorSet, graph: bigint) {
    this.#connection = connection;
    this.#target = target;
    this.#set = set;
    this.#graph = graph;
  }

  static async open(connection: Connection, target: Target, program: Program): Promise<Engines> {
    using set = new DescriptorSet(connection);
    const graph = await set.buildInBackground('OPERATIONGRAPH', {
      OPERATIONGRAPH_OPS: descriptors(...lower(set, program)),
      OPERATIONGRAPH_HANDLE: target.handle,
    });
    return new Engines(connection, target, set.move(), graph);
  }

  /** What one of cuDNN's heuristics suggests, the most promising first. */
  async suggest(mode: 'A' | 'B' | 'FALLBACK'): Promise<EngineConfig[]> {
    using set = new DescriptorSet(this.#connection);
    const heuristics = await set.buildInBackground('ENGINEHEUR', {
      ENGINEHEUR_OPERATION_GRAPH: descriptors(this.#graph),
      ENGINEHEUR_MODE: ['HEUR_MODE', [cudnnBackendHeurMode_t[`CUDNN_HEUR_MODE_${mode}`]]],
      ENGINEHEUR_DEVICEPROP: this.#target.properties,
    });
    const configs = await set.readInBackground(
      heuristics,
      'ENGINEHEUR_RESULTS',
      'BACKEND_DESCRIPTOR',
      (count) => set.blanks('ENGINECFG', count),
    );
    const choices = set.blanks('KNOB_CHOICE', MOST_KNOBS);
    return Array.from(configs, (config) => {
      const [engine = 0n] = set.read(
        config,
        'ENGINECFG_ENGINE',
        'BACKEND_DESCRIPTOR',
        set.blanks('ENGINE', 1),
      );
      const chosen = set.read(config, 'ENGINECFG_KNOB_CHOICES', 'BACKEND_DESCRIPTOR', choices);
      const knobs = Array.from(chosen, (choice) => {
        const [code = 0] = set.read(
          choice,
          'KNOB_CHOICE_KNOB_TYPE',
          'KNOB_TYPE',
          new Int32Array(1),
        );
        return [knobName(code), set.readInt64(choice, 'KNOB_CHOICE_KNOB_VALUE')] as const;
      });
      return {
        engine: set.readInt64(engine, 'ENGINE_GLOBAL_INDEX'),
        knobs: Object.fromEntries(knobs),
        notes: this.#notesOf(engine),
      };
    });
  }

  /** Builds a plan, which may compile. It takes over the graph, so nothing else can follow. */
  async build(choice: EngineChoice): Promise<NativePlan & { notes: string[] }> {
    const set = this.#set;
    const { engine, config } = await this.#configure(choice);
    const descriptor = await set.buildInBackground('EXECUTION_PLAN', {
      EXECUTION_PLAN_HANDLE: this.#target.handle,
      EXECUTION_PLAN_DEVICEPROP: this.#target.properties,
      EXECUTION_PLAN_ENGINE_CONFIG: descriptors(config),
    });
    return { notes: this.#notesOf(engine), ...takePlan(set, descriptor) };
  }

  [Symbol.dispose](): void {
    this.#set[Symbol.dispose]();
  }

  async #configure({
    engine: index,
    knobs,
  }: EngineChoice): Promise<{ engine: bigint; config: bigint }> {
    const set = this.#set;
    const engine = await set.buildInBackground('ENGINE', {
      ENGINE_OPERATION_GRAPH: descriptors(this.#graph),
      ENGINE_GLOBAL_INDEX: int64(index),
      ENGINE_DEVICEPROP: this.#target.properties,
    });
    const choices = Object.entries(knobs).map(([name, value]) =>
      set.build('KNOB_CHOICE', {
        KNOB_CHOICE_KNOB_TYPE: ['KNOB_TYPE', [KNOB_NAMES.indexOf(name)]],
        KNOB_CHOICE_KNOB_VALUE: int64(value),
      }),
    );
    const config = await set.buildInBackground('ENGINECFG', {
      ENGINECFG_ENGINE: descriptors(engine),
      ENGINECFG_KNOB_CHOICES: choices.length > 0 ? descriptors(...choices) : undefined,
    });
    return { engine, config };
  }

  #notesOf(engine: bigint): string[] {
    const codes = (): Int32Array => new Int32Array(MOST_NOTES);
    const numerical = this.#set.read(engine, 'ENGINE_NUMERICAL_NOTE', 'NUMERICAL_NOTE', codes());
    const behavior = this.#set.read(engine, 'ENGINE_BEHAVIOR_NOTE', 'BEHAVIOR_NOTE', codes());
    return [...Array.from(numerical, numericalNote), ...Array.from(behavior, behaviorNote)];
  }
}

function takePlan(set: DescriptorSet, descriptor: bigint): NativePlan {
  const workspaceBytes = set.readInt64(descriptor, 'EXECUTION_PLAN_WORKSPACE_SIZE');
  return { descriptor, workspaceBytes, set: set.move() };
}

/** cuDNN's own form of a plan: JSON, with any compiled code in it. */
export function serializePlan({ set, descriptor }: NativePlan): Promise<Uint8Array> {
  const attribute = 'EXECUTION_PLAN_JSON_REPRESENTATION';
  return set.readInBackground(descriptor, attribute, 'CHAR', (length) => new Uint8Array(length));
}

/** The inverse of `serializePlan`. It compiles nothing. Without a target, cuDNN would crash. */
export async function deserializePlan(
  connection: Connection,
  target: Target,
  json: Uint8Array,
): Promise<NativePlan> {
  using set = new DescriptorSet(connection);
  const descriptor = await set.buildInBackground('EXECUTION_PLAN', {
    EXECUTION_PLAN_HANDLE: target.handle,
    EXECUTION_PLAN_DEVICEPROP: target.properties,
    EXECUTION_PLAN_JSON_REPRESENTATION: ['CHAR', json],
  });
  return takePlan(set, descriptor);
}
