import { packedStrides, type Shape } from '@warpline/core/internal';
import {
  apply,
  call,
  cast,
  concatenate,
  dropLastAxes,
  emitCuda,
  emitOkl,
  fuse,
  gather,
  input,
  iota,
  type Node,
  parameter,
  placeAxes,
  reduce,
  reshape,
  stepsOf,
  view,
} from '@warpline/fusion';
import { expect, test } from 'vitest';
import { nestsOf } from './runners/runner.ts';

const stored = (buffer: string, shape: Shape) =>
  ({ buffer, dtype: 'f32', shape, strides: packedStrides(shape), alignment: 16 }) as const;
const array = (...shape: number[]): Node => input(stored('x', shape));
const programOf = (...nodes: Node[]) =>
  fuse(nodes.map((node, at) => ({ node, stored: stored(`y${at}`, node.shape) })));

function softmax(x: Node, axis: number): Node {
  const powers = apply('exp', apply('subtract', x, reduce('max', x, [axis])));
  return apply('divide', powers, reduce('add', powers, [axis]));
}

function smoothed(x: Node): Node {
  const [left, right] = [0, 2].map((offset) => view(x, [x.shape[0] - 2], [{ steps: [1], offset }]));
  return apply('add', left, right);
}

function nearest(points: Node, centres: Node): Node {
  const offsets = apply('subtract', placeAxes(points, 3, [0, 2]), placeAxes(centres, 3, [1, 2]));
  const distances = dropLastAxes(reduce('add', apply('multiply', offsets, offsets), [2]), 2);
  const isLeast = apply('equal', distances, reduce('min', distances, [1]));
  const [count] = centres.shape;
  return reduce('min', apply('select', isLeast, iota('i32', [count], [1]), count), [1]);
}

function standardized(x: Node): Node {
  const mean = (of: Node): Node => apply('divide', reduce('add', of, [0]), x.shape[0]);
  const centred = (): Node => apply('subtract', x, mean(x));
  return apply('divide', centred(), apply('sqrt', mean(apply('multiply', centred(), centred()))));
}

const shifted = (x: Node, ...offsets: number[]): Node =>
  view(
    x,
    x.shape.map((size) => size - 2),
    offsets.map((offset, axis) => ({ steps: stepsOf(2, { [axis]: 1 }), offset })),
  );
const sum = (terms: Node[]): Node => terms.reduce((a, b) => apply('add', a, b));
const copied = (x: Node): Node => {
  const placement = { strides: packedStrides(x.shape), alignment: 16 };
  return call([[x, placement]], { ...x, ...placement });
};

const square = array(8192, 8192);

test.each<[string, Node[], string[]]>([
  ['a chain', [apply('exp', apply('add', square, 1))], ['pointwise 4']],
  ['two outputs of one input', [apply('exp', square), apply('sqrt', square)], ['pointwise 4']],
  ['a transposed operand', [apply('add', square, placeAxes(square, 2, [1, 0]))], ['tiles 4']],
  ['a softmax of rows', [softmax(square, 1)], ['rows 4']],
  ['a softmax of short columns', [softmax(array(64, 8192), 0)], ['columns 4']],
  [
    'a sum and the work around it',
    [apply('sqrt', dropLastAxes(reduce('add', apply('abs', square), [1]), 1))],
    ['rows 4'],
  ],
  ['a sum of columns', [reduce('add', square, [0])], ['columns 4', 'columns 4']],
  [
    'a whole sum and maximum',
    [reduce('add', square, [0, 1]), reduce('max', square, [0, 1])],
    ['rows 4', 'rows 4'],
  ],
  [
    'a repeated stencil',
    [smoothed(smoothed(smoothed(array(1002))))],
    ['pointwise 4', 'pointwise 4', 'pointwise 4'],
  ],
  [
    'four shifted slices',
    [
      sum([
        shifted(square, 0, 1),
        shifted(square, 2, 1),
        shifted(square, 1, 0),
        shifted(square, 1, 2),
      ]),
    ],
    ['stencil 1'],
  ],
  [
    'the nearest centres',
    [nearest(array(2 ** 20, 16), input(stored('c', [64, 16])))],
    ['contraction 4', 'rows 4'],
  ],
  [
    'a product of long matrices',
    [reduce('add', apply('multiply', array(64, 2 ** 20, 1), array(2 ** 20, 64)), [1])],
    ['contraction 4', 'columns 4'],
  ],
  [
    'a mean that is written three times',
    [standardized(square)],
    [...Array(4).fill('columns 4'), 'pointwise 4'],
  ],
  [
    'a sum of gathered rows',
    [reduce('add', gather(square, 0, apply('multiply', iota('i32', [999, 1], [1, 0]), 7)), [1])],
    ['rows 4'],
  ],
])('%s gets its schedules', (_, nodes, expected) => {
  const schedules = nestsOf(programOf(...nodes)).map((nest) => emitCuda(nest).schedule);
  expect(schedules.map(({ kind, width }) => `${kind} ${width}`)).toEqual(expected);
});

