import type { KernelArgument, KernelProperties } from '@warpline/occa';
import { expect, test } from 'vitest';
import { randomIntegers, reader, sumOf, tabulate } from './integers.ts';
import { describeModes } from './modes.ts';

const input = randomIntegers(20000);
const x = reader(input);

describeModes('Groups', (bench) => {
  /** Runs a kernel on `[...before, input, ...between, output]`, and returns the output. */
  async function output(
    name: string,
    length: number,
    before: KernelArgument[] = [],
    between: KernelArgument[] = [],
    properties?: KernelProperties,
  ): Promise<number[]> {
    using kernel = await bench.build('groups', name, properties);
    using source = bench.device.from(input);
    using result = bench.device.zeros('i32', length);
    kernel.run(...before, source, ...between, result);
    return [...(await result.read())];
  }

  const mirrored = (i: number): number => x(i - (i % 96) + 95 - (i % 96));

  test('a reduction with shrinking inner loops, written once for each group', async () => {
    const expected = tabulate(5, (b) => sumOf(input.subarray(64 * b, Math.min(64 * b + 64, 300))));
    expect(await output('blockSums', 5, [300])).toEqual(expected);
  });

  test.each([1, 0])(
    'an inner loop that ends a branch is followed by a barrier (%i)',
    async (fill) => {
      expect(await output('reverseAfterIf', 288, [fill])).toEqual(
        tabulate(288, (i) => (fill ? 1 : -1) * mirrored(i)),
      );
    },
  );

  test('threads can talk through global memory, by any pointer', async () => {
    using scratch = bench.device.zeros('i32', 288);
    expect(await output('reverseThroughGlobal', 288, [], [scratch])).toEqual(
      tabulate(288, mirrored),
    );
  });

  test('a loop may be controlled by shared memory that its body changes', async () => {
    expect(await output('loopOnShared', 192)).toEqual(
      tabulate(192, (i) => x(i % 96) * (i < 96 ? 8 : 16)),
    );
  });

  test('barriers in the body of an inner loop split it, and its variables live on', async () => {
    const n = 37;
    const expected = tabulate(8 * n, (at) => {
      const [b, row, t] = [Math.floor(at / (4 * n)), Math.floor(at / n) % 4, at % n];
      const next = (t + 1) % n;
      const base = at - t;
      return x((b * 4 + 3 - row) * n + n - 1 - next) + 2 * x(base + next) + x(base) - x(at);
    });
    expect(await output('barrierInBody', 8 * n, [n])).toEqual(expected);
  });

  test('inner loops side by side within another run in turn', async () => {
    const expected = tabulate(8 * 48 + 8, (i) => {
      const [row, t] = i < 8 * 48 ? [Math.floor(i / 48), i % 48] : [i - 8 * 48, 0];
      return row < 7 && t < 40 ? x(row * 48 + 47 - t) : 0;
    });
    expect(await output('rowsInTurn', 8 * 48 + 8, [7])).toEqual(expected);
  });

  const fromDifferentExtents = (n: number, m: number): number[] =>
    tabulate(2 * m, (i) => (i % m < n ? 2 * (x(i % m) + Math.floor(i / m)) : -2));

  test.each([
    [10, 200],
    [200, 10],
    [0, 3],
  ])('@exclusive keeps its values between loops of %i and %i iterations', async (n, m) => {
    expect(await output('differentExtents', 2 * m, [n, m])).toEqual(fromDifferentExtents(n, m));
  });

  test('@exclusive over more iterations than a group has threads works, or says why not', async () => {
    const result = output('differentExtents', 20000, [9000, 10000]);
    if (bench.onGpu) {
      await expect(result).rejects.toMatchObject({
        code: 'UNSUPPORTED',
        message: expect.stringMatching(/groups\.okl:\d+: .* need 10000 x 1 x 1 threads/),
      });
    } else expect(await result).toEqual(fromDifferentExtents(9000, 10000));
  });

  test.each([200, 5000])(
    '@exclusive over a length of %i that only the device knows',
    async (longest) => {
      using lengths = bench.device.from(Int32Array.of(longest, 7));
      const result = output('raggedExclusive', 2 * longest, [lengths]);
      if (bench.onGpu && longest > 1024)
        await expect(result).rejects.toThrow(/more iterations than/);
      else
        expect(await result).toEqual(
          tabulate(2 * longest, (i) => (i % 2 === 0 || i < 14 ? x(i >> 1) : 0)),
        );
    },
  );

  test('@exclusive arrays may be large', async () => {
    expect(await output('largeExclusive', 128)).toEqual(
      tabulate(128, (i) => 2 * x(i % 64) + (i >> 6)),
    );
  });

  test('@exclusive arrays that would overflow the stack of an OpenCL CPU are refused there', {
    tags: 'long',
  }, async () => {
    const outcome = await output('largeExclusive', 2048, [], [], {
      defines: { WIDTH: 1024 },
    }).catch((error: Error) => error);
    if (bench.mode === 'OpenCL' && outcome instanceof Error)
      expect(outcome.message).toMatch(/@exclusive/);
    else expect(outcome).toEqual(tabulate(2048, (i) => 2 * x(i % 1024) + (i >> 10)));
  });

  test('an inner loop may be longer than a group', async () => {
    expect(await output('longerThanAGroup', 5000)).toEqual(
      tabulate(5000, (i) => (i < 4999 ? x(4999 - i) : 0)),
    );
  });

  test('@shared arrays may be as large as the device allows', { tags: 'long' }, async () => {
    const result = output('largeShared', 20000, [], [], { defines: { LARGE: 20000 } });
    // Of the GPUs that run these tests, only CUDA is sure to offer a group 160 kB.
    const refusal = await result.then(
      () => undefined,
      (error) => error,
    );
    if (bench.mode === 'OpenCL' && refusal) expect(refusal.message).toMatch(/shared/);
    else expect(await result).toEqual(tabulate(20000, (i) => x(19999 - i) + (i % 3)));
  });

  test('outer loops side by side within another run in turn', async () => {
    using scratch = bench.device.zeros('i32', 192);
    expect(await output('siblingOuters', 192, [], [scratch])).toEqual(tabulate(192, mirrored));
  });
});
