import { ArgumentError, bytesPerElement, type Memory } from '@warpline/core';
import { checkNotDisposed, checkOptions } from '@warpline/core/internal';
import type { DeviceArray } from '@warpline/cuda';
import type { OperationGraph, TensorTypes } from './graph/graph.ts';
import { connected, type Program } from './graph/program.ts';
import { sameShape, sameStrides } from './shape.ts';
import { checkAlignment, checkFit, Tensor } from './tensor.ts';
import type { TensorDescriptor } from './tensor-descriptor.ts';

/** An array, or a tensor, for each input and output of a graph. */
export type Bindings<Types extends TensorTypes> = {
  readonly [Name in keyof Types]: Memory<Types[Name]> | Tensor<Types[Name]>;
};

function isSameTensor(a: TensorDescriptor, b: TensorDescriptor): boolean {
  return (
    a.dtype === b.dtype && sameShape(a.shape, b.shape) && sameStrides(a.shape, a.strides, b.strides)
  );
}

/** Whether each element of an input affects only the output's element in the same place. */
function isReadInPlace(
  { slots, steps }: Program,
  input: TensorDescriptor,
  name: string,
  output: string,
): boolean {
  const affected = new Set(
    slots.flatMap((slot, position) => (slot.name === name ? [position] : [])),
  );
  const isViewed = slots.some((slot) => slot.name === name && slot.descriptor !== input);
  if (steps.length === 0 || isViewed) return false;
  for (const { kind, inputs, outputs } of steps) {
    if (!connected(inputs).some((position) => affected.has(position))) continue;
    if (kind !== 'OPERATION_POINTWISE') return false;
    for (const position of connected(outputs)) affected.add(position);
  }
  return [...affected].some((position) => slots[position]?.name === output);
}

/** Checks the arrays that one graph is given. They are in the order of `names`. */
export class BindingRules {
  readonly names: readonly string[];
  readonly #graph: OperationGraph;
  readonly #descriptors: readonly TensorDescriptor[];
  readonly #labels: readonly string[];
  readonly #ordinal: number;

  constructor(graph: OperationGraph, ordinal: number) {
    this.names = Object.keys(graph.tensors);
    this.#graph = graph;
    this.#descriptors = Object.values(graph.tensors);
    this.#labels = this.names.map((name) => `The array ${name}`);
    this.#ordinal = ordinal;
  }

  /** The checks that every run needs. */
  resolve(bindings: Bindings<TensorTypes>): DeviceArray[] {
    checkOptions(bindings, 'arrays', this.names);
    return this.#descriptors.map((descriptor, index) => {
      const label = this.#labels[index] as string;
      const given = bindings[this.names[index] as string];
      const isTensor = given instanceof Tensor;
      if (isTensor && !isSameTensor(given.descriptor, descriptor)) {
        throw new ArgumentError(label, `${descriptor}`, `${given.descriptor}`);
      }
      const array = checkFit(isTensor ? given.array : given, descriptor, label);
      const { ordinal } = array.context.device;
      if (ordinal === this.#ordinal) return array;
      throw new ArgumentError(label, `on device ${this.#ordinal}`, `one on device ${ordinal}`);
    });
  }

  /** The checks that need repeating only when an address has changed. */
  checkAddresses(arrays: readonly DeviceArray[]): void {
    const spans = this.#descriptors.map((descriptor, index) => {
      const array = arrays[index] as DeviceArray;
      checkAlignment(array, descriptor, this.#labels[index] as string);
      const end = array.address + BigInt(descriptor.length * bytesPerElement(descriptor.dtype));
      return { name: this.names[index] as string, descriptor, start: array.address, end };
    });
    const { outputs, programs } = this.#graph;
    for (const output of spans.filter(({ name }) => outputs.includes(name))) {
      for (const other of spans) {
        if (other === output || other.end <= output.start || output.end <= other.start) continue;
        const { name, descriptor, start } = other;
        const coincides = start === output.start && isSameTensor(descriptor, output.descriptor);
        if (
          coincides &&
          !outputs.includes(name) &&
          isReadInPlace(programs[0], descriptor, name, output.name)
        )
          continue;
        const expected = `apart from ${name}; only pointwise work can be done in place`;
        throw new ArgumentError(`The output ${output.name}`, expected, 'one that overlaps it');
      }
    }
  }
}

/** Views of a call's arrays, so that the caller may dispose them, or reuse their record, meanwhile. */
export class HeldArrays implements Disposable {
  readonly arrays: readonly DeviceArray[];
  readonly bindings: Bindings<TensorTypes>;

  constructor(named: readonly (readonly [name: string, array: DeviceArray])[]) {
    for (const [name, array] of named) checkNotDisposed(array, `The array ${name}`);
    const views = named.map(([name, array]) => [name, array.view(0)] as const);
    this.arrays = views.map(([, view]) => view);
    this.bindings = Object.fromEntries(views) as Bindings<TensorTypes>;
  }

  [Symbol.dispose](): void {
    for (const array of this.arrays) array.dispose();
  }
}
