import type { Tensor } from '@warpline/cudnn';
import type { Case } from '../cases/case.ts';
import { assertMatches, dataFor, toleranceOf } from '../cases/data.ts';
import { caseCalled } from '../cases/index.ts';
import { download, type Rig, uploadAll } from './support.ts';

/** A precompiled engine, a compiled one, a generated kernel, and two engines with generated kernels between. */
export const layer = caseCalled('convolution, residual, bias and relu f16 NHWC');
export const compiled = caseCalled('attention f16 37 by 37');
export const generated = caseCalled('softmax f32 NCHW along 3');
export const split = caseCalled('two convolutions with a softmax between');

/** Random tensors for a case, and a check of what has been written to them. */
export function prepare(
  { gpu }: Pick<Rig, 'gpu'>,
  each: Case,
): { tensors: Record<string, Tensor>; verify(out?: Tensor): Promise<void> } {
  const data = dataFor(each);
  const tensors = uploadAll(gpu, each.graph, data);
  const verify = async (out = tensors.out): Promise<void> =>
    assertMatches(await download(out), each.reference(data).out, toleranceOf(each, out.descriptor));
  return { tensors, verify };
}
