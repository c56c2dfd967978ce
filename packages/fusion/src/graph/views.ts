// The common views, in terms of the general one.
import { type Shape, sameShape } from '@warpline/core/internal';
import { view } from './build.ts';
import type { Node } from './nodes.ts';

/** The steps of an `AxisMap` or an iota over `rank` axes, from those that are not 0. */
export function stepsOf(rank: number, byAxis: Readonly<Record<number, number>>): Shape {
  return Array.from({ length: rank }, (_, axis) => byAxis[axis] ?? 0);
}

/** `x` with its axis `k` at `places[k]` of `rank` axes. The other axes have size 1. */
export function placeAxes(x: Node, rank: number, places: Shape): Node {
  const shape = Array.from({ length: rank }, (_, axis) => x.shape[places.indexOf(axis)] ?? 1);
  return view(
    x,
    shape,
    places.map((place) => ({ steps: stepsOf(rank, { [place]: 1 }) })),
  );
}

/** `x` cut, or extended with zeros, at the end of each axis. */
export function resize(x: Node, shape: Shape): Node {
  if (sameShape(x.shape, shape)) return x;
  return view(
    x,
    shape,
    shape.map((_, axis) => ({ steps: stepsOf(shape.length, { [axis]: 1 }) })),
  );
}

/** `x` without its last axes, which have size 1. */
export function dropLastAxes(x: Node, rank: number): Node {
  return view(
    x,
    x.shape.slice(0, rank),
    x.shape.map((_, axis) => ({ steps: stepsOf(rank, { [axis]: 1 }) })),
  );
}

/** How a window slides over the last axes of an array. Each list has an entry for each of those. */
export interface Windows {
  readonly size: Shape;
  /** How many positions it takes. */
  readonly positions: Shape;
  readonly stride: Shape;
  readonly dilation: Shape;
  /** How far before the array its first position begins. */
  readonly before: Shape;
}

/** `x` [...leading, ...space] as [...leading, ...positions, ...size], with `fill` around it. */
export function windows(x: Node, sliding: Windows, fill: number | bigint = 0): Node {
  const { size, positions, stride, dilation, before } = sliding;
  const leading = x.shape.length - size.length;
  const shape = [...x.shape.slice(0, leading), ...positions, ...size];
  const maps = x.shape.map((_, axis) => {
    const at = (list: Shape): number => list[axis - leading] as number;
    if (axis < leading) return { steps: stepsOf(shape.length, { [axis]: 1 }) };
    const steps = stepsOf(shape.length, { [axis]: at(stride), [axis + size.length]: at(dilation) });
    return { steps, offset: -at(before) };
  });
  return view(x, shape, maps, fill);
}
