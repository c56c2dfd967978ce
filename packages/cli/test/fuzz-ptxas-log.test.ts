import assert from 'node:assert/strict';
import { fuzz, mutateText } from '@warpline/testkit/fuzz';
import { readResources, withoutReport } from '../src/ptxas-log.ts';

const WARNING = 'a.cu(2): warning #177-D: variable "v" was declared but never referenced';
const LOG = `ptxas info    : Compiling entry function 'k' for 'sm_90'
ptxas info    : Function properties for k
ptxas         .     16 bytes stack frame, 8 bytes spill stores, 8 bytes spill loads
ptxas info    : Used 24 registers, used 1 barriers, 1024 bytes smem`;

fuzz("any report gives whole numbers, and leaves the user's warnings", {
  cases: 500,
  make: (dice) => mutateText(dice, [LOG, `${LOG}\n${LOG}`]),
  check(log) {
    const amounts = [...readResources(log).values()].flatMap(Object.values);
    assert.ok(amounts.every(Number.isInteger), 'An amount is not a whole number');
    assert.ok(withoutReport(`${WARNING}\n${log}`).startsWith(WARNING), 'A warning was lost');
  },
});
