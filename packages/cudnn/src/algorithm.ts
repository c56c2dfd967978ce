import { ArgumentError } from '@warpline/core';
import {
  checkInteger,
  checkObject,
  checkOptions,
  describe,
  FactoryMade,
  inspectAs,
} from '@warpline/core/internal';
import { KNOB_NAMES } from './planning/engines.ts';
import { encodeAlgorithm } from './saved-algorithm.ts';

/** What an algorithm is valid for. A saved one is restored only where all of it is the same. */
export interface Platform {
  /** Such as `9.12.0`. */
  readonly cudnnVersion: string;
  /** The GPU's product name. */
  readonly deviceName: string;
  /** Such as `sm_90`. */
  readonly arch: string;
  /** How many the GPU has. */
  readonly multiprocessors: number;
  /** The newest CUDA that the driver supports, as 13000 for 13.0. */
  readonly driverVersion: number;
}

/** All of an algorithm but its compiled plan. */
export interface AlgorithmData {
  readonly platform: Platform;
  readonly graphKey: string;
  /** Which of the graph's programs it runs. */
  readonly form: number;
  readonly engine: number;
  readonly knobs: Readonly<Record<string, number>>;
  readonly notes: readonly string[];
}

/** What {@link Algorithm.copy} changes. */
export interface AlgorithmChanges {
  /** Another engine. It starts with no knob set. */
  readonly engine?: number | undefined;
  /** Knobs to set. The others keep their values. */
  readonly knobs?: Readonly<Record<string, number>> | undefined;
}

/** One way to run a graph: an engine of cuDNN, and its knobs. It is an immutable value. */
export class Algorithm extends FactoryMade {
  /** The engine's index among those for this kind of graph; -1 for a function outside the graph API. */
  readonly engine: number;
  /** Its settings, such as `{ tileSize: 3, stages: 2 }`. */
  readonly knobs: Readonly<Record<string, number>>;
  /** What cuDNN says of the engine, such as `tensorCore`, `nondeterministic` or `runtimeCompilation`. */
  readonly notes: readonly string[];
  /** The `key` of the graph that it is for. */
  readonly graphKey: string;
  /** The cuDNN, GPU and driver that it is for. */
  readonly platform: Platform;
  readonly #form: number;
  readonly #compiled: Uint8Array | undefined;

  /** @internal */
  constructor(data: AlgorithmData, compiled?: Uint8Array) {
    super();
    this.engine = data.engine;
    const knobs = Object.entries(data.knobs).sort(([a], [b]) => (a < b ? -1 : 1));
    this.knobs = Object.freeze(Object.fromEntries(knobs));
    this.notes = Object.freeze([...data.notes]);
    this.graphKey = data.graphKey;
    this.platform = Object.freeze({ ...data.platform });
    this.#form = data.form;
    this.#compiled = compiled;
    Object.freeze(this);
  }

  /** @internal */
  get data(): AlgorithmData {
    const { platform, graphKey, engine, knobs, notes } = this;
    return { platform, graphKey, form: this.#form, engine, knobs, notes };
  }

  /** @internal cuDNN's serialized plan, once one has been built. */
  get compiled(): Uint8Array | undefined {
    return this.#compiled;
  }

  /** The length of what `save` gives. */
  get savedByteLength(): number {
    return this.save().length;
  }

  /** Bytes for `restoreAlgorithm`. One that came from a plan or a timing includes its compiled code. */
  save(): Uint8Array {
    return encodeAlgorithm(this.data, this.#compiled);
  }

  /** A copy, with changes if any are given. cuDNN checks them when a plan is built. */
  copy(changes: AlgorithmChanges = {}): Algorithm {
    checkOptions(changes, 'changes', ['engine', 'knobs']);
    const { engine = this.engine, knobs = {} } = changes;
    checkObject(knobs, 'knobs');
    for (const [name, value] of Object.entries(knobs)) {
      if (!KNOB_NAMES.includes(name)) {
        throw new ArgumentError(
          'Each key of knobs',
          "one of cuDNN's knobs, such as 'tileSize'",
          describe(name),
        );
      }
      checkInteger(value, `knobs.${name}`, -1, 2 ** 31 - 1);
    }
    const changed =
      engine === this.engine
        ? { knobs: { ...this.knobs, ...knobs } }
        : { engine: checkInteger(engine, 'engine', 0, 2 ** 31 - 1), knobs, notes: [] };
    const copy = new Algorithm({ ...this.data, ...changed });
    return copy.equals(this) ? new Algorithm(this.data, this.#compiled) : copy;
  }

  /** Whether both are the same engine and knobs, for the same graph. */
  equals(other: Algorithm): boolean {
    checkAlgorithm(other, 'other');
    return (
      this.graphKey === other.graphKey && this.#form === other.#form && `${this}` === `${other}`
    );
  }

  /** Such as `engine 47 (stages=2, tileSize=3)`. */
  override toString(): string {
    const knobs = Object.entries(this.knobs).map(([name, value]) => `${name}=${value}`);
    return `engine ${this.engine}${knobs.length > 0 ? ` (${knobs.join(', ')})` : ''}`;
  }
}

inspectAs(Algorithm, ({ engine, knobs, notes }) => ({ engine, knobs, notes }));

export function checkAlgorithm(value: unknown, argument: string): void {
  if (!(value instanceof Algorithm))
    throw new ArgumentError(argument, 'an Algorithm', describe(value));
}
