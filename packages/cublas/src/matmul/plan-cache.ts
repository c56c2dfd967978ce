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
  /** Whether its next run is the first of its kernel in the context. */
  mayLoad: boolean;
}

const MOST_PLANS = 256;

function formOfOperand(operand: Operand | undefined): string {
  if (!operand) return '';
  const { width, lines, pitch, count, stride } = operand.region;
  const alignment = alignmentOf(operand);
  return `${operand.array.dtype} ${width} ${lines} ${pitch} ${count} ${stride} ${alignment}`;
}

const typeOfOperand = (operand: Operand | undefined): string =>
  `${operand?.array.dtype} ${alignmentOf(operand)}`;

/** All of a problem but its addresses, `alpha` and `beta`. */
function formOf(problem: Problem, describe = formOfOperand): string {
  const { shape, left, right, result, addend, attachments } = problem;
  return [
    ...[left, right, result, addend, ...Object.values(attachments)].map(describe),
    shape.left.transposed,
    shape.right.transposed,
    problem.activation,
    problem.tf32,
    problem.fastAccumulation,
    needsStagedFactors(problem, addend),
  ].join();
}

function createPlan(call: Call, problem: Problem): Plan {
  const descriptors = new Descriptors(call, problem);
  try {
    const algorithm = chooseAlgorithm(call, descriptors, problem);
    const kind = `${formOf(problem, typeOfOperand)} ${algorithm}`;
    return { descriptors, algorithm, mayLoad: call.stream.context.isFirstUse(kind) };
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
    const plan = this.#plans.get(form) ?? createPlan(call, problem);
    this.#plans.delete(form);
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
