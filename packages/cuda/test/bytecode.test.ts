/** @module-tag long */
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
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
  test.runIf(isJoined)("is run once for all of cuda's entries", async () => {
    const body = `await import('@warpline/cuda/library');
      await import('@warpline/cuda/raw');
      console.log(fates.join());`;
    expect(await newCache().run(body)).toBe('none,none\nnone,none\n');
  });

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

  test.runIf(isJoined)(
    'is not shared with a copy elsewhere, whose stack traces would be wrong',
    async () => {
      const { run } = newCache();
      const [one, other] = [scratchFolder(), scratchFolder()].map((folder) => {
        writeFileSync(join(folder, 'script.js'), '(() => new Error().stack)');
        utimesSync(join(folder, 'script.js'), 1, 1);
        return pathToFileURL(join(folder, 'script.js')).href;
      });
      const stackIn = (url: string) =>
        run(`const core = await import('@warpline/core/internal');
        console.log(core.runWithBytecode('${url}', 'script.js', 'a'.repeat(64))());
        core.saveBytecodeAtExit();`);
      expect(await stackIn(one)).toContain(one);
      expect(await stackIn(other)).toContain(other);
    },
  );

  test.runIf(isJoined)('is not stored under flags that the next process will lack', async () => {
    const { folder, run } = newCache();
    await run(`${USE} process.getBuiltinModule('node:v8').setFlagsFromString('--no-opt');`);
    expect(existsSync(folder)).toBe(false);
  });
});
