import { ArgumentError } from '@warpline/core';
import {
  checkInteger,
  checkObject,
  checkOptions,
  describe,
  FactoryMade,
  inspectAs,
} from '@warpline/core/library';
import type { AlgorithmData, Part, Platform } from './algorithm-data.ts';
import { describeEngine, KNOB_NAMES } from './planning/engines.ts';
import { encodeAlgorithm, versionFor } from './saved-algorithm.ts';

/** What {@link Algorithm.copy} changes. */
export interface AlgorithmChanges {
  /** Another engine. It starts with no knob set. */
  readonly engine?: number | undefined;
  /** Knobs to set. The others keep their values. */
  readonly knobs?: Readonly<Record<string, number>> | undefined;
}

/**
 * One way to run a graph: an engine of cuDNN, and its knobs, for each part that cuDNN runs. The
 * properties are those of the first. It is an immutable value.
 */
export class Algorithm extends FactoryMade {
  /** The engine's index among those for this kind of graph; -1 where all of it is generated code. */
  readonly engine: number;
  /** Its settings, such as `{ tileSize: 3, stages: 2 }`. */
  readonly knobs: Readonly<Record<string, number>>;
  /** What cuDNN says of the engine, such as `tensorCore`, `nondeterministic` or `runtimeCompilation`. */
  readonly notes: readonly string[];
  /** The `key` of the graph that it is for. */
  readonly graphKey: string;
  /** The cuDNN, GPU and driver that it is for. */
  readonly platform: Platform;
  readonly #form: number | string;
  readonly #others: AlgorithmData['others'];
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
    this.#others = data.others;
    this.#compiled = compiled;
    Object.freeze(this);
  }

  /** @internal */
  static ofParts(platform: Platform, graphKey: string, parts: readonly Part[]): Algorithm {
    const [first, ...rest] = parts as [Part, ...Part[]];
    const others = rest.map(({ form, engine, knobs, notes, compiled }) => ({
      form,
      engine,
      knobs,
      notes,
      planBytes: compiled?.length ?? 0,
    }));
    const data = { ...first, platform, graphKey, ...(others.length > 0 && { others }) };
    return new Algorithm(data, Buffer.concat(parts.flatMap(({ compiled }) => compiled ?? [])));
  }

  /** @internal */
  get data(): AlgorithmData {
    const { platform, graphKey, engine, knobs, notes } = this;
    return {
      platform,
      graphKey,
      form: this.#form,
      engine,
      knobs,
      notes,
      ...(this.#others && { others: this.#others }),
    };
  }

  /** @internal */
  get parts(): Part[] {
    const { others = [], ...first } = this.data;
    const plans = this.#compiled ?? new Uint8Array();
    const firstBytes = others.reduce((rest, { planBytes }) => rest - planBytes, plans.length);
    let end = 0;
    return [{ ...first, planBytes: firstBytes }, ...others].map(({ planBytes, ...part }) => {
      end += planBytes;
      return {
        ...part,
        compiled: planBytes > 0 ? plans.subarray(end - planBytes, end) : undefined,
      };
    });
  }

  /** The length of what `save` gives. */
  get savedByteLength(): number {
    return this.save().length;
  }

  /** Bytes for `restoreAlgorithm`. One that came from a plan or a timing includes cuDNN's compiled code. */
  save(): Uint8Array {
    return encodeAlgorithm(this.data, this.#compiled, versionFor(this.data));
  }

  /** A copy, with changes to its first part if any are given. cuDNN checks them when a plan is built. */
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
    const [first, ...others] = this.parts as [Part, ...Part[]];
    const parts = [{ ...first, ...changed, compiled: undefined }, ...others];
    const copy = Algorithm.ofParts(this.platform, this.graphKey, parts);
    return copy.equals(this) ? new Algorithm(this.data, this.#compiled) : copy;
  }

  /** Whether both are the same engines and knobs, for the same graph. */
  equals(other: Algorithm): boolean {
    checkAlgorithm(other, 'other');
    const identity = ({ graphKey, parts }: Algorithm): string =>
      `${graphKey} ${parts.map((part) => `${part.form} ${describeEngine(part)}`)}`;
    return identity(this) === identity(other);
  }

  /** Such as `engine 47 (stages=2, tileSize=3)`. Several parts are joined by ` + `. */
  override toString(): string {
    return this.parts.map(describeEngine).join(' + ');
  }
}

inspectAs(Algorithm, ({ engine, knobs, notes }) => ({ engine, knobs, notes }));

export function checkAlgorithm(value: unknown, argument: string): void {
  if (!(value instanceof Algorithm))
    throw new ArgumentError(argument, 'an Algorithm', describe(value));
}
