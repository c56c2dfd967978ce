// Runs every snippet of the manual, and compares what it prints with its comments.
import { rmSync } from 'node:fs';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { test } from 'vitest';
import { runCommand, runSnippets } from '../../src/docs/execute.ts';
import { createProject, isScript, layOut, pageNames, readPage } from '../../src/docs/page.ts';

const pages = pageNames()
  .map(readPage)
  .filter(({ fences }) => fences.some(isScript));
const { gpu, compiler, nvrtc, nvcc, nvJitLink, cublas, cudnn, cufft, cusolver, cusparse } = needs;
const all = [gpu, compiler, nvrtc, nvcc, nvJitLink, cublas, cudnn, cufft, cusolver, cusparse];

describeBackends("the manual's snippets", all, (backend) => {
  test.concurrent.for(pages)('$name', async (page, { expect, onTestFinished }) => {
    const project = createProject();
    onTestFinished(() => rmSync(project, { recursive: true, force: true }));
    const env = { WARPLINE_BACKEND: backend, CUDACXX: nvcc.path as string };
    const laidOut = layOut(page, project);
    // Only these write files that a snippet reads when it runs.
    for (const command of laidOut.commands.filter(({ args }) => args.startsWith('compile ')))
      await runCommand(command, laidOut.folder, env);

    const outcomes = await runSnippets(laidOut, env);
    const failures = outcomes
      .filter(({ status }) => status !== 'passed' && status !== 'needs libocca')
      .map(({ place, message }) => `${place}: ${message}`);
    expect(failures.join('\n')).toBe('');
  });
});
