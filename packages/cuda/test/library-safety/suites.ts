// The suites that each library's package runs. stage.js says what a subject is.
import { fakeDriverPath, hasCCompiler } from '@warpline/testkit';
import { describeBackends, needs, type Requirement } from '@warpline/testkit/vitest';
import { vi } from 'vitest';
import { testExits, testFaultsAndWorkers } from './in-children.ts';
import { testLifetimes } from './in-process.ts';
import { testOrdering } from './ordering.ts';

/** The GPU's scenarios, on the fake driver and a stand-in that computes nothing. */
export async function describeOnStandIn(subjectUrl: URL, library: Requirement): Promise<void> {
  const subject = await import(subjectUrl.href);
  if (hasCCompiler()) vi.stubEnv('WARPLINE_LIBRARY_PATH', fakeDriverPath());
  const requirements = [needs.compiler, library, needs.nvrtc];
  describeBackends('Lifetimes, on a stand-in', requirements, (backend) => {
    testLifetimes(subject, backend, 'stand-in');
  });
  describeBackends(
    'Faults and endings, on a stand-in',
    requirements,
    (backendName) => {
      testFaultsAndWorkers({ subjectUrl, backendName, where: 'stand-in' });
    },
    { tags: 'long' },
  );
}

export async function describeLifetimes(subjectUrl: URL, library: Requirement): Promise<void> {
  const subject = await import(subjectUrl.href);
  const requirements = [needs.gpu, library, needs.nvrtc];
  describeBackends('Lifetimes', requirements, (backend) => testLifetimes(subject, backend, 'gpu'));
  describeBackends('Order', requirements, (backend) => testOrdering(subject, backend));
}

/** These run in child processes. */
export function describeEndings(subjectUrl: URL, library: Requirement): void {
  describeBackends('Faults and endings', [needs.gpu, library, needs.nvrtc], (backendName) => {
    const settings = { subjectUrl, backendName, where: 'gpu' } as const;
    testFaultsAndWorkers(settings);
    testExits(settings);
  });
}
