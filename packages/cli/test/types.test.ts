import { appendFileSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { runNode } from '@warpline/testkit';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { createProject } from './project.ts';

const root = join(import.meta.dirname, '../../..');
const tsc = join(root, 'node_modules/typescript/bin/tsc');
const typescript = { missing: existsSync(tsc) ? undefined : 'TypeScript', optionalWithGpu: true };

/** Each line that ends in `// wrong` must be an error, and no other. */
const programs = {
  'cuda.mts': `
import { createContext, defineStruct } from '@warpline/cuda';
import type { Kernels } from './kernels.cu.js';
import type { Kernels as Wide } from './wide.js';
const gpu = await createContext();
const module = await gpu.compile<Kernels>({ file: 'kernels.cu' });
const [x, wide, bytes] = [gpu.zeros('f32', 1), gpu.zeros('f64', 1), gpu.zeros('u8', 1)];
const range = defineStruct({ start: 'i32', end: 'i32' }).pack({ start: 0, end: 1 });
const one = { threads: 1 };
const saxpy = module.kernel('saxpy');
saxpy.launch(one, 1, 2, x, x.view(0));
saxpy.launch(one, 1, 2, null, gpu.managed('f32', 1));
saxpy.launch(one, 1, 2, x); // wrong
saxpy.launch(one, 1, 2, x, x, x); // wrong
saxpy.launch(one, 1, 2, x, wide); // wrong
saxpy.launch(one, 1n, 2, x, x); // wrong
saxpy.launch(one, 1, x, 2, x); // wrong
saxpy.launch(one, 1, 2, x, new Float32Array(1)); // wrong
module.kernel('saxpi'); // wrong
const scan = module.kernel('text::scan');
scan.launch(one, bytes, wide, 1n, true, range);
scan.launch(one, bytes.as('i8'), x, 1, 0, Int32Array.of(0, 1));
scan.launch(one, x, x, 1, true, range); // wrong
scan.launch(one, bytes, x, 1, 2, range); // wrong
scan.launch(one, bytes, x, 1, true, 0); // wrong
module.kernel('fill<double>').launch(one, wide, 1);
module.kernel('fill<double>').launch(one, x, 1); // wrong
module.kernel('idle').launch(one);
module.kernel('idle').launch(one, 1); // wrong
module.kernel('_Z4twinPf', { signature: { x: 'f32*' } }).launch(one, x);
const loaded = await gpu.load<Wide>(module.code);
loaded.kernel('saxpy').launch(one, 1, 2, wide, wide);
loaded.kernel('saxpy').launch(one, 1, 2, x, x); // wrong
`,
  'okl.mts': `
import { createDevice } from '@warpline/occa';
import type { Kernels } from './kernels.okl.js';
const device = await createDevice({ mode: 'Serial' });
const source = { file: 'kernels.okl', defines: { real: 'float' } };
const add = await device.buildKernel<Kernels['add']>({ ...source, name: 'add' });
const plot = await device.buildKernel<Kernels['plot']>({ ...source, name: 'plot' });
const [y, sum] = [device.zeros('f32', 3), device.zeros('f32', 3)];
plot.run(3n, { slope: 2, offset: 1 }, y);
await add.runAsync(3, y, y, sum);
console.log((await sum.read()).join());
export function mistakes() {
  add.run(3, y, y); // wrong
  add.run(3, y, y, device.zeros('f64', 3)); // wrong
  plot.run(3, 2, y); // wrong
}
`,
};

const tsconfig = JSON.stringify({
  compilerOptions: {
    strict: true,
    target: 'es2022',
    lib: ['es2023', 'esnext.disposable'],
    module: 'nodenext',
    types: ['node'],
    typeRoots: [join(root, 'node_modules/@types')],
    skipDefaultLibCheck: true,
  },
});

describeWith('the declarations', [needs.nvrtc, needs.compiler, typescript], () => {
  test('let tsc pass each right call and refuse each wrong one', async () => {
    const { warpline, folder, path } = createProject({ ...programs, 'tsconfig.json': tsconfig });
    mkdirSync(path('node_modules'));
    symlinkSync(join(root, 'packages'), path('node_modules/@warpline'));
    for (const line of [
      'kernels.cu -k fill<double>',
      'kernels.cu -DWIDE -o wide.d.ts',
      'kernels.okl -Dreal=float',
    ])
      expect(await warpline(`types ${line}`)).toMatchObject({ status: 0 });

    const { stdout } = await runNode([tsc, '--pretty', 'false'], { cwd: folder });
    const refused = Array.from(
      stdout.matchAll(/^(\S+?)\((\d+),/gm),
      ([, file, line]) => `${file}:${line}`,
    );
    const wrong = Object.entries(programs).flatMap(([file, text]) =>
      text
        .split('\n')
        .flatMap((line, index) => (line.endsWith('// wrong') ? `${file}:${index + 1}` : [])),
    );
    expect(refused, stdout).toEqual(wrong);
    expect(await runNode(['okl.mjs'], { cwd: folder })).toMatchObject({ stdout: '2,6,10\n' });
  });
});

describeWith('types of CUDA', [needs.nvrtc], () => {
  test('name the parameters, and warn of the kernels that stay unchecked', async () => {
    const { stdout, stderr } = await createProject().warpline('types kernels.cu -o -');
    expect(stdout).toContain('/** `saxpy(int n, real a, const real* x, real* y)` */');
    expect(stdout).toMatch(/'text::scan': \[\s+in_: .*\s+function_: .*\s+argument3: .*\s+fold: /);
    expect(stderr).toContain('the arguments of _Z4twinPi are not checked');
  });

  test('a binary file is a failure, and no usage error', async () => {
    expect(await createProject({ 'b.cu': 'a\0b' }).warpline('types b.cu')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/b\.cu .*NUL/),
    });
  });

  test('of templates alone are refused, with the cure', async () => {
    const { warpline } = createProject({ 't.cu': 'template <class T> __global__ void t(T*) {}' });
    expect(await warpline('types t.cu')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('--kernel'),
    });
  });
});

test('--check fails once the source has changed, and writes nothing', async () => {
  const { warpline, path, read } = createProject();
  await warpline('types kernels.okl');
  const written = read('kernels.okl.d.ts');
  expect(await warpline('types kernels.okl --check')).toMatchObject({ status: 0 });
  const more =
    '@kernel void more(int *x) { for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) x[i] = 1; }';
  appendFileSync(path('kernels.okl'), more);
  const { status, stdout } = await warpline('types kernels.okl --check --json');
  expect([status, JSON.parse(stdout).files[0].status]).toEqual([1, 'stale']);
  expect(read('kernels.okl.d.ts')).toBe(written);
});

test("a file of the user's own is not overwritten", async () => {
  const { warpline, read } = createProject({ 'kernels.okl.d.ts': 'export {};' });
  expect(await warpline('types kernels.okl')).toMatchObject({ status: 1 });
  expect(read('kernels.okl.d.ts')).toBe('export {};');
});

test('a pointer to a type that nothing declares is warned of, and no other', async () => {
  const { warpline } = createProject({
    'k.okl': `typedef struct { int a; } pair;
      @kernel void k(real *x, void *any, pair *p, char *text) {
        for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) x[i] = 1;
      }`,
  });
  expect((await warpline('types k.okl')).stderr).toMatch(
    /^k\.okl: warning: `real \*x` of k .*-D.*\n$/,
  );
  expect(await warpline('types k.okl -Dreal=float')).toMatchObject({ status: 0, stderr: '' });
});
