import { ArgumentError } from '@warpline/core';
import { describe } from '@warpline/core/internal';

/** Where kernels run, and so what OKL is translated into. */
export type Mode = 'Serial' | 'OpenMP' | 'CUDA' | 'OpenCL';

export const MODES: readonly Mode[] = ['Serial', 'OpenMP', 'CUDA', 'OpenCL'];

/** A mode that a device may have. Only the libocca engine has those beyond {@link Mode}. */
export type DeviceMode = Mode | 'HIP' | 'SYCL' | 'Metal';

export const DEVICE_MODES: readonly DeviceMode[] = [...MODES, 'HIP', 'SYCL', 'Metal'];

/** What translates and runs kernels: Warpline's own compiler and runtime, or an installed libocca. */
export type EngineName = 'builtin' | 'libocca';

/** Returns the choice that `mode` names. As in OCCA, case does not matter. */
export function checkMode<M extends string>(mode: unknown, choices: readonly M[]): M {
  const wanted = typeof mode === 'string' ? mode.toLowerCase() : undefined;
  const found = choices.find((choice) => choice.toLowerCase() === wanted);
  if (found) return found;
  throw new ArgumentError('mode', `one of ${choices.map(describe).join(', ')}`, describe(mode));
}
