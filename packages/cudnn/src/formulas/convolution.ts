// The three passes of a convolution as plain sums, for what cuDNN does not get.
import { product, type Shape } from '@warpline/core/library';
import { apply, cast, iota, type Node, placeAxes, reshape, stepsOf, view } from '@warpline/fusion';
import type { Sliding } from '../ops/window.ts';
import type { TensorDType } from '../tensor-descriptor.ts';
import { contract } from './products.ts';

/** One pass, with the shapes of the forward pass's three tensors. */
export interface Convolution extends Sliding {
  readonly name: 'convolution' | 'convolutionDataGradient' | 'convolutionWeightGradient';
  readonly input: Shape;
  readonly weights: Shape;
  readonly output: Shape;
  readonly groups: number;
}

/** A loop of the sum. `pixel` and `tap` stand for one loop along each spatial axis. */
type Loop = 'image' | 'group' | 'filter' | 'channel' | 'pixel' | 'tap';

/** For each pass, the loops of its result, and then the two that are summed. */
const LOOPS: Readonly<Record<Convolution['name'], readonly Loop[]>> = {
  convolution: ['image', 'group', 'filter', 'pixel', 'channel', 'tap'],
  convolutionDataGradient: ['image', 'group', 'channel', 'pixel', 'filter', 'tap'],
  convolutionWeightGradient: ['group', 'filter', 'channel', 'tap', 'image', 'pixel'],
};

/** The index along one axis of a tensor. Its steps are by loop, and for a spatial axis along that axis. */
interface Index {
  readonly steps: Readonly<Partial<Record<Loop, number>>>;
  readonly axis?: number;
  readonly offset?: number;
  readonly divisor?: number;
}

/** Whether each of several groups has one channel and few filters, so that no sum is long. */
export function isDepthwise({ groups, weights: [filters = 0, channels] }: Convolution): boolean {
  return groups > 1 && channels === 1 && filters <= 2 * groups;
}

/** The same weights, with neighbouring filters side by side in memory, so that one load takes several. */
function withFiltersLast(w: Node): Node {
  const rank = w.shape.length;
  const rotated = (x: Node, by: number): Node =>
    placeAxes(
      x,
      rank,
      x.shape.map((_, axis) => (axis + by) % rank),
    );
  const moved = rotated(w, rank - 1);
  // A reshape reads its operand from row-major memory.
  return rotated(reshape(reshape(moved, [product(w.shape)]), moved.shape), 1);
}

export function convolutionFormula(dtype: TensorDType, geometry: Convolution) {
  const { name, input, weights, output, groups, stride, dilation, before } = geometry;
  const [filters, channels] = [(weights[0] as number) / groups, weights[1] as number];
  const isBackward = name === 'convolutionDataGradient';
  const sizes: Record<Loop, Shape> = {
    image: input.slice(0, 1),
    group: [groups],
    filter: [filters],
    channel: [channels],
    pixel: (isBackward ? input : output).slice(2),
    tap: weights.slice(2),
  };
  const loops = LOOPS[name];
  const shape = loops.flatMap((loop) => sizes[loop]);
  const firstAxisOf = (loop: Loop): number =>
    loops.slice(0, loops.indexOf(loop)).flatMap((earlier) => sizes[earlier]).length;
  const stepsFor = ({ steps, axis = 0 }: Index): Shape => {
    const entries = Object.entries(steps).map(([loop, step]) => [
      firstAxisOf(loop as Loop) + axis,
      step,
    ]);
    return stepsOf(shape.length, Object.fromEntries(entries));
  };
  const read = (x: Node, ...indices: Index[]): Node =>
    view(
      cast(x, dtype),
      shape,
      indices.map((index) => ({ ...index, steps: stepsFor(index) })),
    );
  const spatial = (index: (at: (list: Shape) => number) => Index): Index[] =>
    stride.map((_, axis) => ({ ...index((list) => list[axis] as number), axis }));

  const image: Index = { steps: { image: 1 } };
  const filter: Index = { steps: { group: filters, filter: 1 } };
  const readInput = (x: Node): Node =>
    read(
      x,
      image,
      { steps: { group: channels, channel: 1 } },
      ...spatial((at) => ({
        steps: { pixel: at(stride), tap: at(dilation) },
        offset: -at(before),
      })),
    );
  const readWeights = (w: Node): Node =>
    read(
      isDepthwise(geometry) ? withFiltersLast(cast(w, dtype)) : w,
      filter,
      { steps: { channel: 1 } },
      ...spatial(() => ({ steps: { tap: 1 } })),
    );

  /** A tap of an input's pixel belongs to an output only where the stride divides its distance. */
  const readBackward = (dy: Node): Node => {
    const distances = spatial((at) => ({
      steps: { pixel: 1, tap: -at(dilation) },
      offset: at(before),
      divisor: at(stride),
    }));
    return distances.reduce(
      (kept, index) => {
        if (index.divisor === 1) return kept;
        const distance = iota('i64', shape, stepsFor(index), index.offset);
        const isWhole = apply('equal', apply('remainder', distance, index.divisor as number), 0);
        return apply('select', isWhole, kept, 0);
      },
      read(dy, image, filter, ...distances),
    );
  };

  const resultRank = firstAxisOf(loops.at(-2) as Loop);
  return (a: Node, b: Node): Node => {
    if (name === 'convolution')
      return reshape(contract(readInput(a), readWeights(b), resultRank), output);
    if (isBackward) return reshape(contract(readBackward(a), readWeights(b), resultRank), input);
    const dy = read(a, image, filter, ...spatial(() => ({ steps: { pixel: 1 } })));
    return reshape(contract(dy, readInput(b), resultRank), weights);
  };
}