test.each<[string, (length: number) => Node]>([
  ['pointwise work', (n) => apply('multiply', apply('add', array(n), n % 3), 1)],
  ['a bias', (n) => apply('add', array(n, 4 * n), input(stored('bias', [4 * n])))],
  ['a sum', (n) => reduce('add', array(n), [0])],
  ['a softmax', (n) => softmax(array(n, 4 * n), 1)],
])('a new length or constant leaves the text of %s as it is', (_, define) => {
  const texts = [100, 101, 255, 256, 1000, 4001].map((length) => {
    const nests = nestsOf(programOf(define(length)));
    return nests.map((nest) => emitCuda(nest).source).join() + emitOkl(nests).source;
  });
  expect(new Set(texts).size).toBe(1);
});

const outer = apply('subtract', array(1000, 1, 16), input(stored('c', [1000, 16])));
const powers = apply('exp', array(64, 32));

test.each<[string, Node[], number]>([
  [
    'a reshape of a computed value',
    [apply('exp', reshape(cast(iota('i32', [60], [1]), 'f32'), [3, 4, 5]))],
    1,
  ],
  [
    'a broadcast parameter',
    [apply('add', view(parameter('f16', 0), [64, 64], []), cast(array(64), 'f16'))],
    1,
  ],
  [
    'a broadcast with two views',
    [1, 2].map((at) => reduce('max', placeAxes(outer, 3, [at, 3 - at, 0]), [0])),
    1,
  ],
  ['a concatenation', [concatenate([powers, array(0, 32), apply('sqrt', array(9, 32))], 0)], 2],
  [
    'an output that a stencil reads',
    [powers, sum([shifted(powers, 0, 0), shifted(powers, 2, 2)])],
    2,
  ],
  [
    'a call that is reshaped and read',
    ((y) => [reshape(y, [2048]), apply('exp', y)])(copied(array(64, 32))),
    2,
  ],
  ['a sum of nothing', [reduce('add', apply('exp', array(5, 0)), [1])], 1],
])('%s needs no workspace', (_, nodes, steps) => {
  const program = programOf(...nodes);
  expect([program.workspace.byteLength, program.steps.length]).toEqual([0, steps]);
});

test('an output that another reads is computed once', () => {
  const sources = nestsOf(
    programOf(powers, reduce('add', powers, [0]), reduce('add', powers, [1])),
  ).map((nest) => emitCuda(nest).source);
  expect(sources.filter((source) => source.includes('expf(')).length).toBe(1);
});

test('a parameter reaches the kernel with its slot', () => {
  const [nest] = nestsOf(programOf(apply('add', cast(array(9), 'bf16'), parameter('bf16', 3))));
  const slotted = emitCuda(nest).arguments.filter((argument) => 'slot' in argument);
  expect(slotted).toMatchObject([{ dtype: 'f32', value: 0, slot: 3 }]);
});

test('gather and concatenate refuse operands that do not fit', () => {
  const indices = iota('i32', [3, 5], [0, 1]);
  expect(() => gather(array(3, 4), 2, indices)).toThrow(/axis/);
  expect(() => gather(array(3, 4), 1, array(3, 5))).toThrow(/i32 or i64/);
  expect(() => gather(array(3, 4), 0, indices)).toThrow(/equal or 1/);
  expect(() => concatenate([], 0)).toThrow(/at least one/);
  expect(() => concatenate([array(3, 4), array(3, 5)], 0)).toThrow(/apart from axis 0/);
  expect(() => concatenate([array(3, 5), indices], 0)).toThrow(/f32/);
});

test('the arguments of a kernel over 32 axes fit in 4 KiB', () => {
  const shape = Array(32).fill(2);
  const strides = (at: number): Shape =>
    packedStrides(
      shape,
      shape.map((_, axis) => (axis * (2 * at + 1)) % 32),
    );
  const terms = Array.from({ length: 16 }, (_, at) =>
    input({ ...stored(`x${at}`, shape), strides: strides(at) }),
  );
  const program = programOf(
    ...terms.slice(8).map((term) => apply('add', sum(terms), term)),
    reduce('add', sum(terms), [3, 9]),
  );
  for (const nest of nestsOf(program))
    expect(emitCuda(nest).arguments.length).toBeLessThanOrEqual(512);
});

test('indices have 64 bits only where they must', () => {
  const isWide = (x: Node): boolean =>
    emitCuda(nestsOf(programOf(apply('exp', x)))[0]).source.includes('unsigned long long Index');
  const sparse = input({ ...stored('x', [3]), strides: [2 ** 31] });
  expect([array(2 ** 31 - 1), array(2 ** 31 + 1), sparse].map(isWide)).toEqual([false, true, true]);
  const picked = (length: number): Node => gather(array(length, 2), 0, iota('i64', [3, 1], [1, 0]));
  expect([picked(2 ** 29), picked(2 ** 30 + 1)].map(isWide)).toEqual([false, true]);
});

test('a grid stays within its limit for 2 ** 31 rows and more', () => {
  const terms = apply('multiply', array(2 ** 16, 1, 4096), input(stored('w', [2 ** 16, 4096])));
  const [nest] = nestsOf(programOf(reduce('add', terms, [2])));
  expect(emitCuda(nest).schedule.grid[0]).toBeLessThan(2 ** 31);
});

test('temporary arrays share their memory once they are dead', () => {
  let x = array(100_000);
  for (let step = 0; step < 30; step++) x = smoothed(x);
  expect(programOf(x).workspace.byteLength).toBeLessThan(3 * 400_000);
});
