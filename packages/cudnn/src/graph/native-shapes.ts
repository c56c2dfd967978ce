import {
  contiguousRuns,
  packedStrides,
  product,
  rowMajorOrder,
  type Shape,
  type Strided,
  sameStrides,
} from '@warpline/core/library';
import type { Program } from './program.ts';

export interface Axes extends Strided {
  readonly order: Shape;
}

/** Adds an axis of size 1: first, last, or just outside the one that it displaces. */
function insertAxis({ shape, strides, order }: Axes, at: number): Axes {
  const shifted = order.map((axis) => (axis >= at ? axis + 1 : axis));
  const place = at === 0 ? 0 : at === shape.length ? at : shifted.indexOf(at + 1);
  const inner = order[place];
  const stride = inner === undefined ? 1 : (strides[inner] as number) * (shape[inner] as number);
  return {
    shape: shape.toSpliced(at, 0, 1),
    strides: strides.toSpliced(at, 0, stride),
    order: shifted.toSpliced(place, 0, at),
  };
}

/** Adds axes of size 1 at one place, up to `rank`. */
export function padAxes(axes: Axes, rank: number, at = 0): Axes {
  return axes.shape.length >= rank ? axes : padAxes(insertAxis(axes, at), rank, at);
}

/** One axis for each run, in row-major order. An empty run is an axis of size 1. */
export function mergeAxes({ shape, strides }: Strided, runs: readonly Shape[]): Axes {
  const sizes = runs.map((run) => product(run.map((axis) => shape[axis] as number)));
  const steps = runs.map((run) => strides[run.at(-1) ?? -1] ?? 1);
  for (let axis = runs.length - 1; axis >= 0; axis--) {
    if (sizes[axis] === 1) steps[axis] = (sizes[axis + 1] ?? 1) * (steps[axis + 1] ?? 1);
  }
  return { shape: sizes, strides: steps, order: rowMajorOrder(runs.length) };
}

/** A matmul has one batch axis. */
function mergeBatchAxes({ steps }: Program, all: Axes[]): Axes[] {
  const rank = all[0]?.shape.length ?? 0;
  if (rank <= 3 || !steps.some(({ name }) => name === 'matmul')) return all;
  const [batch = [], ...others] = contiguousRuns(all, rowMajorOrder(rank - 2));
  return others.length > 0
    ? all
    : all.map((axes) => mergeAxes(axes, [batch, [rank - 2], [rank - 1]]));
}

/** The order of the tensor that says most about it. */
function dominantOrder(all: readonly Axes[]): Shape {
  const longAxes = ({ shape }: Axes): number => shape.filter((size) => size > 1).length;
  return all.reduce((best, axes) => (longAxes(axes) > longAxes(best) ? axes : best)).order;
}

/**
 * The axes of each slot. cuDNN wants one rank throughout a graph, and tells layouts by strides, even
 * by those of axes of size 1: a bias must look as the tensor does that it is added to.
 */
export function nativeShapes(program: Program): Strided[] {
  const descriptors = program.slots.map(({ descriptor }) => descriptor);
  const rank = Math.max(...descriptors.map(({ shape }) => shape.length));
  const isWidened = program.steps.some((step) => step.isWidened);
  const aligned = descriptors.map((descriptor) => padAxes(descriptor, rank));
  const all = mergeBatchAxes(program, aligned).map((axes) =>
    isWidened ? padAxes(axes, 4, 2) : padAxes(axes, 3),
  );
  const order = dominantOrder(all);
  const isBatched = order.length === 3 && all.some(({ shape }) => shape[0] !== 1);
  return all.map(({ shape, strides: given }) => {
    const conforming = packedStrides(shape, order);
    const strides = sameStrides(shape, given, conforming) ? conforming : given;
    // Some engines step through the batch by its stride, even in a tensor that all of it shares.
    const isShared = isBatched && shape[0] === 1 && product(shape) > 1;
    return { shape, strides: isShared ? strides.with(0, 0) : strides };
  });
}
