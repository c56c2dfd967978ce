import type { Call } from '../native/call.ts';
import type { Operand } from '../operands.ts';
import { needsStagedFactors } from '../operations/staged-factors.ts';
import { alignmentOf, chooseAlgorithm } from './algorithm.ts';
import { Descriptors } from './descriptors.ts';
import type { Problem } from './problem.ts';

/** How to run every problem of one form. */
export interface Plan {
  readonly descriptors: Descriptors;
  readonly algorithm: Uint8Array;
  /** Whether its next run is the first of its form in the context. */
  mayLoad: boolean;
  /** Set if cuBLASLt, asked late, has no algorithm after all. */
  isRefused: boolean;
}

const MOST_PLANS = 256;

function formOfOperand(operand: Operand | undefined): string {
  if (!operand) return '';
  const { width, lines, pitch, count, stride } = operand.region;
  const alignment = alignmentOf(operand);
  return `${operand.array.dtype} ${width} ${lines} ${pitch} ${count} ${stride} ${alignment}`;
}

/** All of a problem but its addresses and the values of `alpha` and `beta`. */
function formOf(problem: Problem): string {
  const { shape, left, right, result, addend, attachments } = problem;
  return [
    ...[left, right, result, addend, ...Object.values(attachments)].map(formOfOperand),
    shape.left.transposed,
    shape.right.transposed,
    problem.activation,
    problem.tf32,
    problem.readsAddend,
    problem.fastAccumulation,
    needsStagedFactors(problem, addend),
  ].join();
}

function createPlan(call: Call, problem: Problem, form: string): Plan {
  const descriptors = new Descriptors(call, problem);
  try {
    const isFirstUse = call.stream.context.isFirstUse(form);
    const state = { mayLoad: isFirstUse, isRefused: false };
    const algorithm = chooseAlgorithm(call, descriptors, problem, isFirstUse, () => {
      state.isRefused = true;
    });
    return Object.assign(state, { descriptors, algorithm });
  } catch (error) {
    descriptors.destroy();
    throw error;
  }
}

/** The plans that were used most recently. */
export class PlanCache {
  /** The least recently used comes first. */
  readonly #plans = new Map<string, Plan>();

  planFor(call: Call, problem: Problem): Plan {
    const form = formOf(problem);
    const known = this.#plans.get(form);
    this.#plans.delete(form);
    if (known?.isRefused) known.descriptors.destroy();
    const plan = known && !known.isRefused ? known : createPlan(call, problem, form);
    this.#plans.set(form, plan);
    this.#shrinkTo(MOST_PLANS);
    return plan;
  }

  clear(): void {
    this.#shrinkTo(0);
  }

  #shrinkTo(size: number): void {
    for (const [form, { descriptors }] of this.#plans) {
      if (this.#plans.size <= size) return;
      this.#plans.delete(form);
      descriptors.destroy();
    }
  }
}
