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
module.kernel('_Z4twinPf').launch(one, x);
module.kernel('_Z4twinPi').launch(one, x); // wrong
scan.launch(one, bytes, x, 1, true, { start: 0, end: 1 });
scan.launch(one, bytes, x, 1, true, { start: 0 }); // wrong
const loaded = await gpu.load<Wide>(module.code);
loaded.kernel('saxpy').launch(one, 1, 2, wide, wide);
loaded.kernel('saxpy').launch(one, 1, 2, x, x); // wrong
`,
  'structs.mts': `
import { createContext, type OpaqueArgument } from '@warpline/cuda';
import type { Body, Kernels, Scene } from './structs.cu.js';
declare const handle: OpaqueArgument;
const gpu = await createContext();
const module = await gpu.compile<Kernels>({ file: 'structs.cu' });
const [x, wide] = [gpu.zeros('f32', 1), gpu.zeros('f64', 1)];
const body: Body = { at: [1, 2, 3], id: 1n, grid: [[1], [2]], real: 1, next: null };
const bodies = module.struct<Body>('Body').from(gpu, [body]);
const scenes = module.struct<Scene>('Scene').zeros(gpu, 1);
const scene = { bodies, weights: wide, image: handle, map: handle, first: body };
const [one, draw] = [{ threads: 1 }, module.kernel('draw')];
draw.launch(one, scene, bodies, { x: 1, y: 2 }, handle, handle, scenes);
draw.launch(one, scene, x, Float32Array.of(1, 2), 0n, new Uint8Array(128), null);
draw.launch(one, { ...scene, weights: x }, bodies, [1, 2], 0, handle, null); // wrong
draw.launch(one, { ...scene, extra: 1 }, bodies, [1, 2], 0, handle, null); // wrong
draw.launch(one, { ...scene, first: { ...body, at: [1, 2] } }, bodies, [1, 2], 0, handle, null); // wrong
draw.launch(one, scene, scenes, [1, 2], 0, handle, null); // wrong
draw.launch(one, scene, bodies, Int32Array.of(1, 2), 0, handle, null); // wrong
const [read] = await bodies.read();
export const parts: [number, bigint, number[][], number, bigint | null] = [read.at.z, read.id, read.grid, read.bits, read.next];
await bodies.write([read, body]);
await bodies.write([{ ...body, id: 'one' }]); // wrong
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
  test('let tsc pass each right call and refuse each wrong one', { tags: 'long' }, async () => {
    const { warpline, folder, path } = createProject({ ...programs, 'tsconfig.json': tsconfig });
    mkdirSync(path('node_modules'));
    symlinkSync(join(root, 'packages'), path('node_modules/@warpline'));
    for (const line of [
      'kernels.cu -k fill<double>',
      'kernels.cu -DWIDE -o wide.d.ts',
      'structs.cu',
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
    expect(refused.sort(), stdout).toEqual(wrong.sort());
    expect(await runNode(['okl.mjs'], { cwd: folder })).toMatchObject({ stdout: '2,6,10\n' });
  });
});

const HOST_CODE = `template <class T> __global__ void fill(T* x, T value) { *x = value; }
  int main() { fill<<<1, 1>>>((double*)0, 1.0); }`;

describeWith('types from nvcc', [needs.nvcc], () => {
  test('cover the templates that host code launches', async () => {
    const { warpline } = createProject({ 'h.cu': HOST_CODE });
    const { stdout } = await warpline('types h.cu --compiler nvcc -o -', {
      CUDACXX: needs.nvcc.path,
    });
    expect(stdout).toMatch(/'fill<double>': \[\s+x: Memory<'f64'> \| null,\s+value: number,/);
  });
});

describeWith('types of CUDA', [needs.nvrtc], () => {
  test('name the parameters, and an overloaded kernel by its symbol', async () => {
    const { stdout, stderr } = await createProject().warpline('types kernels.cu -o -');
    expect(stdout).toContain('/** `saxpy(int n, real a, const real* x, real* y)` */');
    expect(stdout).toMatch(/'text::scan': \[\s+in_: .*\s+function_: .*\s+argument3: .*\s+fold: /);
    expect(stdout).toMatch(/_Z4twinPi: \[\s+argument1: Memory<'i32'>/);
    expect(stderr).toBe('');
  });

  test('of host code name the option for nvcc', async () => {
    const { stderr } = await createProject({ 'h.cu': HOST_CODE }).warpline('types h.cu');
    expect(stderr).toContain('use --compiler nvcc.');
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
