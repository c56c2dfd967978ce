import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { inChild } from './child.ts';
import { type Bench, describeEngines, needsOf } from './modes.ts';
import { scratch } from './scratch.ts';
import { stored, storing } from './storing.ts';

const PASSED = { status: 0, stdout: '42\n' };

const buildIn = (options: object): string => `
  const device = await createDevice(${JSON.stringify(options)});
  const kernel = await device.buildKernel({ source: ${JSON.stringify(storing('41 + 1'))} });
  const x = device.zeros('i32', 1);
  kernel.run(x);
  console.log(x.readSync()[0]);`;

/** The entries of a cache, each with what changes when it is written again. */
const entriesOf = (folder: string): [name: string, inode: number][] =>
  readdirSync(folder).map((name) => [name, statSync(`${folder}/${name}`).ino]);

function processSuite(bench: Bench): void {
  let turn = 0;
  /** The backends share one cache, so the processes take them in turn. */
  const buildWith = (cache: string) => {
    const backend = turn++ % 2 && !needs.napi.missing ? 'napi' : 'ffi';
    return inChild(buildIn({ ...bench.options, backend }), { WARPLINE_CACHE_DIR: cache });
  };

  test('many processes share one cold entry, and a damaged one is made again', async () => {
    const cache = scratch()('cache');
    for (const outcome of await Promise.all([1, 2, 3].map(() => buildWith(cache))))
      expect(outcome).toEqual({ ...PASSED, stderr: '' });
    const entries = entriesOf(cache);
    expect(entries).not.toEqual([]);
    expect(entries.filter(([name]) => !name.endsWith('.entry'))).toEqual([]);
    expect(await buildWith(cache)).toMatchObject(PASSED);
    expect(entriesOf(cache)).toEqual(entries);

    const damaged = entries.map(([name]) => {
      const bytes = readFileSync(`${cache}/${name}`).fill(0xcc, 200);
      writeFileSync(`${cache}/${name}`, bytes);
      return [name, bytes] as const;
    });
    expect(await buildWith(cache)).toMatchObject(PASSED);
    for (const [name, bytes] of damaged)
      expect(readFileSync(`${cache}/${name}`).equals(bytes)).toBe(false);
  });

  test('a folder that cannot be written, or that others can, is done without', async () => {
    // Permissions do not stop root, but a file in the way does.
    const path = scratch({ file: '' });
    mkdirSync(path('open'));
    chmodSync(path('open'), 0o777);
    const [unwritable, open] = await Promise.all([
      buildWith(path('file/cache')),
      buildWith(path('open')),
    ]);
    expect(unwritable).toEqual({ ...PASSED, stderr: '' });
    expect(open).toMatchObject({ ...PASSED, stderr: expect.stringContaining('others can write') });
    expect(readdirSync(path('open'))).toEqual([]);
  });
}

