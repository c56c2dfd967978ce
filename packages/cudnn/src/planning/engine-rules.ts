import { connected, isContraction } from '../graph/program.ts';
import type { EngineConfig } from './engines.ts';
import { type Form, programOf } from './forms/form.ts';
import type { Limits } from './limits.ts';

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
