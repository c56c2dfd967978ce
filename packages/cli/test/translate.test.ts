import { symlinkSync } from 'node:fs';
import { translate } from '@warpline/occa';
import { expect, test } from 'vitest';
import { createProject } from './project.ts';

const fill = `#include "value.h"
@kernel void fill(real *x) {
  for (int i = 0; i < 8; ++i; @tile(4, @outer, @inner)) x[i] = VALUE + TWICE(ON) + FIRST;
}`;

test('passes the mode, macros, folders and includes on', async () => {
  const { warpline, path, read } = createProject({
    'fill.okl': fill,
    'inc/value.h': '#define VALUE 4711',
    'first.h': '#define FIRST 815',
  });
  const line =
    'translate fill.okl --mode cuda -Dreal=float -D ON -DTWICE(x)=(x==x) -Iinc --include first.h';
  const { status, stdout } = await warpline(line);
  expect(status).toBe(0);
  expect(stdout).toMatch(/__global__[\s\S]*float \*\s*x[\s\S]*4711 \+ \(1 ?== ?1\) \+ 815/);

  await warpline('translate kernels.okl -o new/kernels.cpp');
  const { code } = translate({ file: path('kernels.okl'), mode: 'Serial' });
  expect(read('new/kernels.cpp')).toBe(code);
});

test('an error in the source has its place, in text and in JSON', async () => {
  const { warpline, path } = createProject({ 'fill.okl': `\n${fill}` });
  const { status, stdout, stderr } = await warpline('translate fill.okl --json');
  expect(status).toBe(1);
  expect(stderr.startsWith(`${path('fill.okl')}:2:`)).toBe(true);
  expect(JSON.parse(stdout).error).toMatchObject({
    code: 'COMPILE_FAILED',
    diagnostics: [{ line: 2, message: expect.stringContaining('value.h') }],
  });
});

test('a missing file is named, with no stack', async () => {
  expect(await createProject().warpline('translate absent.okl')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^warpline translate: Cannot read .*absent\.okl.*\n$/),
  });
});

test('the source is never overwritten, under any name', async () => {
  const { warpline, path, read } = createProject();
  const before = read('kernels.okl');
  symlinkSync(path('kernels.okl'), path('alias'));
  expect(await warpline('translate kernels.okl -o alias')).toMatchObject({ status: 1 });
  expect(read('kernels.okl')).toBe(before);
});
