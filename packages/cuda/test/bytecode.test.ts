/** @module-tag long */
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fakeDriverPath, runScript } from '@warpline/testkit';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { scratchFolder } from './support.ts';

/** Prints what V8 made of the bytecode of each script, and then runs `body`. */
const program = (body: string) => `
  const vm = process.getBuiltinModule('node:vm');
  const fates = [];
  vm.Script = class extends vm.Script {
    constructor(source, options) {
      super(source, options);
      fates.push(!options.cachedData ? 'none' : this.cachedDataRejected ? 'rejected' : 'used');
    }
  };
  const { createContext } = await import('@warpline/cuda');
  console.log(fates.join());
  ${body}`;
const USE = `const gpu = await createContext();
  console.log(\`\${await gpu.from(Int32Array.of(4, 2)).read()}\`);`;

function newCache() {
  const folder = join(scratchFolder(), 'cache');
  const env = { WARPLINE_CACHE_DIR: folder, WARPLINE_LIBRARY_PATH: fakeDriverPath() };
  async function run(body = USE) {
    const { status, stdout, stderr } = await runScript(program(body), {
      cwd: import.meta.dirname,
      env,
    });
    expect(status, stderr).toBe(0);
    return stdout;
  }
  return { folder, run, files: () => readdirSync(folder).map((name) => join(folder, name)) };
}

/** `tsc` alone makes no scripts. */
const isJoined = ['../dist/index.js', '../../core/dist/internal.js'].every((file) =>
  /joined-/.test(readFileSync(new URL(file, import.meta.url), 'utf8')),
);

describeWith("the packages' bytecode", [needs.compiler], () => {
  test.runIf(isJoined)('is stored by a process that used a GPU, and serves the next', async () => {
    const { folder, run, files } = newCache();
    expect(await run('')).toBe('none,none\n');
    expect(existsSync(folder)).toBe(false);
    expect(await run()).toBe('none,none\n4,2\n');
    const stored = files().map((file) => statSync(file).ino);
    expect(await run('await createContext();')).toBe('used,used\n');
    expect(files().map((file) => statSync(file).ino)).toEqual(stored);
    expect(await run()).toBe('used,used\n4,2\n');
  });

  test.runIf(isJoined)(
    'is passed over and replaced where it is damaged or not private',
    async () => {
      const { folder, run, files } = newCache();
      await run();
      const [first, second] = files();
      const bytes = readFileSync(first);
      bytes[bytes.length >> 1] ^= 1;
      writeFileSync(first, bytes);
      chmodSync(second, 0o666);
      expect(await run()).toBe('none,none\n4,2\n');
      expect(await run('')).toBe('used,used\n');
      chmodSync(folder, 0o777);
      expect(await run()).toBe('none,none\n4,2\n');
    },
  );

  test.runIf(isJoined)('is not stored under flags that the next process will lack', async () => {
    const { folder, run } = newCache();
    await run(`${USE} process.getBuiltinModule('node:v8').setFlagsFromString('--no-opt');`);
    expect(existsSync(folder)).toBe(false);
  });
});
