// Between an algorithm, which knows forms by name, and the forms of one graph.
import { Algorithm } from '../algorithm.ts';
import type { Part, Platform } from '../algorithm-data.ts';
import type { OperationGraph } from '../graph/graph.ts';
import type { Choice } from './engine-call.ts';
import { digestOf, type Form, problemOf, programOf } from './forms/form.ts';
import { formsOf } from './forms/index.ts';

/** The forms that cuDNN runs, at most one for each operation, with their engines. */
export type Selection = ReadonlyMap<Form, Choice>;

const GENERATED: Part = { form: 0, engine: -1, knobs: {}, notes: [] };

/** The forms of a graph, and the names by which algorithms know them. */
export class GraphForms {
  /** For each convolution, matmul and attention, the fastest first. */
  readonly byOperation: readonly (readonly Form[])[];
  readonly #graph: OperationGraph;
  readonly #platform: Platform;
  /** The position of the graph's own program that a form equals, or else its operation's and its digest. */
  readonly #names = new Map<Form, Part['form']>();

  constructor(graph: OperationGraph, platform: Platform) {
    this.#graph = graph;
    this.#platform = platform;
    this.byOperation = formsOf(graph.dataflow);
    for (const [position, forms] of this.byOperation.entries()) {
      for (const form of forms) {
        const whole = graph.programs.findIndex(
          (program) =>
            program.steps.length === programOf(form).steps.length &&
            digestOf(program) === problemOf(form),
        );
        this.#names.set(form, whole < 0 ? `${position}:${problemOf(form)}` : whole);
      }
    }
  }

  toAlgorithm(selection: Selection): Algorithm {
    const parts = Array.from(selection, ([form, { engine, knobs, notes, compiled }]) => ({
      form: this.#names.get(form) as Part['form'],
      engine,
      knobs,
      notes,
      compiled,
    }));
    return Algorithm.ofParts(
      this.#platform,
      this.#graph.key,
      parts.length > 0 ? parts : [GENERATED],
    );
  }

  /** Undefined where the algorithm gives cuDNN something that has no form here. */
  toSelection(algorithm: Algorithm): Selection | undefined {
    const parts = algorithm.parts.filter(({ engine }) => engine !== GENERATED.engine);
    const choices = new Map(parts.map((part) => [part.form, part]));
    const choiceFor = (form: Form): Choice | undefined =>
      choices.get(this.#names.get(form) as Part['form']);
    const chosen = this.byOperation.flatMap((forms) => forms.find(choiceFor) ?? []);
    if (chosen.length < parts.length) return undefined;
    return new Map(chosen.map((form) => [form, choiceFor(form) as Choice]));
  }
}
