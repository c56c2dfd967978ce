import type { Dataflow } from '../../graph/dataflow.ts';
import type { Value } from '../../graph/value.ts';
import { attentionForms } from './attention.ts';
import { convolutionForms } from './convolution.ts';
import type { Form } from './form.ts';
import { matmulForms } from './matmul.ts';
import { isSmallEnough } from './slices.ts';

function formsFor(flow: Dataflow, value: Value): Form[] {
  const product = value.meaning?.product;
  if (!product) return [];
  if (product.kind === 'matmul') return matmulForms(flow, value);
  if (product.kind === 'attention') return attentionForms(value, product.scale, product.causal);
  return convolutionForms(flow, value, product.geometry);
}

/** For each operation that cuDNN could run, the forms in which it may be given it, the fastest first. */
export function formsOf(flow: Dataflow): Form[][] {
  return flow.values
    .map((value) => formsFor(flow, value).filter(isSmallEnough))
    .filter((forms) => forms.length > 0);
}
