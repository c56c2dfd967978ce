// Loops that seldom or never await.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { Arrays, NDArray } from '@warpline/array';
import { Dice } from '@warpline/testkit';
import { describe, expect, test } from 'vitest';
import { BYTES, type Rig, toolsOf } from './rig.ts';

function heapBytes(): number {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  return process.memoryUsage().heapUsed;
}

export function describeLongLoops(rig: Rig): void {
  const { filled, kernelsOf, scoped } = toolsOf(rig);

  describe('long loops', { tags: 'long' }, () => {
    test('100,000 steps with no await stay small, and run as a few kernels', async () => {
      using one = filled(1, 2048);
      let [u, v] = [one.multiply(0), one.multiply(1)];
      let [a, b] = [0, 1];
      const [heap, builds] = [heapBytes(), rig.builds()];
      const [step, f32] = [2 ** -10, Math.fround];
      for (let done = 0; done < 100_000; done++) {
        u = u.add(v.multiply(step));
        v = v.subtract(u.multiply(step));
        a = f32(a + b * step);
        b = f32(b - a * step);
      }
      expect(heapBytes() - heap).toBeLessThan(2e6);
      const before = rig.liveBytes();
      await rig.np.evaluate(u, v);
      expect(rig.liveBytes() - before).toBeLessThanOrEqual(2 * 4 * 2048);
      expect([await u.max().item(), await v.min().item()]).toEqual([a, b]);
      expect(rig.builds() - builds).toBeLessThan(12);
      for (const array of [u, v]) array.dispose();
    });

    type Step = (u: NDArray, step: number) => NDArray;
    const STEPS: Record<string, (np: Arrays) => Step> = {
      'the number of its step': () => (u, step) => u.add(step),
      'numbers that follow no rule': () => (u, step) =>
        u.multiply(Math.cos(step)).add(Math.sin(step)),
      'a 0-D array that follows no rule': (np) => {
        const add = np.jit((u, by) => u.add(by));
        return (u, step) => add(add(u, np.asarray(Math.sin(step))), np.asarray(Math.cos(step)));
      },
      'a list of indices': (np) => (u) => np.take(u, [1, 2, 3, 0]),
      'random numbers': (np) => {
        const random = np.random.generator(1);
        return (u) => u.add(random.uniform([4]));
      },
      'the next row of a table': (np) => {
        const table = np.ones([260_000, 4]);
        return (u, step) => u.add(table.slice(step));
      },
      'a jit function of a 0-D array': (np) => {
        const add = np.jit((u, by) => u.add(by));
        return (u, step) => add(u, np.asarray(step));
      },
    };
    test.each(Object.keys(STEPS))('a loop with no await that takes %s does not grow', (name) => {
      const next = STEPS[name](rig.np);
      let u: NDArray = rig.np.zeros([4]);
      const heapAfter = (from: number, to: number): number => {
        for (let step = from; step < to; step++) u = next(u, step);
        return heapBytes();
      };
      const heap = heapAfter(0, 10_000);
      // V8's own code and feedback vary by some hundred kilobytes, which so many steps outweigh.
      expect((heapAfter(10_000, 260_000) - heap) / 250_000).toBeLessThan(8);
      u.dispose();
    });

    test('numbers that follow no rule come back exactly', async () => {
      const dice = new Dice(5);
      let [u, expected] = [rig.np.zeros([2], { dtype: 'i64' }), 0n];
      const kept: [NDArray, bigint][] = [];
      for (let step = 0; step < 40_000; step++) {
        const term = BigInt(dice.below(2 ** 31)) << BigInt(step % 3 ? 0 : 30);
        u = u.multiply(3).add(step % 3 ? Number(term) : term);
        expected = BigInt.asIntN(64, 3n * expected + term);
        if (step % 13_333 === 0) kept.unshift([u, expected]);
      }
      for (const [array, value] of kept) {
        expect([...(await array.read())]).toEqual([value, value]);
        array.dispose();
      }
    });

    test('a sum over the steps of a loop holds a few of them at once', async () => {
      const { np } = rig;
      const step = np.jit((u) => u.add(1));
      let [u, total] = [filled(0, 4096), filled(0, 4096)];
      for (let done = 0; done < 3000; done++) {
        using last = u;
        using sum = total;
        u = step(last);
        total = sum.add(u);
      }
      const before = rig.liveBytes();
      const evaluation = np.evaluate(total);
      let most = 0;
      while (!total.evaluated) {
        most = Math.max(most, rig.liveBytes() - before);
        await Promise.race([new Promise(setImmediate), evaluation]);
      }
      expect(most).toBeLessThan(200 * 4 * 4096);
      expect(await total.max().item()).toBe((3000 * 3001) / 2);
      for (const array of [u, total]) array.dispose();
    });

    scoped(
      'the steps that a loop keeps are computed once together, and seldom one by one',
      async (np) => {
        const step = np.jit((u) => u.add(1));
        const keep = (): NDArray[] => {
          const steps = [filled(0, 2048)];
          for (let done = 0; done < 2000; done++) steps.push(step(steps[done]));
          return steps.filter((_, at) => at > 0 && at % 50 === 0);
        };
        expect(await kernelsOf(keep())).toBe(2000);
        let kernels = 0;
        for (const [at, u] of keep().entries()) {
          kernels += await kernelsOf(u);
          expect((await u.read())[0]).toBe(50 * (at + 1));
        }
        expect(kernels).toBeLessThan(4 * 2000);
      },
    );

    test('a step that is read last outlives the steps round it', async () => {
      const step = rig.np.jit((u) => u.add(1));
      const steps = [filled(0, 2048)];
      for (let done = 0; done < 400; done++) steps.push(step(steps[done]));
      const isLate = (done: number): number => Number(done % 7 === 0);
      for (const [done, array] of [...steps.entries()].sort(([a], [b]) => isLate(a) - isLate(b))) {
        expect((await array.read())[0]).toBe(done);
        array.dispose();
      }
    });

    scoped('of two loops that take turns, one is computed without the other', async (np) => {
      const step = np.jit((u) => u.add(1));
      let [u, v] = [filled(0, 2048), filled(5, 2048)];
      for (let done = 0; done < 1000; done++) [u, v] = [step(u), step(v)];
      expect([await kernelsOf(u), await kernelsOf(u, v)]).toEqual([1000, 2000]);
    });

    scoped('thousands of arrays are joined in order, whatever they come from', async (np) => {
      const rows = Array.from({ length: 4993 }, (_, at) => [at, at + 0.5]);
      const stacked = np.stack(
        rows.map((row) => np.asarray(row)),
        { axis: 1 },
      );
      expect(await stacked.T.toArray()).toEqual(rows);
      const flat = np.asarray(rows.slice(0, 300).flat());
      const pieces = np.split(
        flat,
        rows.slice(0, 300).map((_, at) => at - (at % 2)),
      );
      expect(await np.concat(pieces).toArray()).toEqual(await flat.toArray());
    });

    scoped('a long chain lets the event loop turn, and holds a few steps’ memory', async (np) => {
      const step = np.jit((u) => u.add(1));
      let u = filled(0);
      await np.evaluate(step(u));
      for (let done = 0; done < 2000; done++) u = step(u);
      const before = rig.liveBytes();
      const evaluation = np.evaluate(u);
      let [turns, most] = [0, 0];
      for (; !u.evaluated; turns++) {
        most = Math.max(most, rig.liveBytes() - before);
        await Promise.race([new Promise(setImmediate), evaluation]);
      }
      await evaluation;
      expect(turns).toBeGreaterThan(1);
      expect(most).toBeLessThan(20 * BYTES);
      expect(await u.max().item()).toBe(2000);
    });

    scoped('a long chain is cut below a broadcast, which so stays out of memory', async () => {
      let x = filled(0, 1024);
      for (let done = 0; done < 40; done++) x = x.add(1);
      let table = x.slice(':', null).subtract(x);
      for (let done = 0; done < 70; done++) table = table.add(1);
      const before = rig.liveBytes();
      for (let round = 0; round < 2; round++) expect(await table.max().item()).toBe(70);
      expect(rig.liveBytes() - before).toBeLessThan(2 ** 20);
    });

    test('a scope forgets the arrays that were disposed in it', () =>
      rig.np.scope(() => {
        const [x, heap] = [filled(0), heapBytes()];
        for (let done = 0; done < 100_000; done++) x.add(1).dispose();
        expect(heapBytes() - heap).toBeLessThan(3e6);
      }));

    scoped('every step of a long loop can still be read', async (np) => {
      const steps = [np.asarray([0, 0.5])];
      for (let done = 0; done < 1000; done++) steps.push(steps[done].add(1));
      for (const at of [1000, 3, 499, 500])
        expect(await steps[at].toArray()).toEqual([at, at + 0.5]);
    });
  });
}
