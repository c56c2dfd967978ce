import { assertClose, randomFloats } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { randomIntegers, reader, sumOf, tabulate } from './integers.ts';
import { describeEngines } from './modes.ts';

const input = randomIntegers(20_000, 6);
const x = reader(input);

describeEngines('Kernels', (bench) => {
  test('each scalar arrives as the type of its parameter', async () => {
    using kernel = await bench.build('portable', 'scalars');
    using out = bench.device.zeros('f64', 9);
    const given = [-128, 255, -32768, 2 ** 32 - 1, 1 - 2 ** 53, 3, 7];
    kernel.run(...given, true, null, out);
    expect([...(await out.read())]).toEqual([...given, 1, 0]);
    await kernel.runAsync(1, 2, 3, 4, 5n, 0.5, 0.1, false, bench.device.zeros('i32', 1), out);
    expect([...out.readSync()]).toEqual([1, 2, 3, 4, 5, 0.5, 0.1, 0, 1]);
  });

  test('structs and vectors go by value, and math functions need no header', async () => {
    const values = randomFloats(4 * 30);
    using kernel = await bench.build('portable', 'byValue');
    using vectors = bench.device.from(values);
    using y = bench.device.zeros('f64', 30);
    kernel.run(30, { offset: -4, scale: 0.3 }, [1, 2, 3, 10], vectors, y);
    const expected = tabulate(30, (i) => 6 + 0.3 * Math.sqrt(2 + (values[4 * i + 1] as number)));
    assertClose(await y.read(), expected, { relative: 1e-14 });
  });

  test('a sign may follow an operator', async () => {
    using kernel = await bench.build('portable', 'signs');
    using source = bench.device.from(Int32Array.of(5, 11));
    using y = bench.device.zeros('i32', 9);
    kernel.run(7, source, y);
    expect([...(await y.read())]).toEqual([5, 5, 10, -75, 65, -36, -3, 3, 4]);
  });

  test('a group has @shared and @exclusive variables', async () => {
    using kernel = await bench.build('portable', 'lessTheirSum');
    using source = bench.device.from(input);
    using y = bench.device.zeros('i32', 300);
    kernel.run(300, source, y);
    const sumAround = (i: number): number =>
      sumOf(input.subarray(i - (i % 64), Math.min(i - (i % 64) + 64, 300)));
    expect([...(await y.read())]).toEqual(tabulate(300, (i) => x(i) - sumAround(i)));
  });

  test('host code loops over several nests, with @dim and a helper', async () => {
    using kernel = await bench.build('portable', 'smooth');
    using a = bench.device.from(input.subarray(0, 128));
    using b = a.clone();
    kernel.run(3, a, b);
    let expected = tabulate(128, x);
    for (let pass = 0; pass < 3; pass++) {
      const old = reader(expected);
      expected = tabulate(
        128,
        (at) => old(at) + old(Math.min((at % 16) + 1, 15) + 16 * Math.min((at >> 4) + 1, 7)),
      );
    }
    expect([...(await a.read())]).toEqual(expected);
  });

  test('@atomic loses no update', async () => {
    using kernel = await bench.build('portable', 'histogram');
    using source = bench.device.from(input);
    using counts = bench.device.zeros('i32', 4);
    kernel.run(input.length, source, counts);
    const expected = tabulate(4, (bin) => input.filter((value) => value % 4 === bin).length);
    expect([...(await counts.read())]).toEqual(expected);
  });

  test('bad OKL and a compile error are errors that leave the device usable', async () => {
    const { device } = bench;
    const inLoop = (statement: string): string =>
      `@kernel void k(int *x) {\n  for (int i = 0; i < 4; ++i; @tile(2, @outer, @inner)) {\n    ${statement}\n  }\n}`;
    const refusals = [
      [inLoop('x[i] = (1;'), { file: '/k.okl' }],
      [inLoop('break;'), { file: '/k.okl', line: 3, column: 5, sourceLine: '    break;' }],
      [
        '@kernel void k(int *x) { x[0] = 1; }',
        { line: 1, message: expect.stringContaining('@outer') },
      ],
      [inLoop('x[i] = missing;'), { file: '/k.okl', message: expect.stringContaining('missing') }],
    ] as const;
    for (const [source, details] of refusals) {
      const building = device.buildKernel({ source, file: '/k.okl' });
      await expect(building).rejects.toMatchObject({ code: 'COMPILE_FAILED', ...details });
    }
    using kernel = await device.buildKernel({ source: inLoop('x[i] = i;') });
    using memory = device.zeros('i32', 4);
    kernel.run(memory);
    expect([...memory.readSync()]).toEqual([0, 1, 2, 3]);
  });
});
