import { Dice } from '@warpline/testkit/fuzz';
import type { Call, Draft } from './call.ts';
import { gemvCall, matrixCall } from './product-calls.ts';
import { reductionCall, updateCall } from './vector-calls.ts';

function draft(dice: Dice, hasFp8: boolean): Draft {
  const roll = dice.below(20);
  if (roll < 8) return matrixCall(dice, 'matmul', hasFp8);
  if (roll < 12) return matrixCall(dice, 'gemm', hasFp8);
  if (roll < 14) return gemvCall(dice);
  if (roll < 16) return updateCall(dice, dice.pick(['axpy', 'scal'] as const));
  return reductionCall(dice, dice.pick(['dot', 'nrm2', 'asum', 'iamax'] as const));
}

/** A call that the manual says is valid. It depends on nothing but the arguments. */
export function generateCall(seed: number, hasFp8 = true): Call {
  const dice = new Dice(seed);
  const made = draft(dice, hasFp8);
  const isCaptured = dice.oneIn(10) && !made.returns;
  const runs = isCaptured ? 'in a graph' : dice.oneIn(8) ? 'on another stream' : 'directly';
  return { seed, ...made, runs };
}
