// Nodes beside their elements, as plain loops give them.
import { product, type Shape } from '@warpline/core/internal';
import * as fusion from '@warpline/fusion';

export interface Known {
  readonly node: fusion.Node;
  /** In row-major order. */
  readonly values: Float64Array;
}

export function build(shape: Shape, element: (index: number[]) => number): Float64Array {
  const index = shape.map(() => 0);
  return new Float64Array(product(shape)).map(() => {
    const value = element(index) + 0;
    for (let axis = shape.length - 1; axis >= 0 && ++index[axis] === shape[axis]; axis--)
      index[axis] = 0;
    return value;
  });
}

export function at({ node: { shape }, values }: Known, index: Shape): number {
  const skip = index.length - shape.length;
  return values[
    shape.reduce((flat, size, axis) => flat * size + (size === 1 ? 0 : index[axis + skip]), 0)
  ];
}

export const dot = (a: Shape, b: Shape): number =>
  a.reduce((sum, each, axis) => sum + each * b[axis], 0);
export const largest = (values: Float64Array): number =>
  values.reduce((a, b) => Math.max(a, Math.abs(b)), 0);

export function viewed(x: Known, shape: Shape, maps: fusion.AxisMap[], fill = 0): Known {
  const values = build(shape, (index) => {
    const from = maps.map(({ steps, offset = 0, divisor = 1 }) =>
      Math.floor((offset + dot(index, steps)) / divisor),
    );
    return from.every((each, axis) => each >= 0 && each < x.node.shape[axis]) ? at(x, from) : fill;
  });
  return { node: fusion.view(x.node, shape, maps, fill), values };
}

export function gathered(x: Known, axis: number, indices: Known): Known {
  const node = fusion.gather(x.node, axis, indices.node);
  const values = build(node.shape, (index) => {
    const from = at(indices, index);
    return from >= 0 && from < x.node.shape[axis] ? at(x, index.with(axis, from)) : 0;
  });
  return { node, values };
}

export function concatenated(parts: Known[], axis: number): Known {
  const node = fusion.concatenate(
    parts.map((part) => part.node),
    axis,
  );
  const values = build(node.shape, (index) => {
    let [part, from] = [0, index[axis]];
    while (from >= parts[part].node.shape[axis]) from -= parts[part++].node.shape[axis];
    return at(parts[part], index.with(axis, from));
  });
  return { node, values };
}
