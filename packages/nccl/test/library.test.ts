import { createUniqueId } from '@warpline/nccl';
import { findNccl, ncclInterface, ncclResult_t, rawNccl } from '@warpline/nccl/raw';
import { runScript } from '@warpline/testkit';
import { describeBackends, importBackend } from '@warpline/testkit/vitest';
import { expect, test, vi } from 'vitest';
import { needsNccl } from './requirements.ts';

vi.stubEnv('NCCL_SOCKET_IFNAME', 'lo');

test('importing the package loads nothing native', async () => {
  const outcome = await runScript(
    `await Promise.all([import('@warpline/nccl'), import('@warpline/nccl/raw')]);
     const { sharedObjects } = process.report.getReport();
     console.log(sharedObjects.filter((path) => /libcu|libnccl|\\.node$/.test(path)).length);`,
    { cwd: new URL('.', import.meta.url) },
  );
  expect(outcome).toEqual({ status: 0, stdout: '0\n', stderr: '' });
});

describeBackends('the real library', [needsNccl], (name) => {
  test('opens, and answers through its table', async () => {
    const backend = await importBackend(name);
    const nccl = rawNccl(backend);
    expect(Object.keys(nccl)).toEqual(Object.keys(ncclInterface));
    expect(nccl.ncclGetErrorString(ncclResult_t.ncclRemoteError)).toMatch(/remote process/);
    const code = new Int32Array(1);
    nccl.ncclGetVersion(code);
    const { path, version } = findNccl(backend);
    const [major, minor, patch] = version.split('.').map(Number);
    expect(major * 10_000 + minor * 100 + patch).toBe(code[0]);
    expect(path).toMatch(/\/libnccl\.so\.2$/);
  });

  test('makes ids of plain bytes, no two alike', async () => {
    const ids = [await createUniqueId({ backend: name }), await createUniqueId({ backend: name })];
    expect(ids.map((id) => [id.constructor, id.length])).toEqual(Array(2).fill([Uint8Array, 128]));
    expect(ids[0]).not.toEqual(ids[1]);
  });
});