function inputSuite(bench: Bench): void {
  test("a header that only the mode's compiler reads is never stale", async () => {
    const path = scratch({ 'unread.h': '#define VALUE 1' }, { spaced: false });
    const source = `#include <unread.h>\n${storing('VALUE')}`;
    const options = { source, okl: { strict_headers: false }, compiler_flags: [`-I${path('')}`] };
    expect(await stored(bench.device, options)).toBe(1);
    writeFileSync(path('unread.h'), '#define VALUE 2');
    expect(await stored(bench.device, options)).toBe(2);
  });

  const isOnHost = bench.engine === 'builtin' && /Serial|OpenMP/.test(bench.mode);

  test.runIf(isOnHost).each([
    ['-include', (file) => ({ compiler_flags: ['-include', file] })],
    ['--include=', (file) => ({ compiler_flags: [`--include=${file}`] })],
    ['-Wp,', (file) => ({ compiler_flags: [`-Wp,-include,${file}`] })],
    ["the compiler's command", (file) => ({ compiler: `c++ -include ${file}` })],
  ])('a header that is named by %s is never stale', async (_, naming) => {
    const header = scratch({}, { spaced: false })('value.h');
    for (const value of [1, 2]) {
      writeFileSync(header, `#define VALUE ${value}`);
      expect(await stored(bench.device, { source: storing('VALUE'), ...naming(header) })).toBe(
        value,
      );
    }
  });

  test.runIf(isOnHost).each([
    ['a static library', (path) => [`-Wl,-L${path('')}`, '-lvalue']],
    ['an object file', (path) => [path('value.obj')]],
  ])('%s is never stale', async (_, naming) => {
    const path = scratch({}, { spaced: false });
    const source = `extern "C" int value();\n${storing('value()')}`;
    const compiler_linker_flags = naming(path);
    for (const value of [1, 2]) {
      writeFileSync(path('value.c'), `int value(void) { return ${value}; }`);
      execFileSync('cc', ['-fPIC', '-c', 'value.c', '-o', 'value.obj'], { cwd: path('') });
      execFileSync('ar', ['rcs', 'libvalue.a', 'value.obj'], { cwd: path('') });
      expect(await stored(bench.device, { source, compiler_linker_flags })).toBe(value);
    }
  });

  test('no define, flag or file name is run as a command', async () => {
    const path = scratch({}, { spaced: false });
    const command = `touch\t${path('made')}`;
    const hostile = `; ${command}; $(${command}) \`${command}\``;
    const options = {
      file: `/a b/${hostile}.okl`,
      source: storing('sizeof(TEXT)'),
      defines: { TEXT: JSON.stringify(hostile) },
    };
    expect(await stored(bench.device, options)).toBe(hostile.length + 1);
    for (const key of ['compiler_flags', 'compiler_linker_flags', 'compiler']) {
      // The modes that have no such tool ignore its property.
      const outcome = await stored(bench.device, {
        source: storing('1'),
        [key]: `-O1${hostile}`,
      }).catch((error) => error.code);
      expect(`${outcome}`).toMatch(
        /^(?:1|INVALID_ARGUMENT|COMPILE_FAILED|LOAD_FAILED|NATIVE_FAILURE)$/,
      );
    }
    expect(existsSync(path('made'))).toBe(false);
  });
}

describeEngines('The cache', (bench) => {
  if (bench.backend === 'ffi') processSuite(bench);
  inputSuite(bench);
});

describeWith("The CPU modes' tools", needsOf.Serial, () => {
  const build = buildIn({ mode: 'Serial' });
  const failing = `try { ${build} } catch (error) { console.log(error.code, error.message); }`;

  test('with no compiler, the error says what to install', async () => {
    const { stdout } = await inChild(failing, { PATH: scratch()(''), CXX: '', OCCA_CXX: '' });
    expect(stdout).toMatch(
      /^LOAD_FAILED .*C\+\+ compiler[\s\S]*g\+\+: not found[\s\S]*apt install g\+\+/,
    );
  });

  test('a compiler that is killed gives an error that says so', async () => {
    const path = scratch({ cxx: '#!/bin/sh\n[ "$1" = --version ] || kill -KILL $$\n' });
    const { stdout } = await inChild(failing, {
      CXX: path('cxx'),
      WARPLINE_CACHE_DIR: path('cache'),
    });
    expect(stdout).toMatch(/^COMPILE_FAILED .*SIGKILL/);
  });

  test("with no temporary folder the cache's is used, unless others can write to that", async () => {
    const path = scratch({ file: '' });
    const env = { TMPDIR: path('file/tmp'), WARPLINE_CACHE_DIR: path('cache') };
    expect(await inChild(build, env)).toMatchObject(PASSED);
    expect(readdirSync(path('cache'))).toEqual([expect.stringMatching(/\.entry$/)]);
    chmodSync(path('cache'), 0o777);
    expect((await inChild(failing, env)).stdout).toMatch(/^LOAD_FAILED [\s\S]*Set TMPDIR/);
  });

  test('an exit during a build leaves no folder behind', async () => {
    const path = scratch({
      cxx: '#!/bin/sh\n[ "$1" = --version ] || { kill -USR2 $PPID; sleep 1; }\n',
    });
    const env = { CXX: path('cxx'), TMPDIR: path('tmp'), WARPLINE_CACHE_DIR: path('cache') };
    const { status } = await inChild(`process.on('SIGUSR2', () => process.exit(3)); ${build}`, env);
    expect([status, readdirSync(path('tmp'))]).toEqual([3, []]);
  });
});
