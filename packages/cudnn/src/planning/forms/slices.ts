// Many of cuDNN's kernels count elements in 32 bits, so it gets larger tensors a slice at a time.
import { bytesPerElement } from '@warpline/core';
import { defineGraph, type OperationGraph } from '../../graph/graph.ts';
import type { Value } from '../../graph/value.ts';
import { FULL_ALIGNMENT, TensorDescriptor } from '../../tensor-descriptor.ts';

/** The name of the one output of a form's graph. */
export const RESULT = 'y';

const MOST_ELEMENTS = 2 ** 31 - 1;
const MOST_SLICES = 4096;

export interface SlicedGraph {
  /** The small graph that cuDNN is given. */
  readonly graph: OperationGraph;
  /** How many times it runs, on equal parts of the first axis. Nearly always once. */
  readonly slices: number;
  /** How far each of its tensors moves from one slice to the next. */
  readonly sliceBytes: readonly number[];
}

export function isSmallEnough({ graph }: Pick<SlicedGraph, 'graph'>): boolean {
  return Object.values(graph.tensors).every(({ length }) => length <= MOST_ELEMENTS);
}

/**
 * The graph of `define` in the fewest slices that are small enough, or whole if there are none.
 * `batched` names the inputs whose first axis is the result's.
 */
export function defineSliced<Name extends string>(
  inputs: Readonly<Record<Name, TensorDescriptor<never>>>,
  batched: readonly string[],
  define: (values: Readonly<Record<Name, Value<never>>>) => Value,
): SlicedGraph {
  const inSlices = (slices: number): SlicedGraph => {
    const parts = Object.entries<TensorDescriptor>(inputs).map(([name, whole]) => {
      const { dtype, shape, order, strides } = whole;
      const size = (shape[0] as number) / slices;
      return [
        name,
        batched.includes(name)
          ? new TensorDescriptor(dtype, shape.with(0, size), order, strides)
          : whole,
      ];
    });
    const graph: OperationGraph = defineGraph(Object.fromEntries(parts), (values) => ({
      [RESULT]: define(values as never),
    }));
    const sliceBytes = Object.entries(graph.tensors).map(([name, { dtype, shape, strides }]) =>
      name === RESULT || batched.includes(name)
        ? (shape[0] as number) * (strides[0] as number) * bytesPerElement(dtype)
        : 0,
    );
    return { graph, slices, sliceBytes };
  };
  const whole = inSlices(1);
  const { shape, order } = whole.graph.tensors[RESULT] as TensorDescriptor;
  if (isSmallEnough(whole) || batched.length === 0 || order[0] !== 0) return whole;
  for (let slices = 2; slices <= MOST_SLICES; slices++) {
    if ((shape[0] as number) % slices !== 0) continue;
    const sliced = inSlices(slices);
    const isAligned = sliced.sliceBytes.every((bytes) => bytes % FULL_ALIGNMENT === 0);
    if (isAligned && isSmallEnough(sliced)) return sliced;
  }
  return whole;
}
