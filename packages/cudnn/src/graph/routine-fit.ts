// Which single operations have a routine in their key. Saved algorithms depend on every answer.
import { contiguousRuns, sameShape, sameStrides } from '@warpline/core/library';
import type { TensorDescriptor } from '../tensor-descriptor.ts';
import { mergeAxes, padAxes } from './native-shapes.ts';
import type { Program } from './program.ts';
import { FLOAT_DTYPES, type FloatDType } from './value.ts';

const INT_MAX = 2 ** 31 - 1;

/** Whether the tensors are a channels-first image, one value for each channel, and a result like it. */
function isPerChannel(all: readonly TensorDescriptor[], operandType: string): boolean {
  const [image, result] = [all[0], all.at(-1)] as [TensorDescriptor, TensorDescriptor];
  const isPlain =
    (image.dtype === 'f16' || image.dtype === 'f32') &&
    all.every(({ packed }) => packed) &&
    all.slice(1, -1).every(({ dtype }) => dtype === operandType) &&
    sameShape(image.shape, result.shape) &&
    sameStrides(image.shape, image.strides, result.strides);
  if (!isPlain) return false;
  const aligned = all.map((axes) => padAxes(axes, image.shape.length));
  const runs = contiguousRuns(aligned, image.order);
  const [whole, ...operands] = aligned.slice(0, -1).map((axes) => mergeAxes(axes, runs).shape);
  return (
    runs.length === 3 &&
    whole?.[0] !== 1 &&
    operands.every(([batch, channels, pixels]) => batch === 1 && channels !== 1 && pixels === 1)
  );
}

/** Whether the tensors lie alike, in at most four axes of which the softmax runs along the second. */
function isSoftmaxLayout(all: readonly TensorDescriptor[], name: string, axis: number): boolean {
  const [first, ...others] = all as [TensorDescriptor, ...TensorDescriptor[]];
  const hasGaps = name === 'softmax' && !first.packed;
  const conforms = ({ packed, shape, strides }: TensorDescriptor): boolean =>
    packed && (hasGaps || sameStrides(shape, strides, first.strides));
  const place = first.order.indexOf(axis);
  const outer = contiguousRuns(all, first.order.slice(0, place));
  const inner = contiguousRuns(all, first.order.slice(place + 1));
  return others.every(conforms) && outer.slice(1).length + inner.length <= 2;
}

export function fitsRoutine({ slots, routine }: Program): boolean {
  const all = slots.map(({ descriptor }) => descriptor);
  const fits = ({ dtype, length, strides }: TensorDescriptor): boolean =>
    FLOAT_DTYPES.includes(dtype as FloatDType) && Math.max(length, ...strides) <= INT_MAX;
  const [first] = all;
  if (!routine || !first || !all.every(fits)) return false;
  if ('axis' in routine) return isSoftmaxLayout(all, routine.name, routine.axis);
  if (routine.name === 'binary') return isPerChannel(all, first.dtype);
  if (routine.name === 'batchNorm') return isPerChannel(all, 'f32');
  return routine.name !== 'reduce' || first.dtype !== 'bf16';
}
