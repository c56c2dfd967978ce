import { join } from 'node:path';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { needsNccl } from '../requirements.ts';
import { runRanks } from './ranks.ts';

const program = join(import.meta.dirname, 'programs/failures.mjs');

// A process that hangs is killed, and then has another status.
describeBackends('a rank ends well when the other', [needs.gpu, needsNccl], (backend) => {
  test.concurrent.each([
    ['dies between operations', ['SIGKILL']],
    ['dies before the first operation', ['SIGKILL']],
    ['is silent while this one blocks', [0]],
    ['is silent while this one fills its queue', [0]],
    ['never comes', []],
    ['is silent when this one exits', [0]],
    ['is silent and this one aborts', [0]],
    ['has ended with its last message in flight', [0]],
  ])('%s', async (scene, others) => {
    expect(await runRanks([program, scene], 1 + others.length, backend)).toEqual([
      { status: 0, stdout: 'done\n', stderr: '' },
      ...others.map((status) => ({ status, stdout: '', stderr: '' })),
    ]);
  });
});
