// What an evaluation computes, keeps and frees.
import type { NDArray } from '@warpline/array';
import { describe, expect } from 'vitest';
import { BYTES, N, type Rig, toolsOf } from './rig.ts';

export function describeEvaluation(rig: Rig): void {
  const { filled, kernelsOf, scoped } = toolsOf(rig);

  describe('evaluation', () => {
    scoped(
      'a softmax is one kernel, and holds no memory before or after it is read',
      async (np) => {
        const x = np.reshape(filled(1), [256, 256]);
        const before = rig.liveBytes();
        const e = np.exp(x.subtract(np.max(x, { axis: 1, keepdims: true })));
        const p = e.divide(np.sum(e, { axis: 1, keepdims: true }));
        expect([p.shape, p.dtype, p.evaluated, await kernelsOf(p)]).toEqual([
          [256, 256],
          'f32',
          false,
          1,
        ]);
        expect(rig.liveBytes()).toBe(before);
        expect(new Set(await p.read())).toEqual(new Set([1 / 256]));
        expect(rig.liveBytes()).toBe(before);
        await np.evaluate(p);
        expect([p.evaluated, await kernelsOf(p), rig.liveBytes()]).toEqual([
          true,
          0,
          before + BYTES,
        ]);
        p.dispose();
        expect(rig.liveBytes()).toBe(before);
      },
    );

    scoped('a value that is used many times is computed once', async (np) => {
      let x = np.asarray([1, 2]);
      for (let step = 0; step < 200; step++) x = x.add(x);
      expect(await x.toArray()).toEqual([2 ** 200, 2 ** 201]);
    });

    scoped('what a second evaluation needs again is kept', async (np) => {
      const sorted = np.sort(filled(3));
      expect(await sorted.multiply(2).max().item()).toBe(6);
      expect(sorted.evaluated).toBe(false);
      expect(await sorted.multiply(3).max().item()).toBe(9);
      expect(sorted.evaluated).toBe(true);
    });

    scoped(
      'a loop that only awaits a sum of its state does no more work in each round',
      async () => {
        let u = filled(0);
        for (let step = 1; step <= 300; step++) {
          u = u.add(1);
          const largest = u.max();
          if (step === 300) expect(await kernelsOf(largest)).toBeLessThanOrEqual(3);
          expect(await largest.item()).toBe(step);
        }
      },
    );

    scoped('a broadcast is never kept, however often it is used', async (np) => {
      const x = np.arange(512, { dtype: 'f32' });
      await np.evaluate(x);
      const table = x.slice(':', null).subtract(x);
      for (let round = 0; round < 3; round++)
        expect(await table.add(round).max().item()).toBe(511 + round);
      expect(table.evaluated).toBe(false);
    });

    scoped('new constants and lengths compile nothing after the first rounds', async (np) => {
      const round = async (at: number) => {
        const length = 4000 + at;
        const sum = np.sum(filled(1, length).multiply(at).add(0.5));
        expect(await sum.item()).toBe(length * (at + 0.5));
      };
      for (let at = 0; at < 8; at++) await round(at);
      const builds = rig.builds();
      expect(builds).toBeGreaterThan(0);
      for (let at = 8; at < 700; at++) await round(at);
      expect(rig.builds()).toBe(builds);
    });

    scoped(
      'evaluations that overlap agree, though their arrays are disposed meanwhile',
      async (np) => {
        const x = filled(4);
        const root = np.cbrt(x.multiply(2));
        const readers = [1, 2, 3].map((factor) => root.multiply(factor).min());
        const results = Promise.all([...readers.map((each) => each.item()), np.evaluate(root)]);
        for (const array of [x, root, ...readers]) array.dispose();
        expect(await results).toEqual([2, 4, 6, undefined]);
      },
    );
  });

  describe('disposal', () => {
    scoped('a lazy array keeps what it is computed from', async (np) => {
      const before = rig.liveBytes();
      const x = filled(2);
      const y = x.add(1);
      x.dispose();
      expect(() => x.add(1)).toThrow(expect.objectContaining({ code: 'DISPOSED' }));
      await expect(x.read()).rejects.toMatchObject({ code: 'DISPOSED' });
      await np.evaluate(y);
      // The upload holds x until it has ended, which only the read waits for.
      expect([(await y.read())[7], rig.liveBytes() - before]).toEqual([3, BYTES]);
    });

    scoped('a scope frees what it made, apart from what it returns', async (np) => {
      const before = rig.liveBytes();
      let escaped: NDArray;
      const { result } = await np.scope(async () => {
        escaped = filled(1);
        const doubled = await np.scope(() => escaped.multiply(2));
        return { result: new Map([['sum', [doubled.add(escaped)]]]) };
      });
      // An upload holds its array until it has ended, which only the read waits for.
      expect((await result.get('sum')[0].read())[0]).toBe(3);
      expect([rig.liveBytes() - before, escaped.disposed]).toEqual([BYTES, true]);
    });

    scoped(
      'a scope that throws frees everything, and scopes side by side do not mix',
      async (np) => {
        const before = rig.liveBytes();
        const failing = np.scope(async () => {
          await np.evaluate(filled(1).add(1));
          throw new RangeError('mine');
        });
        const other = np.scope(async () => {
          await null;
          const x = filled(5);
          await failing.catch(() => {});
          return x.max().item();
        });
        await expect(failing).rejects.toThrow('mine');
        expect([await other, rig.liveBytes()]).toEqual([5, before]);
      },
    );
  });

  describe('values that decide', { tags: 'long' }, () => {
    scoped('an index out of range fails what depends on it, and nothing else', async (np) => {
      const x = filled(1);
      const wrong = np.take(x, np.arange(N + 1, { dtype: 'i32' }));
      const right = x.add(1);
      await expect(np.evaluate(wrong, right)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
      await expect(wrong.sum().item()).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
      await expect(wrong.memory()).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
      expect(await right.max().item()).toBe(2);
    });

    scoped('an array that a mask selects may be awaited, read or passed on', async (np) => {
      const x = np.arange(10);
      const select = () => x.slice(x.greater(6));
      expect(() => select().shape).toThrow(/Await the array first/);
      expect([select().dtype, (await select()).shape]).toEqual(['f64', [3]]);
      expect(await select().toArray()).toEqual([7, 8, 9]);
      const selected = select();
      const mean = np.mean(selected.add(1));
      selected.dispose();
      expect(await mean.item()).toBe(9);
      await expect(select().add(x).read()).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
      await np.evaluate(select());
    });

    scoped('a read that waits for a shape survives disposal, and heeds its signal', async (np) => {
      const x = np.arange(10);
      const selected = x.slice(x.greater(8));
      const results = Promise.all([selected.read(), selected.toArray(), selected.item()]);
      const aborted = selected.read({ signal: AbortSignal.abort('stop') });
      selected.dispose();
      expect(() => selected.add(1)).toThrow(expect.objectContaining({ code: 'DISPOSED' }));
      await expect(aborted).rejects.toBe('stop');
      expect(await results).toEqual([Float64Array.of(9), [9], 9]);
    });
  });
}
