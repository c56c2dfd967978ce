import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { createDevice } from '@warpline/occa';
import { findLibocca } from '@warpline/occa/raw';
import { describeBackends, describeWith } from '@warpline/testkit/vitest';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { cwd, inChild } from './child.ts';
import { liboccaNeedsOf, needsOf } from './modes.ts';
import { scratch } from './scratch.ts';
import { stored, storing } from './storing.ts';

const engine = 'libocca';

afterEach(() => vi.unstubAllEnvs());

const failureOf = (options: object): string => `
  await createDevice(${JSON.stringify({ engine, ...options })})
    .catch((error) => console.log(error.code, error.message));`;

const fakeInstallation = (version: string, folder = 'lib'): Record<string, string> => ({
  [`${folder}/libocca.so`]: '',
  'include/occa/defines/occa.hpp': `#define OCCA_VERSION_STR   "${version}"\n`,
});

describe.runIf(process.platform === 'linux')('Finding libocca', () => {
  test.each([
    [{}, /libocca was not found[\s\S]*lib64\/libocca\.so[\s\S]*set OCCA_DIR/],
    [{ 'lib/libocca.so': '' }, /without its headers/],
    [fakeInstallation('1.6.0'), /has version 1\.6\.0, and 2 is needed/],
  ])('what is wrong under OCCA_DIR is named (%#)', async (files, message) => {
    vi.stubEnv('OCCA_DIR', scratch(files)(''));
    for (const mode of ['Serial', 'auto'] as const) {
      await expect(createDevice({ engine, mode })).rejects.toMatchObject({
        code: 'LOAD_FAILED',
        message: expect.stringMatching(message),
      });
    }
  });

  test("without OCCA_DIR the loader's path is searched", () => {
    const path = scratch(fakeInstallation('2.1.0', 'lib/x86_64-linux-gnu'));
    vi.stubEnv('OCCA_DIR', '');
    vi.stubEnv('LD_LIBRARY_PATH', path('lib/x86_64-linux-gnu'));
    expect(findLibocca()).toEqual({
      path: path('lib/x86_64-linux-gnu/libocca.so'),
      version: '2.1.0',
      includeDirectory: path('include'),
    });
  });

  test("the shim's source is among the published files", () => {
    expect(JSON.parse(readFileSync(new URL('package.json', cwd), 'utf8')).files).toContain(
      'native',
    );
    expect(existsSync(new URL('native/libocca-shim.cpp', cwd))).toBe(true);
  });
});

describeWith('Broken headers of libocca', needsOf.Serial, () => {
  test('are an error that quotes the compiler', async () => {
    vi.stubEnv(
      'OCCA_DIR',
      scratch({ ...fakeInstallation('2.0.0'), 'include/occa.hpp': '#include "lost.hpp"' })(''),
    );
    await expect(createDevice({ engine, mode: 'Serial' })).rejects.toMatchObject({
      code: 'LOAD_FAILED',
      message: expect.stringMatching(/could not be compiled[\s\S]*lost\.hpp/),
    });
  });
});

