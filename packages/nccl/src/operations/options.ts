import type { Memory } from '@warpline/core';
import type { StreamOptions } from '@warpline/cuda';
import type { RawNccl } from '../native/library.ts';

/** The element types that can be reduced. Any type can be moved. */
export type ReducibleType =
  'i8' | 'u8' | 'i32' | 'u32' | 'i64' | 'u64' | 'f16' | 'bf16' | 'f32' | 'f64';

/** How the ranks' elements are combined. The mean of integers is rounded towards zero. */
export type ReduceOp = 'sum' | 'product' | 'min' | 'max' | 'mean';

/** Options of the operations that combine elements. */
export interface ReduceOptions extends StreamOptions {
  /** By default `sum`. */
  readonly op?: ReduceOp | undefined;
}

/** Options of the operations in which one rank is special. */
export interface RootOptions extends StreamOptions {
  /** The rank that gives or gets the data. By default 0. */
  readonly root?: number | undefined;
}

/** Calls one of NCCL's operations with the `ncclComm_t` and the stream given, and gives its status. */
export type RawOperation = (nccl: RawNccl, communicator: bigint, stream: bigint) => number;

/** Options of `Communicator.enqueueRaw`. */
export interface RawOperationOptions extends StreamOptions {
  /** All that the operation reads or writes, so that they are kept and their reads wait for it. */
  readonly arrays: readonly Memory[];
}
