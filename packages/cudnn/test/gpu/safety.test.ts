import { describeBackends, needs } from '@warpline/testkit/vitest';
import { testLifetimes } from '../../../cuda/test/library-safety/in-process.ts';
import * as subject from '../safety-subject.js';

describeBackends('Lifetimes', [needs.gpu, needs.cudnn, needs.cublas, needs.nvrtc], (backend) => {
  testLifetimes(subject, backend, 'gpu');
});