describeBackends('The libocca engine', liboccaNeedsOf.OpenMP, (backend) => {
  const open = () => createDevice({ engine, backend, mode: 'Serial' });

  test('a mode that it lacks is an error, and nothing is printed', async () => {
    const [metal, auto] = await Promise.all([
      inChild(failureOf({ backend, mode: 'Metal' })),
      inChild(`const { selection } = await createDevice(${JSON.stringify({ engine, backend })});
        console.log(JSON.stringify(selection));`),
    ]);
    expect(metal).toEqual({
      status: 0,
      stdout: expect.stringMatching(/^NO_DEVICE .* has no Metal mode/),
      stderr: '',
    });
    const { reason, passedOver } = JSON.parse(auto.stdout);
    expect(reason).not.toMatch(/^Serial/);
    for (const each of passedOver) expect(each.reason).toContain(each.mode);
  });

  test('a compiler without OpenMP is an error, not a serial kernel', async () => {
    const refusing = `#!/bin/sh\ncase "$*" in *-fopenmp*) echo 'error: no OpenMP here' >&2; exit 1;; esac\nexec c++ "$@"\n`;
    const compiler = scratch({ cxx: refusing }, { spaced: false })('cxx');
    using device = await createDevice({ engine, backend, mode: 'OpenMP' });
    await expect(stored(device, { source: storing('1'), compiler })).rejects.toThrow(
      /no OpenMP here/,
    );
  });

  test('OpenMP kernels are optimized, and use its threads', async () => {
    using device = await createDevice({ engine, backend, mode: 'OpenMP' });
    const path = scratch(
      { 'probe.h': '#include <omp.h>\nconst int probe = __OPTIMIZE__;' },
      { spaced: false },
    );
    const options = {
      source: storing('probe + 2 * (omp_get_level() == 1)'),
      compiler_flags: ['-include', path('probe.h')],
    };
    expect(await stored(device, options)).toBe(3);
  });

  test("libocca's own refusal of an out-of-range copy is an error, and the memory stays usable", async () => {
    const real = (await open()).backend;
    let read: bigint | undefined;
    // Warpline's checks come first, so the offset is spoiled below them.
    let spoil = false;
    using device = await createDevice({
      engine,
      mode: 'Serial',
      backend: {
        ...real,
        open(path) {
          const library = real.open(path);
          read ??= library.symbol('warpline_occa_read');
          return library;
        },
        bind(address, signature) {
          const call = real.bind(address, signature);
          return (...args) => call(...(spoil && address === read ? args.with(2, 4000) : args));
        },
      },
    });
    using memory = device.from(Int32Array.of(1, 2, 3));
    spoil = true;
    const refusal = {
      code: 'NATIVE_FAILURE',
      log: expect.stringContaining('trying to access [4000, 4012]'),
    };
    await expect(memory.read()).rejects.toMatchObject(refusal);
    spoil = false;
    expect([...memory.readSync()]).toEqual([1, 2, 3]);
  });

  test('an error that libocca prints and then ignores fails the build', async () => {
    using device = await open();
    const source =
      '@kernel void k(unsigned n) {\n for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) {}\n}';
    await expect(device.buildKernel({ source })).rejects.toMatchObject({
      code: 'COMPILE_FAILED',
      line: 1,
      column: 25,
    });
  });

  test('a crash while it builds and loads a kernel is an error', async () => {
    const header = '#include <stdlib.h>\nstatic const int crash = (abort(), 0);';
    const path = scratch({ 'crash.h': header }, { spaced: false });
    using device = await open();
    const options = { source: storing('1'), compiler_flags: ['-include', path('crash.h')] };
    await expect(stored(device, options)).rejects.toMatchObject({
      code: 'COMPILE_FAILED',
      message: expect.stringContaining('SIGABRT'),
    });
  });

  test('builds that its own cache confuses are kept apart', async () => {
    using device = await open();
    for (const value of [1, 2]) {
      const flags = `-DVALUE=${value}`;
      const options = {
        source: storing('VALUE'),
        compiler_flags: flags,
        compiler_linker_flags: flags,
      };
      expect(await stored(device, options)).toBe(value);
    }
  });

  test('a C++ exception in a Serial kernel is an error', async () => {
    const path = scratch({ 'throws.h': 'inline int throws() { throw 1; }' }, { spaced: false });
    using device = await open();
    const options = { source: storing('throws()'), compiler_flags: ['-include', path('throws.h')] };
    await expect(stored(device, options)).rejects.toThrow(/store failed[\s\S]*C\+\+ exception/);
  });

  test('a malformed configuration is an error, where loading libocca would abort', async () => {
    const OCCA_CONFIG = scratch({ 'config.json': '{ broken' })('config.json');
    expect(await inChild(failureOf({ backend, mode: 'Serial' }), { OCCA_CONFIG })).toEqual({
      status: 0,
      stdout: expect.stringMatching(/^LOAD_FAILED [\s\S]*OCCA_CONFIG/),
      stderr: '',
    });
  });

  test("it is found on the loader's path, and keeps nothing in libocca's cache or a folder with a space", async () => {
    const [path, plain] = [scratch(), scratch({}, { spaced: false })];
    const script = `const device = await createDevice(${JSON.stringify({ engine, backend, mode: 'Serial' })});
      const kernel = await device.buildKernel({ source: ${JSON.stringify(storing('7'))} });
      const x = device.zeros('i32', 1);
      kernel.run(x);
      console.log(x.readSync()[0]);`;
    const env = {
      OCCA_DIR: '',
      LD_LIBRARY_PATH: dirname(findLibocca().path),
      OCCA_CACHE_DIR: plain(''),
      TMPDIR: path(''),
    };
    expect(await inChild(script, env)).toEqual({ status: 0, stdout: '7\n', stderr: '' });
    expect([...readdirSync(plain('')), ...readdirSync(path(''))]).toEqual([]);
  });
});
