import type { CublasState } from '../cublas-state.ts';
import type { Call } from '../native/call.ts';
import { enqueueIndirectly, isDirect } from '../operations/indirect-product.ts';
import { needsStagedFactors, stageFactors } from '../operations/staged-factors.ts';
import type { MatmulOptions } from '../options.ts';
import type { PlanCache } from './plan-cache.ts';
import { checkProblem, type Problem } from './problem.ts';
import { withAlignedScales } from './scale-staging.ts';

function enqueueMatmul(call: Call, plans: PlanCache, problem: Problem): void {
  const { left, right, addend, result } = problem;
  const { lt, handle, stream, workspace } = call;
  const plan = plans.planFor(call, problem);
  const { descriptors, algorithm } = plan;
  descriptors.attach(lt, problem);
  const [alpha, beta] = needsStagedFactors(problem, addend)
    ? stageFactors(call, problem)
    : [problem.alpha, problem.beta];
  const [leftLayout, rightLayout, addendLayout, resultLayout] = descriptors.layouts;
  const { cublasLtMatmul } = plan.mayLoad ? call.ltLibrary.loadingFunctions : lt;
  plan.mayLoad = false;
  cublasLtMatmul(
    handle,
    descriptors.operation,
    alpha,
    left.address,
    leftLayout,
    right.address,
    rightLayout,
    beta,
    addend?.address ?? null,
    addendLayout,
    result.address,
    resultLayout,
    algorithm,
    workspace.address,
    workspace.byteLength,
    stream.native,
  );
}

export function matmul(
  state: CublasState,
  a: unknown,
  b: unknown,
  c: unknown,
  options: MatmulOptions,
): void {
  const problem = checkProblem(a, b, c, options);
  const { result, attachments, operands } = problem;
  const writes = attachments.amax ? [result, attachments.amax] : [result];
  const reads = operands.filter((operand) => !writes.some((written) => written === operand));
  state.enqueue({ stream: options.stream, reads, writes }, (call) =>
    withAlignedScales(call, problem, (aligned) => {
      if (isDirect(aligned)) enqueueMatmul(call, state.plans, aligned);
      else enqueueIndirectly(call, aligned, (piece) => enqueueMatmul(call, state.plans, piece));
    }),
  );
}
