// Between an algorithm, which knows forms by their digests, and the forms of one graph.
import { Algorithm, type Part, type Platform } from '../algorithm.ts';
import type { OperationGraph } from '../graph/graph.ts';
import type { Choice } from './engine-call.ts';
import { digestOf, type Form, programOf } from './forms/form.ts';
import { formsOf } from './forms/index.ts';

/** The forms that cuDNN runs, at most one for each operation, with their engines. */
export type Selection = ReadonlyMap<Form, Choice>;

const GENERATED: Part = { form: 0, engine: -1, knobs: {}, notes: [] };

/** The forms of a graph. Operations that give cuDNN the same problem get the same engine. */
export class GraphForms {
  /** For each operation that cuDNN could run, the fastest first. */
  readonly byOperation: readonly (readonly Form[])[];
  readonly #graph: OperationGraph;
  readonly #platform: Platform;
  readonly #digests = new Map<Form, string>();
  /** Those of the graph's own programs, where cuDNN could be given the whole of it. */
  readonly #wholeDigests: readonly string[];

  constructor(graph: OperationGraph, platform: Platform) {
    this.#graph = graph;
    this.#platform = platform;
    this.byOperation = formsOf(graph.dataflow);
    const forms = this.byOperation.flat();
    for (const form of forms) this.#digests.set(form, digestOf(programOf(form)));
    const hasAllSteps = (form: Form): boolean =>
      programOf(form).steps.length === graph.programs[0].steps.length;
    this.#wholeDigests = forms.some(hasAllSteps) ? graph.programs.map(digestOf) : [];
  }

  get digests(): string[] {
    return [...this.#digests.values()];
  }

  digestOf(form: Form): string {
    return this.#digests.get(form) as string;
  }

  toAlgorithm(selection: Selection): Algorithm {
    const choices = new Map(
      Array.from(selection, ([form, choice]) => [this.digestOf(form), choice]),
    );
    const parts = Array.from(choices, ([digest, { engine, knobs, notes, compiled }]) => {
      const whole = this.#wholeDigests.indexOf(digest);
      return { form: whole < 0 ? digest : whole, engine, knobs, notes, compiled };
    });
    return Algorithm.ofParts(
      this.#platform,
      this.#graph.key,
      parts.length > 0 ? parts : [GENERATED],
    );
  }

  /** Undefined where the algorithm gives cuDNN something that has no form here. */
  toSelection(algorithm: Algorithm): Selection | undefined {
    const parts = algorithm.parts.filter(({ engine }) => engine !== GENERATED.engine);
    const choices = new Map(
      parts.map((part) => [
        typeof part.form === 'string' ? part.form : this.#wholeDigests[part.form],
        part,
      ]),
    );
    const chosen = this.byOperation.flatMap(
      (forms) => forms.find((form) => choices.has(this.digestOf(form))) ?? [],
    );
    if (new Set(chosen.map((form) => this.digestOf(form))).size < choices.size) return undefined;
    return new Map(chosen.map((form) => [form, choices.get(this.digestOf(form)) as Choice]));
  }
}
