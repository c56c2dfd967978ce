import type { Dataflow } from '../../graph/dataflow.ts';
import type { ProductOperation } from '../../graph/meaning.ts';
import type { Value } from '../../graph/value.ts';
import { attentionForms } from './attention.ts';
import { convolutionForms } from './convolution.ts';
import type { Form } from './form.ts';
import { matmulForms } from './matmul.ts';

function formsFor(flow: Dataflow, value: Value, product: ProductOperation): Form[] {
  if (product.kind === 'matmul') return matmulForms(flow, value);
  if (product.kind === 'attention') return attentionForms(value, product.scale, product.causal);
  return convolutionForms(flow, value, product.geometry);
}

/** For each convolution, matmul and attention, the forms in which cuDNN may be given it, the fastest first. */
export function formsOf(flow: Dataflow): Form[][] {
  return flow.values.flatMap((value) => {
    const product = value.meaning?.product;
    return product ? [formsFor(flow, value, product)] : [];
  });
}
