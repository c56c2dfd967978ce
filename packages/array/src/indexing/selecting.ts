// The elements that a selection takes from an array.
import { padShape, product } from '@warpline/core/library';
import type { AxisMap } from '@warpline/fusion';
import { oneAxis } from '../along-axis.ts';
import { type ArrayDType, indexType } from '../dtypes.ts';
import type { NDArray } from '../ndarray.ts';
import { checkShape } from '../operands.ts';
import { apply, gather, iota, reshape, view } from '../primitives.ts';
import { indexShapeOf, linearPositions, type Positions, withPositions } from './positions.ts';
import { type Range, type Selection, selectedShape } from './selection.ts';

/** How a view of `rank` axes runs through a range with its axis `at`, which is -1 where it does not. */
const mapOf = ({ start, step }: Range, rank: number, at: number): AxisMap => ({
  steps: oneAxis(rank, at, step),
  offset: start,
});

function viewOfRanges<T extends ArrayDType>(x: NDArray<T>, selection: Selection): NDArray<T> {
  const { axes } = selection;
  const ranges = selection.ranges as readonly Range[];
  const shape = selectedShape(selection, []);
  if (ranges.every(({ step, length }, axis) => step === 1 && length === x.shape[axis])) {
    return reshape(x, shape);
  }
  return view(
    x,
    shape,
    ranges.map((range, axis) => mapOf(range, axes.length, axes.indexOf(axis))),
  );
}

/**
 * One gather does it all. The axes from the first that an array indexes to the last are merged, which
 * costs nothing for an array in memory, and the ranges of the others make a view.
 */
function gathered(x: NDArray, selection: Selection, positions: readonly Positions[]): NDArray {
  const { ranges, axes, place } = selection;
  const indexShape = indexShapeOf(positions.map(({ array }) => array.shape));
  const shape = checkShape(selectedShape(selection, indexShape), 'the result');
  const last = positions.at(-1) as Positions;
  const [from, to] = [(positions[0] as Positions).axis, last.axis + last.rank];
  const sizes = x.shape.slice(0, to).fill(1, 0, from);
  const extent = product(sizes);

  // The merged axis goes in front of the axes of the result.
  const rank = shape.length + 1;
  const placeOf = (axis: number): number => {
    const at = axes.indexOf(axis);
    return at < 0 ? -1 : 1 + at + (at < place ? 0 : indexShape.length);
  };
  const linear = linearPositions(positions, sizes);
  let indices = reshape(
    linear,
    padShape([...indexShape, ...padShape([], axes.length - place)], rank),
  );
  const outer = oneAxis(rank, 0, extent, 1);
  const maps: AxisMap[] = [];
  for (const [axis, range] of ranges.entries()) {
    if (!range) continue;
    const at = placeOf(axis);
    if (axis < from || axis >= to) {
      maps.push(mapOf(range, rank, at));
      if (at >= 0) outer[at] = range.length;
      continue;
    }
    const stride = extent && product(sizes.slice(axis + 1));
    const own = oneAxis(rank, at, range.length, 1);
    const offsets = iota(
      indexType(extent),
      own,
      oneAxis(rank, at, range.step * stride),
      range.start * stride,
    );
    indices = apply('add', indices, offsets);
  }
  maps.splice(from, 0, { steps: oneAxis(rank, 0, 1) });
  const merged = reshape(x, x.shape.toSpliced(from, to - from, extent));
  return reshape(gather(view(merged, outer, maps), 0, indices), shape);
}

export function takeSelection<T extends ArrayDType>(
  x: NDArray<T>,
  selection: Selection,
): NDArray<T> {
  if (selection.arrays.length === 0) return viewOfRanges(x, selection);
  return withPositions(selection, [x], ([own], positions) =>
    gathered(own as NDArray, selection, positions),
  );
}
