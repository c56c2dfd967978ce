// Many of cuDNN's kernels count elements in 32 bits, so it gets larger tensors a slice at a time.
import { bytesPerElement } from '@warpline/core';
import { defineGraph, type OperationGraph } from '../../graph/graph.ts';
import type { Value } from '../../graph/value.ts';
import { FULL_ALIGNMENT, TensorDescriptor } from '../../tensor-descriptor.ts';

/** The name of the one output of a form's graph. */
export const RESULT = 'y';

const MOST_ELEMENTS = 2 ** 31 - 1;
const MOST_SLICES = 4096;
/** The longest second or third axis of a grid, along which some kernels lay a batch. */
export const GRID_LIMIT = 65_535;

export interface SlicedGraph {
  /** The small graph that cuDNN is given. */
  readonly graph: OperationGraph;
  /** How many times it runs, on equal parts of the first axis. Nearly always once. */
  readonly slices: number;
  /** How far each of its tensors moves from one slice to the next. */
  readonly sliceBytes: readonly number[];
}

function isSmallEnough({ graph }: Pick<SlicedGraph, 'graph'>): boolean {
  return Object.values(graph.tensors).every(({ length }) => length <= MOST_ELEMENTS);
}

/**
 * The graph of `define` in the fewest slices that are small enough, if there are such.
 * `batched` names the inputs whose first axis is the result's, and `mostBatch` bounds that axis.
 */
export function defineSliced<Name extends string>(
  inputs: Readonly<Record<Name, TensorDescriptor<never>>>,
  batched: readonly string[],
  define: (values: Readonly<Record<Name, Value<never>>>) => Value,
  mostBatch = Infinity,
): SlicedGraph | undefined {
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
  const batch = shape[0] as number;
  if (batch <= mostBatch && isSmallEnough(whole)) return whole;
  if (batched.length === 0 || order[0] !== 0) return undefined;
  for (let slices = 2; slices <= MOST_SLICES; slices++) {
    if (batch % slices !== 0 || batch / slices > mostBatch) continue;
    const sliced = inSlices(slices);
    const isAligned = sliced.sliceBytes.every((bytes) => bytes % FULL_ALIGNMENT === 0);
    if (isAligned && isSmallEnough(sliced)) return sliced;
  }
  return undefined;
}
