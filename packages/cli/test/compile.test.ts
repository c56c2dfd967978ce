import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createContext, ObjectCode } from '@warpline/cuda';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { createProject } from './project.ts';

const files = {
  'two.cu': `
extern "C" __global__ void tiled(float* x) {
  __shared__ float tile[TILE];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[TILE - 1 - threadIdx.x];
}
__global__ void hungry(double* x, int rounds) {
  double v[24];
  int unused;
  for (int i = 0; i < 24; i++) v[i] = x[i];
  while (rounds--) for (int i = 0; i < 24; i++) v[i] = v[i] * v[(i + 7) % 24] + 1;
  for (int i = 0; i < 24; i++) x[i] = v[i];
}`,
};

describeWith('compile', [needs.nvrtc], () => {
  test('writes a cubin, and shows what each kernel takes', async () => {
    const { warpline, path } = createProject(files);
    const { status, stdout, stderr } = await warpline('compile two.cu -a sm_80 -DTILE=300');
    expect(status).toBe(0);
    expect(stdout).toMatch(/^Wrote two\.cubin \(sm_80, .*\nKernel +Registers +Shared bytes/);
    expect(stdout).toMatch(/^tiled +\d+ +1200 +0 +0$/m);
    // Its 24 doubles fill 48 registers.
    expect(Number(/^hungry +(\d+) +0 +0 +0$/m.exec(stdout)?.[1])).toBeGreaterThan(48);
    expect(stderr).toContain('"unused"');
    expect(stderr).not.toContain('ptxas');
    expect(ObjectCode.from(readFileSync(path('two.cubin'))).kind).toBe('cubin');
  });

  test('a limit on registers shows as spills', async () => {
    const { warpline, read } = createProject(files);
    const line = 'compile two.cu -DTILE=8 --max-registers 32 -X -lineinfo -o out/two.ptx --json';
    const { format, arch, kernels } = JSON.parse((await warpline(line)).stdout);
    expect(format).toBe('ptx');
    expect(kernels).toMatchObject([
      { name: 'hungry', symbol: '_Z6hungryPdi', registers: 32 },
      { name: 'tiled', sharedBytes: 32, spillBytes: 0 },
    ]);
    expect(kernels[0].spillBytes).toBeGreaterThan(0);
    expect(read('out/two.ptx')).toMatch(new RegExp(`\\.target ${arch}[\\s\\S]*\\.loc\\s`));
  });

  test('PTX goes to standard output alone', async () => {
    const line = 'compile kernels.cu -a compute_80 -f ptx -o - -k fill<int>';
    const { stdout, stderr } = await createProject().warpline(line);
    expect(stdout).toMatch(/^\/\/[\s\S]*\.entry saxpy/);
    expect(stdout).not.toContain('Registers');
    expect(stderr).toMatch(/^fill<int> +- +-/m);
  });

  test('a failure writes nothing, and its advice names the flag', async () => {
    const { warpline, path } = createProject();
    expect(await warpline('compile kernels.cu -a sm_80')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('compiled with --relocatable'),
    });
    expect(existsSync(path('kernels.cubin'))).toBe(false);
  });

  test('cache counts what was compiled, and clears nothing else', async () => {
    const { warpline, path } = createProject(files);
    const env = { WARPLINE_CACHE_DIR: path('cache') };
    const info = async () => JSON.parse((await warpline('cache info --json', env)).stdout);
    expect(await info()).toMatchObject({ directory: path('cache'), entries: 0, usedBytes: 0 });
    await warpline('compile two.cu -DTILE=8 -a compute_80 -f ptx', env);
    const [entry] = readdirSync(path('cache'));
    const bytes = readFileSync(path(`cache/${entry}`)).length;
    expect(await info()).toMatchObject({ entries: 1, usedBytes: bytes, trusted: true });

    writeFileSync(path('cache/notes.txt'), 'mine');
    expect((await warpline('cache clear', env)).stdout).toMatch(/^Deleted 1 entry /);
    expect(readdirSync(path('cache'))).toEqual(['notes.txt']);
  });
});

describeWith('compile beside a GPU', [needs.gpu, needs.nvrtc], () => {
  test("targets it, and agrees with its driver, also from NVRTC's own cache", async () => {
    const { warpline, path } = createProject(files);
    using gpu = await createContext();
    for (const cache of ['first', 'second']) {
      const env = { WARPLINE_CACHE_DIR: path(cache) };
      const { stdout } = await warpline('compile two.cu -DTILE=300 --json', env);
      const { arch, kernels } = JSON.parse(stdout);
      expect(arch).toBe(gpu.device.arch);
      using module = await gpu.load({ file: path('two.cubin') });
      const tiled = module.kernel('tiled', { signature: { x: 'f32*' } });
      expect(kernels[1]).toMatchObject({
        registers: tiled.attribute('numRegs'),
        sharedBytes: tiled.attribute('sharedSizeBytes'),
      });
    }
  });
});
