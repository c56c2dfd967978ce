import { packedStrides, type Shape } from '@warpline/core/internal';
import {
  apply,
  dropLastAxes,
  emitCuda,
  emitOkl,
  fuse,
  input,
  type Node,
  placeAxes,
  reduce,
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
    ['rows 4', 'rows 4', 'rows 4'],
  ],
  [
    'a repeated stencil',
    [smoothed(smoothed(smoothed(array(1002))))],
    ['pointwise 4', 'pointwise 4', 'pointwise 4'],
  ],
])('%s is scheduled as %j', (_, nodes, expected) => {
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

test('indices have 64 bits only where they must', () => {
  const isWide = (x: Node): boolean =>
    emitCuda(nestsOf(programOf(apply('exp', x)))[0]).source.includes('unsigned long long Index');
  const sparse = input({ ...stored('x', [3]), strides: [2 ** 31] });
  expect([array(2 ** 31 - 1), array(2 ** 31 + 1), sparse].map(isWide)).toEqual([false, true, true]);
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
