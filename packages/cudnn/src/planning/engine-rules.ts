import { connected, isContraction } from '../graph/program.ts';
import type { EngineConfig } from './engines.ts';
import { type Form, programOf } from './forms/form.ts';
import type { Limits } from './limits.ts';

/**
 * The notes of engines that are never used. A transform spreads one NaN or infinity over its whole
 * tile or image, and the others round what the manual says is kept in f32.
 */
const INEXACT = /^(fft|winograd|reducedPrecisionReduction)/;

/** Whether an engine is of a kind that tests have shown to get a form right. */
export function isProved(form: Form, { notes }: EngineConfig): boolean {
  if (notes.some((note) => INEXACT.test(note))) return false;
  return form.allowsCompiledEngines || !notes.includes('runtimeCompilation');
}

/** Why the options rule an engine out for a form, if they do. */
export function objectionTo(
  form: Form,
  { notes }: EngineConfig,
  limits: Limits,
): string | undefined {
  const { slots, steps } = programOf(form);
  const products = steps.filter(
    (step) =>
      isContraction(step) && connected(step.inputs).some((at) => slots[at]?.dtype === 'f32'),
  );
  if (products.length > 0 && notes.includes('downConvertInputs')) return 'rounds f32 to 16 bits';
  // The matmul engine that calls cuBLASLt uses TF32 with no note that says so.
  const mayRound = notes.includes('tensorCore') || notes.includes('cublasltDependency');
  const rounds = products.some(({ kind }) => mayRound || kind === 'OPERATION_MATMUL');
  if (rounds && !limits.tf32 && !form.isExactInTf32) {
    return 'rounds f32 to TF32, which `tf32: true` would allow';
  }
  return limits.deterministic && notes.includes('nondeterministic')
    ? 'is not deterministic'
    : undefined;
}
