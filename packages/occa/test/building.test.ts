import { writeFileSync } from 'node:fs';
import { createDevice } from '@warpline/occa';
import { describeWith } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { inChild } from './child.ts';
import { describeEngines, describeModes, needsOf } from './modes.ts';
import { scratch } from './scratch.ts';
import { stored, storing } from './storing.ts';

describeEngines('Building', (bench) => {
  test("takes OCCA's properties, from the device and from the build", async () => {
    const path = scratch({ 'first.h': '#define INCLUDED (TWICE(BASE) + 1)' });
    const { mode } = bench;
    using device = await createDevice({
      ...bench.options,
      device_id: 0,
      defines: { BASE: 1 },
      kernel: { defines: { OWN: 7000 } },
    });
    const options = {
      source: storing('HEADER + OWN + FLAG + EXTRA'),
      defines: { 'TWICE(x)': '2 * (x)', BASE: 10 },
      'defines/EXTRA': 0,
      includes: [path('first.h')],
      headers: ['#define HEADER INCLUDED'],
      compiler_flags: '-O2 -DFLAG=1',
      modes: { [mode]: { compiler_flags: '-O3 "-DFLAG=300"' } },
    };
    expect(await stored(device, options)).toBe(7321);
  });

  test('sees a change in a nested include', async () => {
    const path = scratch({
      'k.okl': `#include "a/b.h"\n${storing('VALUE')}`,
      'a/b.h': '#include "c.h"',
      'a/c.h': '#define VALUE 1',
    });
    expect(await stored(bench.device, { file: path('k.okl') })).toBe(1);
    writeFileSync(path('a/c.h'), '#define VALUE 2');
    expect(await stored(bench.device, { file: path('k.okl') })).toBe(2);
  });

  test('reads a file with CRLF, a BOM, tabs, non-ASCII comments and spaces in its path', async () => {
    const text = `\uFEFF// Größe, 温度 🌡\n#define VALUE 40 \\\n\t+ 2 /* é */\n${storing('VALUE')}`;
    const path = scratch({ 'my "kernels" é/k 1.okl': text.replaceAll('\n', '\r\n') });
    expect(await stored(bench.device, { file: path('my "kernels" é/k 1.okl') })).toBe(42);
  });

  test('names the kernels that there are, and refuses a misspelled option', async () => {
    const { device } = bench;
    await expect(device.buildKernel({ source: storing('1'), name: 'stor' })).rejects.toThrow(
      /\(store\), but got "stor"/,
    );
    await expect(device.buildKernel({ source: storing('1'), define: {} } as never)).rejects.toThrow(
      /'define'/,
    );
    await expect(device.buildKernel({ file: 'no such.okl' })).rejects.toMatchObject({
      code: 'FILE_UNREADABLE',
    });
  });
});

describeWith('The C++ compiler', needsOf.Serial, () => {
  test('refuses a function that is declared and never defined', async () => {
    using device = await createDevice({ mode: 'Serial' });
    await expect(
      stored(device, { source: `int absent(int);\n${storing('absent(1)')}` }),
    ).rejects.toThrow(/absent/);
  });
});

describeModes(
  'A C++ exception',
  (bench) => {
    test('becomes an error', async () => {
      await expect(stored(bench.device, { source: storing('x[i] ? 1 : throw 1') })).rejects.toThrow(
        /store threw a C\+\+ exception/,
      );
    });
  },
  ['Serial', 'OpenMP'],
);

