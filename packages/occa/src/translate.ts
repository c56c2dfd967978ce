import type { Diagnostic, KernelParameter } from '@warpline/core';
import { checkObject, checkOptions } from '@warpline/core/internal';
import { checkMode, MODES, type Mode } from './modes.ts';
import { compileOkl } from './okl/compile.ts';
import {
  mergeProperties,
  type OklSource,
  readSourceOptions,
  SOURCE_PROPERTIES,
  type SourceProperties,
  TOLERATED_PROPERTIES,
} from './source-options.ts';

/** Options of {@link translate}. */
export type TranslateOptions = OklSource & SourceProperties & { readonly mode: Mode };

/** The name and parameters of a `@kernel`. */
export interface KernelSignature {
  /** Its name in the source. */
  readonly name: string;
  /** What every run is checked against. */
  readonly parameters: readonly KernelParameter[];
}

/** What {@link translate} returns. */
export interface Translation {
  /** C++ for `Serial` and `OpenMP`, CUDA C++ for `CUDA`, and OpenCL C for `OpenCL`. */
  readonly code: string;
  /** Every `@kernel`, in the order of the source. */
  readonly kernels: readonly KernelSignature[];
  /** What the OKL compiler warned of. */
  readonly warnings: readonly Diagnostic[];
}

/**
 * Translates OKL into the language of a mode. It needs no device, backend or compiler.
 * Throws a `CompileError` that points at the user's file and line.
 *
 * @example
 * const { code } = translate({ file: 'add.okl', mode: 'CUDA', defines: { real: 'float' } });
 */
export function translate(options: TranslateOptions): Translation {
  checkObject(options, 'options');
  const properties = mergeProperties({}, options);
  checkOptions(properties, 'options', [
    'file',
    'source',
    'mode',
    ...SOURCE_PROPERTIES,
    ...TOLERATED_PROPERTIES,
  ]);
  const mode = checkMode(properties.mode, MODES);
  const { code, kernels, warnings } = compileOkl(readSourceOptions(properties), mode);
  return { code, kernels: kernels.map(({ name, parameters }) => ({ name, parameters })), warnings };
}
