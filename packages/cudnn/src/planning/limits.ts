import { checkBoolean, checkInteger } from '@warpline/core/library';

/** Which algorithms may be used. */
export interface AlgorithmOptions {
  /** Lets tensor cores round f32 operands to TF32, which has 10 bits of mantissa. By default not. */
  readonly tf32?: boolean | undefined;
  /** Allows only what gives the same bits at each run. By default anything is allowed. */
  readonly deterministic?: boolean | undefined;
  /** The most workspace that a plan may hold. By default there is no limit. */
  readonly workspaceLimitBytes?: number | undefined;
}

export type Limits = {
  readonly [Name in keyof AlgorithmOptions]-?: NonNullable<AlgorithmOptions[Name]>;
};

export const LIMIT_OPTIONS = ['tf32', 'deterministic', 'workspaceLimitBytes'];

export function checkLimits(options: AlgorithmOptions): Limits {
  const { tf32 = false, deterministic = false, workspaceLimitBytes: bytes = Infinity } = options;
  return {
    tf32: checkBoolean(tf32, 'tf32'),
    deterministic: checkBoolean(deterministic, 'deterministic'),
    workspaceLimitBytes: bytes === Infinity ? bytes : checkInteger(bytes, 'workspaceLimitBytes'),
  };
}
