import {
  type AlgorithmOptions,
  defineGraph,
  describeTensor,
  type Layout,
  type OperationGraph,
  type TensorDescriptor,
  type Value,
} from '@warpline/cudnn';
import type { Host } from '../reference.ts';

/** No element may differ from fp64 by more than this share of the largest exact element. */
export const TOLERANCES = { f64: 1e-12, f32: 2e-5, tf32: 2e-3, f16: 2e-3, bf16: 1.6e-2 };

export const FLOATS = ['f16', 'bf16', 'f32', 'f64'] as const;

type Named<V> = Record<string, V>;

/** A graph, and what it must compute. */
export interface Case {
  readonly title: string;
  readonly graph: OperationGraph;
  /** It also gets what the outputs held before the run. */
  reference(data: Named<Host>): Named<Host>;
  readonly options?: AlgorithmOptions;
  readonly tolerance?: number;
  /** Changes the random inputs, which lie in [-1, 1), before they are rounded to their types. */
  prepare?(data: Named<Host>): Named<Host>;
}

export function tensorOf(
  dtype: TensorDescriptor['dtype'],
  shape: number[],
  layout?: Layout,
): TensorDescriptor {
  return describeTensor(dtype, shape, { layout });
}

/** A single result is called `out`. */
export function check(
  title: string,
  inputs: Named<TensorDescriptor>,
  define: (values: Named<Value<never>>) => Value | Named<Value>,
  reference: (data: Named<Host>) => Host | Named<Host>,
  extras: Pick<Case, 'options' | 'tolerance' | 'prepare'> = {},
): Case {
  const named = <V>(result: V | Named<V>): Named<V> =>
    ('shape' in (result as object) ? { out: result } : result) as Named<V>;
  const graph = defineGraph(inputs, (values) => named(define(values as Named<Value<never>>)));
  return { title, graph, reference: (data) => named(reference(data)), ...extras };
}
