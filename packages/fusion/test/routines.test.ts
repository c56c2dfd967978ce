import { type DType, dtypes } from '@warpline/core';
import { compile } from '@warpline/cuda';
import { argsort, CUDA_FLAGS, type Node, scan, scatter, sort } from '@warpline/fusion';
import { createDevice, type Device } from '@warpline/occa';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { array, checkCases, programOf } from './routines/cases.ts';
import { emulatedRunner, oklRunner, sourcesOf } from './routines/runners.ts';
import * as suite from './routines/suite.ts';

const options = { timeout: 600_000 };

describeWith('Routines in OKL', [needs.compiler], () => {
  // Each type starts the compiler several times, so the emulated tests alone take them all.
  const types: DType[] = ['f32', 'f64', 'i8'];
  let device: Device;
  beforeAll(async () => {
    device = await createDevice({ mode: 'OpenMP' });
  });
  afterAll(() => device?.dispose());

  test('scan', options, () => checkCases(oklRunner(device), suite.scans([...types, 'f16'])));
  test('sort', options, () => checkCases(oklRunner(device), suite.sorts(types, 70_000)));
  test('scatter', options, () => checkCases(oklRunner(device), suite.scatters(types)));
  test('take odd shapes', options, () => checkCases(oklRunner(device), suite.oddShapes()));
  test('keep long sums accurate', options, () => suite.checkLongSums(oklRunner(device), 2 ** 22));
});

describeWith('Routines in CUDA, emulated', [needs.compiler], () => {
  test('scan', options, () => checkCases(emulatedRunner, suite.scans(dtypes)));
  test('sort', options, () => checkCases(emulatedRunner, suite.sorts(dtypes, 14_000)));
  test('scatter', options, () => checkCases(emulatedRunner, suite.scatters(dtypes)));
  test('take odd shapes', options, () => checkCases(emulatedRunner, suite.oddShapes()));
  test('keep long sums accurate', options, () => suite.checkLongSums(emulatedRunner, 2 ** 20));
  test('take 64-bit indices', options, () =>
    suite.withWideIndices(() =>
      checkCases(emulatedRunner, [
        ...suite.scans(['f32']),
        ...suite.sorts(['i16'], 14_000),
        ...suite.scatters(['f64']),
      ]),
    ),
  );
});

const everyRoutine = (dtype: DType, length: number): Node[] => {
  const [x, indices] = [array('x', dtype, [length]), array('i', 'i64', [length])];
  return [
    scan('add', x, 0),
    sort(x, 0, false),
    argsort(x, 0, true, 'i64'),
    scatter('add', length, indices, array('x', dtype, [length, 1])),
    scatter('max', length, indices, array('x', dtype, [length, 3])),
  ];
};

describeWith('Routines under NVRTC', [needs.nvrtc], () => {
  test('compile, with the shared memory of their largest types', options, async () => {
    const nodes = [...everyRoutine('f32', 100), ...everyRoutine('f64', 2 ** 32)];
    for (const source of sourcesOf(nodes.map(programOf))) {
      await compile(source, { arch: 'sm_75', flags: CUDA_FLAGS });
    }
  });
});

test('a new length needs no new kernel', () => {
  const sources = (length: number) => sourcesOf(everyRoutine('f32', length).map(programOf));
  expect(sources(2 ** 26)).toEqual(sources(3_000_017));
});

test('bad operands are named', () => {
  const [x, indices] = [array('x', 'f32', [4, 2]), array('i', 'i32', [4])];
  expect(() => scan('add', x, 2)).toThrow('axis must be one of 2 axes, counted from 0');
  expect(() => sort(x, -1, false)).toThrow('axis must be');
  expect(() => argsort(array('x', 'u8', [2 ** 32]), 0, false, 'i32')).toThrow('indexType must be');
  expect(() => scatter('add', -1, indices, x)).toThrow('length must be');
  expect(() => scatter('add', 3, x, x)).toThrow('indices must be');
  expect(() => scatter('add', 3, indices, array('x', 'f32', [5, 2]))).toThrow('values must be');
});
