// cuBLASLt refuses a scale that is not aligned to 16 bytes, as most elements of an array of scales
// are not. Such a one is copied by way of the workspace, which the stream has to itself.

import { FP8_ALIGNMENT } from '../element-types.ts';
import type { Call } from '../native/call.ts';
import { alignmentOf } from './algorithm.ts';
import type { Problem } from './problem.ts';

const SCALARS = ['leftScale', 'rightScale', 'resultScale', 'amax'] as const;

/** Has `enqueue` run the problem with every scale, and `amax`, at an aligned address. */
export function withAlignedScales(
  { stream, workspace }: Call,
  problem: Problem,
  enqueue: (aligned: Problem) => void,
): void {
  const copy = (target: bigint, source: bigint): void =>
    stream.context.driver.cuMemcpyDtoDAsync_v2(target, source, 4, stream.native);
  const attachments = { ...problem.attachments };
  for (const [index, name] of SCALARS.entries()) {
    const operand = attachments[name];
    if (!operand || alignmentOf(operand) >= FP8_ALIGNMENT) continue;
    const address = workspace.stagingAddress + BigInt(index * FP8_ALIGNMENT);
    if (name !== 'amax') copy(address, operand.address);
    attachments[name] = { ...operand, address };
  }
  enqueue({ ...problem, attachments });
  const { amax } = problem.attachments;
  if (amax && attachments.amax && attachments.amax !== amax) {
    copy(amax.address, attachments.amax.address);
  }
}
