import { delimiter, dirname } from 'node:path';
import { buildFixture, fakeDriverPath, runScript } from '@warpline/testkit';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { SAXPY } from './support.ts';

const RANGES = `
  const outer = gpu.startRange('é');
  const inner = gpu.startRange('overlapping');
  await gpu.useBackend('ffi');
  assert.equal(gpu.withRange('a', () => gpu.withRange('b', () => 7)), 7);
  assert.throws(() => gpu.withRange('throws', () => JSON.parse('{')), SyntaxError);
  assert.throws(() => gpu.withRange('waits', async () => {}), /must not return a promise/);
  assert.throws(() => gpu.startRange(7), /name must be a string/);
  assert.throws(() => gpu.withRange('a\\0b', () => {}), /no NUL/);
  outer.dispose();
  inner[Symbol.dispose]();
  outer.dispose();`;

describeBackends('ranges', [needs.compiler, needs.nvrtc, needs.nvJitLink], (backend) => {
  async function run(body: string, { fileName = 'libnvtx3interop.so.1', tool = 'a-tool.so' } = {}) {
    const folders = [fakeDriverPath(), dirname(buildFixture('nvtx.c', fileName))];
    const { status, stdout, stderr } = await runScript(
      `import assert from 'node:assert/strict';
       import { compile, createContext, link } from '@warpline/cuda';
       const gpu = await createContext({ backend: '${backend}' }); ${body}`,
      {
        cwd: import.meta.dirname,
        env: { WARPLINE_LIBRARY_PATH: folders.join(delimiter), NVTX_INJECTION64_PATH: tool },
      },
    );
    expect([status, stderr]).toEqual([0, '']);
    return stdout.trim().replaceAll('\n', ', ');
  }

  test.each(['libnvtx3interop.so.1', 'libnvToolsExt.so.1'])('reach %s', async (fileName) => {
    expect(await run(RANGES, { fileName })).toBe(
      'start 1 é, start 2 overlapping, push a, push b, pop, pop, push throws, pop, push waits, ' +
        'pop, end 1, end 2',
    );
  });

  test('are checked all the same without a profiler, and load nothing', async () => {
    const loaded = `console.log(process.report.getReport().sharedObjects.some((path) => /nvtx/.test(path)));`;
    expect(await run(RANGES + loaded, { tool: '' })).toBe('false');
  });

  test('are left out, with one warning, where NVTX cannot be loaded', async () => {
    const body = `process.removeAllListeners('warning').on('warning', ({ message }) => console.log(message));
      const real = gpu.backend;
      const open = (path) => real.open(/nvtx|nvToolsExt/.test(path) ? 'absent.so' : path);
      await gpu.useBackend({ ...real, open });
      gpu.startRange('a').dispose();
      assert.equal(gpu.withRange('b', () => 7), 7);`;
    const printed = await run(body);
    expect(printed).toMatch(/^NVTX could not be loaded.*will show no ranges.*cuda-nvtx/);
    expect(printed.split('could not be loaded')).toHaveLength(2);
  });

  test('mark the slow steps, those that fail too', async () => {
    const body = `const options = { arch: 'sm_90', output: 'ptx', name: 'saxpy.cu' };
      const code = await compile(${JSON.stringify(SAXPY)}, options);
      await assert.rejects(compile('wrong', { arch: 'sm_90' }));
      await gpu.load(await link([code], { arch: 'sm_90' }));
      await gpu.createLinker().add(code).complete();
      gpu.capture(() => {});`;
    const steps = [
      'compile saxpy.cu',
      'compile kernel.cu',
      'link',
      'load linked.cubin',
      'link',
      'capture',
    ];
    expect(await run(body)).toBe(
      steps.map((step, at) => `start ${at + 1} warpline: ${step}, end ${at + 1}`).join(', '),
    );
  });
});
