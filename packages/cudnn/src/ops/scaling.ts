import { scalarBytes } from '@warpline/core/library';
import { apply, cast, type Node } from '@warpline/fusion';
import { widened } from '../formulas/types.ts';
import type { Scaling } from '../graph/meaning.ts';
import { checkFinite } from '../graph/value.ts';
import type { TensorDType } from '../tensor-descriptor.ts';

/** Makes the output `alpha * result + beta * output`. They are doubles for f64, else floats. */
export interface ScalingOptions {
  /** By default 1. */
  readonly alpha?: number | undefined;
  /** By default 0, and then the output is not read. Any other needs the result to be an output. */
  readonly beta?: number | undefined;
}

export const SCALING_OPTIONS = ['alpha', 'beta'];

export const isUnscaled = ({ alpha, beta }: Scaling): boolean => alpha === 1 && beta === 0;

/** The priority of a routine whose graph form cannot scale. */
export function priorityFor(scaling: Scaling): 'first' | 'only' {
  return isUnscaled(scaling) ? 'first' : 'only';
}

export function checkScaling(dtype: TensorDType, { alpha = 1, beta = 0 }: ScalingOptions): Scaling {
  for (const [name, value] of Object.entries({ alpha, beta })) {
    scalarBytes(dtype === 'f64' ? 'f64' : 'f32', checkFinite(value, name), name);
  }
  return { alpha, beta };
}

/** `alpha * result + beta * output`. `output` is asked for only where `beta` is not 0. */
export function scaled(result: Node, { alpha, beta }: Scaling, output: () => Node): Node {
  if (isUnscaled({ alpha, beta })) return result;
  const [exact] = widened([result]) as [Node];
  const product = alpha === 1 ? exact : apply('multiply', exact, alpha);
  if (beta === 0) return product;
  return apply('add', product, apply('multiply', cast(output(), exact.dtype), beta));
}
