import { bytesPerElement } from '@warpline/core';
import { cacheKey, type Shape } from '@warpline/core/library';
import type { Node } from '@warpline/fusion';
import { nativeShapes } from '../../graph/native-shapes.ts';
import type { Program } from '../../graph/program.ts';
import type { Value } from '../../graph/value.ts';
import { FULL_ALIGNMENT, TensorDescriptor, type TensorDType } from '../../tensor-descriptor.ts';
import type { SlicedGraph } from './slices.ts';

/** One way to give cuDNN a part of a graph. Only what tests have shown it to get right has a form. */
export interface Form extends SlicedGraph {
  /** What it computes: a convolution, a matmul or attention, and any operations fused after it. */
  readonly values: readonly Value[];
  /** Which of that graph's programs. By default the first. */
  readonly programIndex?: number;
  /** Whether its f32 operands were 16-bit floats, of which TF32 loses nothing. */
  readonly isExactInTf32?: boolean;
  /** Whether the engines that cuDNN compiles at run time may have it. */
  readonly allowsCompiledEngines: boolean;
  /**
   * The last of `values`, before any scaling. `call` stands for cuDNN: it takes the inputs of
   * `graph` by name, which it rounds and lays out as that graph wants them.
   */
  express(nodeOf: (value: Value) => Node, call: (inputs: Record<string, Node>) => Node): Node;
}

export function programOf({ graph, programIndex = 0 }: Form): Program {
  return graph.programs[programIndex] as Program;
}

/** A digest of all that cuDNN is told of a program. A plan built for one serves any with the same. */
export function digestOf(program: Program): string {
  const tensors = program.slots.map(({ dtype, descriptor, name, constant }) => [
    dtype,
    descriptor.alignment,
    name !== undefined,
    constant,
  ]);
  return cacheKey(program.steps, tensors, nativeShapes(program));
}

const problems = new WeakMap<Form, string>();

/** Equal for forms that may share an engine: cuDNN is told the same, and the same rules apply. */
export function problemOf(form: Form): string {
  if (!problems.has(form))
    problems.set(form, digestOf(programOf(form)) + (form.isExactInTf32 ? '+tf32' : ''));
  return problems.get(form) as string;
}

export function packed(dtype: TensorDType, shape: Shape, order: Shape): TensorDescriptor<never> {
  return new TensorDescriptor(dtype as never, shape, order);
}

/** How many elements fill the 16 bytes in which tensor cores are fed. */
export const vectorLength = (dtype: TensorDType): number => FULL_ALIGNMENT / bytesPerElement(dtype);
