import { spawnSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { compile, link } from '@warpline/cuda';
import { runScript } from '@warpline/testkit';
import { describeBackends, describeWith, needs } from '@warpline/testkit/vitest';
import { beforeEach, expect, test, vi } from 'vitest';
import { SAXPY, scratchFolder, textOf } from './support.ts';

/** A program that prints what each kernel, compiled to store one of the values, does store. */
const storing = (...values) => `
  import { compile } from '@warpline/cuda';
  for (const V of [${values}]) {
    const { bytes } = await compile('__global__ void k(int* x) { *x = V; }', { arch: 'sm_90', output: 'ptx', defines: { V } });
    console.log(/\\b7\\d{4}\\b/.exec(Buffer.from(bytes).toString())[0]);
  }`;

describeBackends('the compile cache', [needs.nvrtc, needs.nvJitLink], (backend) => {
  let cache: string;
  beforeEach(() => {
    cache = scratchFolder();
    vi.stubEnv('WARPLINE_CACHE_DIR', cache);
  });
  const stored = async (prelude, options = {}) => {
    const source = `${prelude}\n__global__ void k(int* x) { *x = V; }`;
    const code = await compile(source, { arch: 'sm_90', output: 'ptx', backend, ...options });
    return Number(/\b7\d{4}\b/.exec(textOf(code)));
  };

  test('a second process gets the same code without loading NVRTC', async () => {
    const script = `
      import { compile } from '@warpline/cuda';
      const code = await compile(${JSON.stringify(SAXPY)}, { arch: 'sm_90', backend: '${backend}' });
      const loaded = process.report.getReport().sharedObjects.some((path) => path.includes('nvrtc'));
      console.log(JSON.stringify({ loaded, code: { ...code, bytes: [...code.bytes] } }));`;
    const run = async () =>
      JSON.parse((await runScript(script, { cwd: import.meta.dirname })).stdout);
    const [cold, warm] = [await run(), await run()];
    expect([cold.loaded, warm.loaded]).toEqual([true, false]);
    expect(warm.code).toEqual(cold.code);
  });

  test('many processes on one cold entry all get the code, and leave one entry', {
    tags: 'long',
  }, async () => {
    const options = { cwd: import.meta.dirname, env: { WARPLINE_BACKEND: backend } };
    const outcomes = await Promise.all(
      Array.from({ length: 6 }, () => runScript(storing(70001), options)),
    );
    expect(outcomes).toEqual(Array(6).fill({ status: 0, stdout: '70001\n', stderr: '' }));
    expect(readdirSync(cache)).toEqual([expect.stringMatching(/\.entry$/)]);
  });

  test('a damaged entry is compiled again, and mended', async () => {
    await stored('#define V 70001');
    const entry = join(cache, readdirSync(cache)[0]);
    const whole = readFileSync(entry, 'latin1');
    for (const damaged of [whole.replace('70001', '70002'), whole.slice(0, -200), '']) {
      writeFileSync(entry, damaged, 'latin1');
      expect(await stored('#define V 70001')).toBe(70001);
      expect(readFileSync(entry, 'latin1')).toContain('70001');
      expect(statSync(entry).size).toBe(whole.length);
    }
  });

  test('an include that changes, keeping its size and date, is seen', async () => {
    const folder = scratchFolder();
    for (const V of [70001, 70002, 70001]) {
      writeFileSync(join(folder, 'v.h'), `#define V ${V}`);
      utimesSync(join(folder, 'v.h'), 1000, 1000);
      expect(await stored('#include "v.h"', { includePaths: [folder] })).toBe(V);
    }
    expect(readdirSync(cache)).toHaveLength(2);
  });

  test('no name, define, flag or path reaches a shell', async () => {
    const scratch = scratchFolder();
    vi.stubEnv('MARK', join(scratch, 'mark'));
    const command = 'true;touch "$MARK";$(touch "$MARK")`touch "$MARK"`';
    spawnSync('sh', ['-c', command]);
    expect(existsSync(join(scratch, 'mark'))).toBe(true);

    vi.stubEnv('MARK', join(scratch, 'second mark'));
    vi.stubEnv('WARPLINE_CACHE_DIR', join(cache, command));
    mkdirSync(join(scratch, command));
    writeFileSync(join(scratch, command, 'v.h'), '#define V 70001');
    const options = {
      name: command.replaceAll('"', "'"),
      includePaths: [join(scratch, command)],
      defines: { NOTE: `R"x(${command})x"` },
      flags: [`-DOTHER=R"x(${command})x"`],
    };
    expect(await stored('#include "v.h"', options)).toBe(70001);
    const code = await compile(SAXPY, {
      arch: 'sm_90',
      output: 'ptx',
      backend,
      name: options.name,
    });
    await link([code], { arch: 'sm_90', backend, flags: [`-kernels-used=${command}`] });
    expect(readdirSync(join(cache, command))).toHaveLength(2);
    expect(existsSync(join(scratch, 'second mark'))).toBe(false);
  });

  test('options and in-memory headers are part of the key', async () => {
    for (const V of [70001, 70002]) {
      expect(await stored('', { defines: { V } })).toBe(V);
      expect(await stored('#include "v.h"', { headers: { 'v.h': `#define V ${V}` } })).toBe(V);
    }
    expect(readdirSync(cache)).toHaveLength(4);
  });

  test('a changed, shadowed or newly present include is seen', async () => {
    const [early, late] = [scratchFolder(), scratchFolder()];
    mkdirSync(join(late, 'deep'));
    writeFileSync(join(late, 'outer.h'), '#include "deep/middle.h"');
    writeFileSync(join(late, 'deep/middle.h'), '# /* why */ include \\\n "inner.h"');
    const value = () =>
      stored('#if __has_include(<first.h>)\n#define V 70004\n#else\n#include <outer.h>\n#endif', {
        includePaths: [early, late],
      });
    for (const V of [70001, 70002]) {
      writeFileSync(join(late, 'deep/inner.h'), `#define V ${V}`);
      expect(await value()).toBe(V);
    }
    writeFileSync(join(early, 'outer.h'), '#define V 70003');
    expect(await value()).toBe(70003);
    writeFileSync(join(early, 'first.h'), '');
    expect(await value()).toBe(70004);
  });

  test('an include behind a linked folder, or after a raw string, is seen', async () => {
    const [real, project] = [scratchFolder(), scratchFolder()];
    mkdirSync(join(real, 'kernels'));
    symlinkSync(join(real, 'kernels'), join(project, 'kernels'));
    const prelude = '__device__ const char* note = R"(\n src/*.cu \n)";\n#include "../v.h"';
    for (const V of [70001, 70002]) {
      writeFileSync(join(real, 'v.h'), `#define V ${V}`);
      expect(await stored(prelude, { includePaths: [join(project, 'kernels')] })).toBe(V);
    }
  });

  test.each([
    "#if 0\nit's /* open\n#endif\n#include <v.h>\n// */",
    '#include <.//v.h>',
    '__device__ auto a = u8R"x(" /*\n)x";\n#include <v.h>\n/* */',
    '\f#\vinclude <v.h>',
    '#define HAS __has_include\n#if HAS(<70001.h>)\n#define V 70001\n#else\n#define V 70002\n#endif',
  ])('a change is seen through %j', async (prelude) => {
    const folder = scratchFolder();
    for (const V of [70002, 70001]) {
      writeFileSync(join(folder, `${V}.h`), '');
      writeFileSync(join(folder, 'v.h'), `#define V ${V}`);
      expect(await stored(prelude, { includePaths: [folder] })).toBe(V);
    }
  });

  test('talk of includes, and a device in a branch not taken, do not keep code from the cache', async () => {
    const prelude = `// #include WHAT
      #ifdef __has_include
      #endif // __has_include
      #if 0
      #include "/dev/zero"
      #endif`;
    expect(await stored(prelude, { defines: { V: 70001 } })).toBe(70001);
    expect(readdirSync(cache)).toHaveLength(1);
  });

  test('what reads files that cannot be known is not cached', async () => {
    const folder = scratchFolder();
    for (const V of [70001, 70002]) {
      writeFileSync(join(folder, 'v.h'), `#define V ${V}`);
      expect(await stored('#define H "v.h"\n#include H', { includePaths: [folder] })).toBe(V);
      expect(await stored('#include <v.h>', { flags: [`-I${folder}`] })).toBe(V);
      expect(await stored('', { defines: { V }, cache: false })).toBe(V);
    }
    expect(readdirSync(cache)).toEqual([]);
  });
});

/** Permissions do not stop root. A file system of the test's own does, and it can be made small. */
const OWN_MOUNTS = ['--user', '--map-root-user', '--mount'];
const ownMounts = {
  missing:
    spawnSync('unshare', [...OWN_MOUNTS, 'true']).status === 0 ? undefined : 'user namespaces',
  optionalInCi: true,
};

describeWith('the compile cache on a disk', [needs.nvrtc, ownMounts], () => {
  /** Stores one entry, spoils the disk, and then compiles that entry and another. */
  function afterSpoiling(spoil) {
    const script = `set -e
      mount -t tmpfs -o size=64k,mode=700 tmpfs "$WARPLINE_CACHE_DIR"
      "$0" --input-type=module --eval "$1"
      ${spoil}
      (echo 1 > "$WARPLINE_CACHE_DIR/probe") 2>/dev/null || echo refused
      "$0" --input-type=module --eval "$2"
      ls "$WARPLINE_CACHE_DIR" | grep -o -e entry -e part`;
    const programs = [process.execPath, storing(70001), storing(70001, 70002)];
    const { status, stdout, stderr } = spawnSync(
      'unshare',
      [...OWN_MOUNTS, 'sh', '-c', script, ...programs],
      {
        cwd: import.meta.dirname,
        env: { ...process.env, WARPLINE_CACHE_DIR: scratchFolder() },
        encoding: 'utf8',
      },
    );
    return { status, stdout, stderr };
  }

  test.each([
    ['read-only', 'mount -o remount,bind,ro "$WARPLINE_CACHE_DIR"'],
    ['full', 'cat /dev/zero > "$WARPLINE_CACHE_DIR/filler" 2>/dev/null || true'],
  ])('that is %s gives the right code, and gains no file', (_, spoil) => {
    expect(afterSpoiling(spoil)).toEqual({
      status: 0,
      stdout: '70001\nrefused\n70001\n70002\nentry\n',
      stderr: '',
    });
  });
});
