import type { Memory } from '@warpline/cuda';

/** A tensor's values, on the host or already on the GPU. */
export type Tensor = Float32Array | Memory<'f32'>;

/** Gives a tensor by name, and throws unless it has the expected shape. The tensor is only lent. */
export type Checkpoint = (name: string, shape: readonly number[]) => Tensor;

export const onHost = (tensor: Tensor): Float32Array =>
  tensor instanceof Float32Array ? tensor : tensor.readSync();
