import { runScript } from '@warpline/testkit';
import { describeBackends } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { ncclEnvironment, needsNccl } from './requirements.ts';

const cwd = new URL('.', import.meta.url);

test('importing the package loads nothing native', async () => {
  const outcome = await runScript(
    `await Promise.all([import('@warpline/nccl'), import('@warpline/nccl/raw')]);
     const { sharedObjects } = process.report.getReport();
     console.log(sharedObjects.filter((path) => /libcu|libnccl|\\.node$/.test(path)).length);`,
    { cwd },
  );
  expect(outcome).toEqual({ status: 0, stdout: '0\n', stderr: '' });
});

describeBackends('the real library', [needsNccl], (backend) => {
  test('answers through its table, and makes ids of plain bytes', async () => {
    const { stdout, stderr } = await runScript(
      `import { resolveBackend } from '@warpline/cuda/raw';
       import { createUniqueId } from '@warpline/nccl';
       import { findNccl } from '@warpline/nccl/internal';
       import { ncclResult_t, rawNccl } from '@warpline/nccl/raw';
       const backend = await resolveBackend();
       const nccl = rawNccl(backend);
       const code = new Int32Array(1);
       nccl.ncclGetVersion(code);
       const text = nccl.ncclGetErrorString(ncclResult_t.ncclRemoteError);
       const ids = [[...(await createUniqueId())], [...(await createUniqueId())]];
       console.log(JSON.stringify({ ...findNccl(backend), code: code[0], text, ids }));`,
      { cwd, env: { ...ncclEnvironment, WARPLINE_BACKEND: backend, NCCL_DEBUG: undefined } },
    );
    expect(stderr).toBe('');
    const { path, version, code, text, ids } = JSON.parse(stdout);
    const [major, minor, patch] = version.split('.').map(Number);
    expect(major * 10_000 + minor * 100 + patch).toBe(code);
    expect(path).toMatch(/\/libnccl\.so\.2$/);
    expect(text).toMatch(/remote process/);
    expect(ids.map(({ length }) => length)).toEqual([128, 128]);
    expect(ids[0]).not.toEqual(ids[1]);
  });
});
