// The GPU's safety scenarios, on the fake driver and a stand-in that computes nothing.
import { fakeDriverPath, hasCCompiler } from '@warpline/testkit';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { vi } from 'vitest';
import { testExits, testFaultsAndWorkers } from '../../cuda/test/library-safety/in-children.ts';
import { testLifetimes } from '../../cuda/test/library-safety/in-process.ts';
import * as subject from './safety-subject.js';

if (hasCCompiler()) vi.stubEnv('WARPLINE_LIBRARY_PATH', fakeDriverPath());

const requirements = [needs.compiler, needs.cudnn, needs.cublas, needs.nvrtc];

describeBackends('Lifetimes, on a stand-in', requirements, (backend) => {
  testLifetimes(subject, backend, 'stand-in');
});

describeBackends(
  'Faults and endings, on a stand-in',
  requirements,
  (backend) => {
    const subjectUrl = new URL('safety-subject.js', import.meta.url);
    const settings = { subjectUrl, backendName: backend, where: 'stand-in' } as const;
    testFaultsAndWorkers(settings);
    testExits(settings);
  },
  { tags: 'long' },
);
