import { chmodSync, existsSync } from 'node:fs';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { ncclEnvironment, needsNccl } from '../../nccl/test/requirements.ts';
import { createProject } from './project.ts';

const byName = (findings) => Object.fromEntries(findings.map((each) => [each.name, each]));

/** Hides libocca and OpenCL's drivers, which also spares the test their slow compiles. */
const withoutExtras = (folder: string) => ({
  OCCA_DIR: folder,
  OCL_ICD_VENDORS: folder,
  OCL_ICD_FILENAMES: undefined,
});

const everything = [
  needs.napi,
  needs.compiler,
  needs.nvrtc,
  needs.nvJitLink,
  needs.cublas,
  needs.cudnn,
  needs.cufft,
  needs.cusolver,
  needs.cusparse,
  needsNccl,
];

describeWith('doctor', everything, () => {
  test('gives the version and path of each library, and runs kernels with no GPU', async () => {
    const { warpline, folder, path } = createProject();
    const { status, stdout } = await warpline('doctor --json --backend ffi', {
      ...withoutExtras(folder),
      ...ncclEnvironment,
      CUDA_VISIBLE_DEVICES: '',
      WARPLINE_CACHE_DIR: path('cache'),
    });
    const report = JSON.parse(stdout);
    expect([status, report.ok, report.gpus]).toEqual([0, true, []]);
    expect(report.backends).toEqual([
      { name: 'napi', status: 'ok' },
      { name: 'ffi', status: 'ok', detail: 'in use' },
    ]);
    const libraries = byName(report.libraries);
    for (const [name, version] of [
      ['NVRTC', /^1\d\.\d+$/],
      ['nvJitLink', /^1\d\.\d+$/],
      ['cuBLAS', /^1\d\.\d+\.\d+$/],
      ['NCCL', /^2\.\d\d\.\d+$/],
      ['cuDNN', /^9\.\d\d\.\d+$/],
      ['cuFFT', /^1\d\.\d+\.\d+$/],
      ['cuSOLVER', /^1\d\.\d+\.\d+$/],
      ['cuSPARSE', /^1\d\.\d+\.\d+$/],
    ] as const) {
      expect(libraries[name].version).toMatch(version);
      expect(existsSync(libraries[name].path)).toBe(true);
    }
    expect(byName(report.modes)).toMatchObject({
      Serial: { status: 'ok', detail: expect.stringContaining('ran a kernel') },
      OpenMP: { status: 'ok' },
      CUDA: { status: 'missing' },
      OpenCL: { status: 'missing' },
    });
    expect(existsSync(path('cache'))).toBe(false);
  });
});

test('with no compiler and a damaged library, it fails and says what to do', async () => {
  const damaged = { 'lib/libnvrtc.so.13': 'damaged', 'lib/libnvrtc.so.12': 'damaged' };
  const { warpline, folder, path } = createProject(damaged);
  const { status, stdout } = await warpline('doctor', {
    ...withoutExtras(folder),
    CUDA_VISIBLE_DEVICES: '',
    OCCA_CXX: 'no-such-compiler',
    WARPLINE_LIBRARY_PATH: path('lib'),
  });
  expect(status).toBe(1);
  expect(stdout).toMatch(/failed +NVRTC +.*lib\/libnvrtc\.so[\s\S]*Reinstall NVRTC/);
  expect(stdout).toMatch(/missing +Serial .*\n.*apt install g\+\+/);
  expect(stdout).toMatch(/missing +OpenCL[\s\S]*apt install pocl-opencl-icd/);
  expect(stdout).toMatch(/No mode can run a kernel\.\nInstalled but not working: NVRTC/);
});

describeWith('doctor with a bad compiler', [needs.compiler], () => {
  test('catches a wrong result, and outlives a crash', { tags: 'long' }, async () => {
    // It spoils the kernel's sum, and in OpenMP mode makes a library that aborts when it is loaded.
    const compiler = `#!/bin/sh
for each; do case $each in *.cpp) source=$each;; -fopenmp) crash=1;; esac; done
[ -n "$source" ] && sed -i 's/y\\[i\\] *+=/y[i] -=/' "$source"
[ -n "$crash" ] && echo '__attribute__((constructor)) void crash() { __builtin_abort(); }' >>"$source"
exec c++ "$@"`;
    const { warpline, folder, path } = createProject({ compiler });
    chmodSync(path('compiler'), 0o755);
    const env = { ...withoutExtras(folder), OCCA_CXX: path('compiler') };
    const { status, stdout } = await warpline('doctor --json', env);
    expect(status).toBe(1);
    expect(byName(JSON.parse(stdout).modes)).toMatchObject({
      Serial: { status: 'failed', detail: 'A kernel got 1000 of 1000 elements wrong.' },
      OpenMP: { status: 'failed', detail: 'It ended the process with SIGABRT.' },
      OpenCL: { status: 'missing' },
    });
  });
});

const libocca = { missing: process.env.OCCA_DIR ? undefined : 'OCCA_DIR', optionalInCi: true };

describeWith('doctor with libocca', [libocca, needs.compiler], () => {
  test('gives its version, and runs a kernel on it', async () => {
    const report = JSON.parse((await createProject().warpline('doctor --json')).stdout);
    expect(byName(report.libraries).libocca.version).toMatch(/^2\./);
    expect(byName(report.modes)['libocca Serial'].status).toBe('ok');
  });
});

describeWith('doctor beside a GPU', [needs.gpu, needs.nvrtc], () => {
  test('lists it, and runs a kernel on it', async () => {
    const report = JSON.parse((await createProject().warpline('doctor --json')).stdout);
    const driver = byName(report.libraries)['NVIDIA driver'];
    expect(driver.version).toMatch(/^CUDA 1\d\.\d+$/);
    expect(report.gpus[0]).toMatchObject({ ordinal: 0, arch: expect.stringMatching(/^sm_\d+$/) });
    expect(report.gpus[0].totalBytes).toBeGreaterThan(2 ** 30);
    expect(existsSync(driver.path)).toBe(true);
    expect(byName(report.modes).CUDA.status).toBe('ok');
  });
});
