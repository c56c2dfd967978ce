import { join } from 'node:path';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { needsNccl } from '../requirements.ts';
import { runRanks } from './ranks.ts';

const program = join(import.meta.dirname, 'programs/collectives.mjs');
const PARTS = [
  'reductions',
  'in place',
  'moves',
  'streams',
  'held back',
  'raw and barriers',
  'ownership',
];

describeBackends('every operation', [needs.gpu, needsNccl], (backend) => {
  const otherBackend = backend === 'ffi' && !needs.napi.missing ? 'napi' : 'ffi';

  test.concurrent.each([2, 1])('is right in %i processes', async (size) => {
    const outcome = { status: 0, stdout: `${PARTS.join('\n')}\n`, stderr: '' };
    expect(await runRanks([program, otherBackend], size, backend)).toEqual(
      Array(size).fill(outcome),
    );
  });
});
