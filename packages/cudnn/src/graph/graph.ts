import { ArgumentError } from '@warpline/core';
import {
  cacheKey,
  checkObject,
  describe,
  FactoryMade,
  inspectAs,
  runScoped,
  showShape,
} from '@warpline/core/library';
import { checkDescriptor, type TensorDescriptor, type TensorDType } from '../tensor-descriptor.ts';
import { Dataflow } from './dataflow.ts';
import type { Program } from './program.ts';
import { toPrograms } from './to-programs.ts';
import { Value } from './value.ts';

/** The element type of each of a graph's tensors, by name. */
export type TensorTypes = Record<string, TensorDType>;

/** The element types of named descriptors, tensors or values. */
export type TypesOf<Named extends Record<string, { readonly dtype: TensorDType }>> = {
  -readonly [Name in keyof Named]: NonNullable<Named[Name]>['dtype'];
};

/** A graph's inputs, as its definition sees them. */
export type ValuesOf<Named extends Record<string, { readonly dtype: TensorDType }>> = {
  readonly [Name in keyof Named]: Value<NonNullable<Named[Name]>['dtype']>;
};

/** Operations to fuse and run as one plan. It is a plain value, and needs no GPU or disposal. */
export class OperationGraph<Types extends TensorTypes = TensorTypes> extends FactoryMade {
  /** The inputs as they were given, and the outputs as they were inferred. */
  readonly tensors: { readonly [Name in keyof Types]: TensorDescriptor<Types[Name]> };
  /** The names of the outputs. */
  readonly outputs: readonly string[];
  /** A digest that is equal for graphs that were defined alike. */
  readonly key: string;
  /** @internal */
  readonly programs: readonly [Program, ...Program[]];
  /** @internal */
  readonly dataflow: Dataflow;

  /** @internal */
  constructor(inputs: Record<string, TensorDescriptor>, outputs: Record<string, Value>) {
    super();
    const results = Object.entries(outputs).map(([name, { descriptor }]) => [name, descriptor]);
    this.tensors = Object.freeze({ ...inputs, ...Object.fromEntries(results) });
    this.outputs = Object.freeze(Object.keys(outputs));
    this.programs = toPrograms(outputs) as [Program];
    this.dataflow = new Dataflow(outputs);
    this.key = cacheKey(this.programs, this.tensors);
    Object.freeze(this);
  }

  /** @internal Such as `convolution → add → relu`. */
  get operations(): string {
    const { routine, steps } = this.programs[0];
    return routine?.name ?? steps.map(({ name }) => name).join(' → ');
  }

  /** Its operations and tensors, for people to read. */
  override toString(): string {
    const tensors = Object.entries(this.tensors).map(([name, tensor]) => `\n  ${name}: ${tensor}`);
    return `${this.operations}${tensors.join('')}`;
  }
}

inspectAs(OperationGraph, ({ operations, tensors, outputs }) => {
  const listed = (isOutput: boolean): string =>
    Object.entries(tensors)
      .filter(([name]) => outputs.includes(name) === isOutput)
      .map(([name, { dtype, shape }]) => `${name}: ${dtype}${showShape(shape)}`)
      .join(', ');
  return { operations, inputs: listed(false), outputs: listed(true) };
});

/**
 * Defines a graph. `define` gets a value for each input, combines them with `ops`, and returns the
 * outputs by name. Shapes and types are inferred and checked as it goes.
 */
export function defineGraph<
  Inputs extends Record<string, TensorDescriptor>,
  Outputs extends Record<string, Value>,
>(
  inputs: Inputs,
  define: (values: ValuesOf<Inputs>) => Outputs,
): OperationGraph<TypesOf<Inputs> & TypesOf<Outputs>> {
  checkObject(inputs, 'inputs');
  // An input's source stands for this definition, so that a value from another is recognised.
  const owner = Symbol('graph');
  const values = Object.entries(inputs).map(([name, descriptor]) => [
    name,
    new Value(checkDescriptor(descriptor, `The input ${name}`), { input: name, owner }),
  ]);
  const outputs = runScoped('defineGraph', () => define(Object.fromEntries(values)));
  if (!outputs || outputs instanceof Value || Object.keys(outputs).length === 0) {
    throw new ArgumentError(
      'The result of the definition',
      'outputs by name, as in { y }',
      describe(outputs),
    );
  }
  for (const [name, value] of Object.entries(outputs)) {
    if (!(value instanceof Value)) {
      throw new ArgumentError(`The output ${name}`, "one of the graph's values", describe(value));
    }
    if (Object.hasOwn(inputs, name)) {
      throw new ArgumentError('The name of an output', 'unlike that of any input', describe(name));
    }
    if (value.owners.some((other) => other !== owner)) {
      throw new ArgumentError(
        `The output ${name}`,
        "computed from this graph's inputs",
        "another graph's",
      );
    }
  }
  return new OperationGraph(inputs, outputs);
}

export function checkGraph(graph: unknown): OperationGraph {
  if (graph instanceof OperationGraph) return graph;
  throw new ArgumentError('graph', 'a graph from defineGraph', describe(graph));
}