describeWith('Choosing a mode', needsOf.OpenMP, () => {
  const noGpu = {
    CUDA_VISIBLE_DEVICES: '',
    OCL_ICD_VENDORS: '/nonexistent',
    OCL_ICD_FILENAMES: '',
  };
  const choose = `const { mode, selection } = await createDevice({ mode: 'auto' });
    console.log(JSON.stringify({ mode, ...selection }));`;

  test('auto falls to the CPU without a GPU, and says why', async () => {
    const { stdout } = await inChild(choose, noGpu);
    expect(JSON.parse(stdout)).toEqual({
      mode: 'OpenMP',
      reason: expect.stringContaining('no GPU'),
      passedOver: [
        { mode: 'CUDA', reason: expect.stringMatching(/driver|GPU|device/) },
        { mode: 'OpenCL', reason: expect.stringContaining('OpenCL') },
      ],
    });
  });

  test('auto passes over a compiler that lacks OpenMP', async () => {
    const refusing = `#!/bin/sh\ncase "$*" in *-fopenmp*) echo 'error: no OpenMP here' >&2; exit 1;; esac\nexec c++ "$@"\n`;
    const { stdout } = await inChild(choose, { ...noGpu, CXX: scratch({ cxx: refusing })('cxx') });
    expect(JSON.parse(stdout)).toMatchObject({
      mode: 'Serial',
      passedOver: [{}, {}, { reason: expect.stringContaining('no OpenMP here') }],
    });
  });

  test('with nothing that works, auto lists what each mode lacks', async () => {
    const { stderr } = await inChild(choose, { ...noGpu, CXX: '/nonexistent/c++' });
    expect(stderr).toMatch(
      /No mode works[\s\S]*CUDA: [\s\S]*OpenCL: [\s\S]*Serial: .*C\+\+ compiler[\s\S]*apt install g\+\+/,
    );
  });

  test('CUDA mode without its package says what to install', async () => {
    const hook = `export const resolve = (name, context, next) => next(name.replace('@warpline/cuda', 'absent'), context);`;
    const script = `(await import('node:module')).register('data:text/javascript,${encodeURIComponent(hook).replaceAll("'", '%27')}');
      await createDevice({ mode: 'CUDA' }).catch((error) => console.log(error.code, error.message));`;
    expect((await inChild(script, {})).stdout).toMatch(
      /^LOAD_FAILED [\s\S]*npm install @warpline\/cuda/,
    );
  });

  test('an option that would be ignored is refused, in whichever mode it stands', async () => {
    using device = await createDevice({ mode: 'Serial' });
    using memory = device.zeros('u8', 1);
    const source = storing('1');
    for (const [attempt, message] of [
      [
        () => device.buildKernel({ source, modes: { CUDA: { compiler_flag: 'x' } } }),
        /modes.CUDA.*compiler_flag'/,
      ],
      [() => createDevice({ modes: { OpenCL: { device_id: 1 } } }), /modes.OpenCL.*device_id/],
      [() => memory.fill(1, { stream: device.stream }), /options of fill/],
      [() => memory.clone({ host: true }), /options of clone/],
      [() => device.createStream({ priority: 1 }), /options of createStream/],
    ])
      await expect(async () => attempt()).rejects.toThrow(message);
  });

  test('a mode that is named is never replaced', async () => {
    await expect(createDevice({ mode: 'CUDA', device_id: 99 })).rejects.toMatchObject({
      code: expect.stringMatching(/NO_DEVICE|LOAD_FAILED/),
    });
    await expect(createDevice({ mode: 'OpenCL', platform_id: 99 })).rejects.toMatchObject({
      code: expect.stringMatching(/NO_DEVICE|LOAD_FAILED/),
    });
    await expect(createDevice({ mode: 'Serial', compiler: '/nonexistent' })).rejects.toMatchObject({
      code: 'LOAD_FAILED',
    });
    await expect(createDevice({ mode: 'HIP' as never })).rejects.toThrow(/mode must be one of/);
    await expect(createDevice({ deviceId: 0 } as never)).rejects.toThrow(/device_id.*'deviceId'/);
  });

  test('importing the package loads nothing native', async () => {
    const script = `console.log(process.report.getReport().sharedObjects.filter((path) => /libcuda|libOpenCL|libocca|\\.node$/.test(path)));`;
    expect((await inChild(script, {})).stdout).toBe('[]\n');
  });
});
