import { type Arrays, createArrays, type NDArray } from '@warpline/array';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { valuesOf } from './values.ts';

const slow = { timeout: 120_000 };

/** Einstein's sum by its definition, over every value of every label. */
function sumOverLabels(subscripts: string, sizes: Record<string, number>, data: Float64Array[]) {
  const [inputs, output] = subscripts.split('->');
  const offset = (term: string, index: Record<string, number>) =>
    [...term].reduce((at, label) => at * sizes[label] + index[label], 0);
  const result = new Float64Array([...output].reduce((size, label) => size * sizes[label], 1));
  const visit = ([label, ...rest]: string[], index: Record<string, number>) => {
    if (label === undefined) {
      const factors = inputs.split(',').map((term, at) => data[at][offset(term, index)]);
      result[offset(output, index)] += factors.reduce((a, b) => a * b);
    } else for (let at = 0; at < sizes[label]; at++) visit(rest, { ...index, [label]: at });
  };
  visit([...new Set(inputs.replaceAll(',', ''))], {});
  return result;
}

describeWith('Products', [needs.compiler], () => {
  let np: Arrays;
  beforeAll(async () => {
    np = await createArrays({ device: 'cpu' });
  });
  afterAll(() => np?.dispose());

  const values = (...arrays: NDArray[]) => valuesOf(np, arrays);
  const of = (...shape: number[]) => np.zeros(shape);

  test('shapes follow the standard and NumPy', () => {
    const shapes: [NDArray, number[]][] = [
      [np.matmul(of(3), of(3)), []],
      [np.matmul(of(3), of(5, 3, 4)), [5, 4]],
      [np.matmul(of(5, 2, 3), of(3)), [5, 2]],
      [np.matmul(of(2, 3), of(1, 5, 3, 1)), [1, 5, 2, 1]],
      [np.matmul(of(6, 1, 2, 3), of(5, 3, 4)), [6, 5, 2, 4]],
      [np.dot(of(6, 2, 3), of(5, 3, 4)), [6, 2, 5, 4]],
      [np.dot(of(2, 3), 2), [2, 3]],
      [np.tensordot(of(2, 3, 4), of(3, 4, 5)), [2, 5]],
      [np.tensordot(of(2, 3), of(2, 5), { axes: [[0], [-2]] }), [3, 5]],
      [np.tensordot(of(2), of(3), 0), [2, 3]],
      [np.vecdot(of(3, 1), of(5, 3, 4), { axis: -2 }), [5, 4]],
      [np.outer(of(2, 3), of(4)), [6, 4]],
      [np.trace(of(2, 3, 4)), [4]],
      [np.einsum('ba', of(2, 3)), [3, 2]],
      [np.einsum('aB', of(2, 3)), [3, 2]],
      [np.einsum('i..., ...i', of(3, 5, 1), of(4, 3)), [5, 4]],
      [np.einsum('ij,ij->ij', of(1, 3), of(2, 1)), [2, 3]],
    ];
    for (const [array, shape] of shapes) expect(array.shape).toEqual(shape);
  });

  test('bad arguments throw at the call, and say where', () => {
    const x = of(2, 3);
    const refusals: [() => unknown, string][] = [
      [() => np.matmul(x, x), 'The shapes of matmul'],
      [() => np.matmul(x, of()), 'an array with an axis'],
      [() => np.matmul(of(2, 2, 2), of(3, 2, 2)), 'The leading axes of matmul'],
      [() => np.vecdot(x, of(1)), 'The shapes of vecdot'],
      [() => np.tensordot(x, of(1, 3)), 'The shapes of tensordot'],
      [() => np.tensordot(x, x, { axes: 3 }), 'axes must be'],
      [() => np.trace(x, { axis1: 1 }), 'distinct axes'],
      [() => np.einsum('i1', x), "'1' at position 1"],
      [() => np.einsum('i..j', x), "'.' at position 1"],
      [() => np.einsum('...i...', x), "'...' at position 4"],
      [() => np.einsum('ij->i,j', x), "',' at position 5"],
      [() => np.einsum('ij->ii', x), "'i' at position 5"],
      [() => np.einsum('ij->k', x), "'k' at position 4"],
      [() => np.einsum('...j->j', x), "an output with '...'"],
      [() => np.einsum('ij,jk', x), 'The number of operands'],
      [() => np.einsum('ijk', x), 'Operand 0 of einsum must be of 3 axes'],
      [() => np.einsum('ii', of(1, 3)), 'Axis 1 of operand 0'],
      [() => np.einsum('ij,jk', x, x), 'Axis 0 of operand 1'],
    ];
    for (const [call, message] of refusals) expect(call).toThrow(message);
  });

  test('einsum agrees with its definition', { ...slow, tags: 'long' }, async () => {
    const sizes = { a: 2, b: 3, c: 4, d: 5, e: 2 };
    const cases = ['aab->ba', 'ab,cb->ca', 'ba,dbc->adc', 'eab,ebc,cd,d->ae', 'abb,bc,e->ec'].map(
      (subscripts) => {
        const terms = subscripts.split('->')[0].split(',');
        const shapes = terms.map((term) => [...term].map((label) => sizes[label]));
        const data = shapes.map((shape, operand) =>
          Float64Array.from(
            { length: shape.reduce((a, b) => a * b) },
            (_, at) => ((at * at + 3 * operand) % 11) + 1,
          ),
        );
        const operands = data.map((each, at) => np.asarray(each, { shape: shapes[at] }));
        const result = np.einsum(subscripts, ...operands);
        return { result, expected: sumOverLabels(subscripts, sizes, data) };
      },
    );
    await np.evaluate(cases.map(({ result }) => result));
    for (const { result, expected } of cases) expect(await result.read()).toEqual(expected);
  });

  test('einsum builds no needless intermediate', async () => {
    const [matrix, vector] = [of(300, 300), of(300)];
    const chain = np.einsum('ij,jk,kl,l->i', matrix, matrix, matrix, vector);
    expect((await np.explain(chain)).workspaceBytes).toBeLessThan(300 * 300);
  });

  test('complex numbers, bools, narrow integers and 16-bit floats', slow, async () => {
    const z = np.asarray([{ re: 1, im: 2 }]);
    const flags = np.ones([256], { dtype: 'bool' });
    const bytes = np.asarray([100, 100], { dtype: 'i8' });
    const large = np.full([2, 2], 300, { dtype: 'f16' });
    const small = np.full([2], 2 ** -10, { dtype: 'f16' });
    expect(
      await values(
        np.matmul(z, z),
        np.vecdot(z, z),
        np.matmul(flags, flags),
        np.dot(flags, flags),
        np.matmul(bytes, bytes),
        np.einsum('ij,ij,j->', large, large, small),
        np.matmul(of(1, 0), of(0, 2)),
      ),
    ).toEqual([{ re: -3, im: 4 }, { re: 5, im: 0 }, true, true, 32, 351.5, [[0, 0]]]);
  });
});
