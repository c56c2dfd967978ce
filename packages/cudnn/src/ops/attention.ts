import { ArgumentError } from '@warpline/core';
import { checkBoolean, checkOptions, showShape } from '@warpline/core/library';
import { attentionFormula } from '../formulas/products.ts';
import {
  checkFinite,
  checkRank,
  checkShaped,
  checkValue,
  meaning,
  type Value,
} from '../graph/value.ts';
import { dataType, int64 } from '../native/attributes.ts';
import { matmulNode } from './matmul.ts';
import { add, divide, log, multiply, select } from './pointwise.ts';
import { pointwise } from './pointwise-node.ts';
import { softmaxSteps } from './softmax.ts';
import { transpose } from './storage.ts';

/** How the scores of attention are scaled and masked. */
export interface AttentionOptions {
  /** Whether query `i` sees only the keys 0 to `i`. */
  readonly causal?: boolean | undefined;
  /** By default one over the square root of the queries' last axis. */
  readonly scale?: number | undefined;
}

type Sizes = readonly [batch: number, heads: number, length: number, width: number];

function maskFuture<T extends 'f16' | 'bf16'>(scores: Value<T>): Value<T> {
  const indices = [2, 3].map((axis) =>
    pointwise('attention', 'GEN_INDEX', 'i32', [scores], { POINTWISE_AXIS: int64(axis) }),
  );
  const isVisible = pointwise('attention', 'CMP_GE', 'bool', indices, {
    POINTWISE_MATH_PREC: dataType('bool'),
  });
  isVisible.isRounded = true;
  return select(isVisible, scores, -Infinity);
}

/**
 * `softmax(scale * queries * transpose(keys)) * values`. The weights and the result are rounded to the operands' type.
 * All are of shape [batch, heads, length, width]. Keys and values may have fewer heads, each
 * shared by a run of query heads. The result is laid out as the queries are.
 */
export function attention<T extends 'f16' | 'bf16'>(
  queries: Value<T>,
  keys: Value<NoInfer<T>>,
  values: Value<NoInfer<T>>,
  options: AttentionOptions = {},
): Value<T> {
  checkValue(queries, 'queries of attention', ['f16', 'bf16']);
  for (const [name, value] of Object.entries({ queries, keys, values })) {
    const argument = `${name} of attention`;
    checkValue(value, argument, [queries.dtype]);
    checkRank(value, argument, 4, 4);
  }
  checkOptions(options, 'options', ['causal', 'scale']);
  const [batch, heads, length, width] = queries.shape as Sizes;
  const [, keyHeads, keyLength] = keys.shape as Sizes;
  const valueWidth = values.shape[3] as number;
  checkShaped(keys, 'keys of attention', [queries.dtype], [batch, keyHeads, keyLength, width]);
  checkShaped(
    values,
    'values of attention',
    [queries.dtype],
    [batch, keyHeads, keyLength, valueWidth],
  );
  if (heads % keyHeads !== 0) {
    const expected = `of a number of heads that divides ${heads}`;
    throw new ArgumentError('keys of attention', expected, showShape(keys.shape));
  }
  const scale = checkFinite(options.scale ?? 1 / Math.sqrt(width), 'scale');
  const causal = checkBoolean(options.causal ?? false, 'causal');

  const products = matmulNode<'f16' | 'bf16'>('attention', queries, transpose(keys), [
    batch,
    heads,
    length,
    keyLength,
  ]);
  const scores = multiply(products, scale);
  const { peak, powers, total } = softmaxSteps(causal ? maskFuture(scores) : scores, 3);
  const weights = divide(powers, total);
  // cuDNN recognises attention only with the log-sum-exp that training needs, used or not.
  weights.companion = add(peak, log(total));
  const result = matmulNode(
    'attention',
    weights,
    values,
    [batch, heads, length, valueWidth],
    queries.descriptor.order,
  ) as Value<T>;
  return meaning(result, {
    name: 'attention',
    operands: [queries, keys, values],
    generate: attentionFormula(queries.dtype, scale, causal),
    rounds: 'operands',
    product: { kind: 'attention', scale, causal },
  });
}
