import type { CopyOptions } from '@warpline/core';
import { COPY_OPTIONS } from '@warpline/core/internal';
import type { StreamOptions } from '../streams/stream.ts';

/** Which elements a copy moves, and on which stream. With `rows` it is a pitched 2-D copy. */
export interface DeviceCopyOptions extends CopyOptions, StreamOptions {
  /** How many rows to copy, each of `length` elements. */
  readonly rows?: number | undefined;
  /** From the start of one source row to that of the next, in elements. By default `length`. */
  readonly sourcePitch?: number | undefined;
  /** The same for the target. */
  readonly targetPitch?: number | undefined;
}

export const DEVICE_COPY_OPTIONS: readonly string[] = [
  ...COPY_OPTIONS,
  'stream',
  'rows',
  'sourcePitch',
  'targetPitch',
];
