// Functions that are traced once.
import { describe, expect, test, vi } from 'vitest';
import { type Rig, toolsOf } from './rig.ts';

export function describeJit(rig: Rig): void {
  const { scoped } = toolsOf(rig);

  describe('jit', () => {
    scoped('traces once for each shape and plain value', async (np) => {
      let traces = 0;
      const offset = np.arange(3).multiply(10);
      const step = np.jit(({ u }, factor) => {
        traces++;
        return { u: u.multiply(factor).add(offset), same: u, label: 'step' };
      });
      let state = { u: np.asarray([1, 2, 3]) };
      for (let done = 0; done < 3; done++) state = step({ u: state.u }, 2);
      expect([await state.u.toArray(), await state.same.toArray()]).toEqual([
        [8, 86, 164],
        [4, 38, 72],
      ]);
      expect([traces, state.label]).toEqual([1, 'step']);
      expect(await step({ u: np.ones([1]) }, 3).u.toArray()).toEqual([3, 13, 23]);
      expect(traces).toBe(2);
    });

    test('gives what the plain function gives, call after call', { tags: 'long' }, () =>
      rig.np.scope(async () => {
        const { np } = rig;
        const relax = (u) => {
          for (let sweep = 0; sweep < 6; sweep++)
            u = u.subtract(np.max(u)).add(np.roll(u, 1)).multiply(0.5);
          return u;
        };
        const step = np.jit(np.jit(relax));
        for (const length of [5000, 2 ** 19]) {
          let u = np.sin(np.arange(length, { dtype: 'f32' }));
          let v = u.multiply(1);
          await np.evaluate(u, v);
          const results = [];
          for (let done = 0; done < 12; done++) {
            const next = await np.scope(() => [step(u), relax(v)]);
            results.push(np.all(np.equal(...next)));
            await np.evaluate(results);
            for (const array of [u, v]) array.dispose();
            [u, v] = next;
          }
          expect(await np.stack(results).toArray()).toEqual(Array(12).fill(true));
        }
      }),
    );

    scoped('keeps the traces that were called last', async (np) => {
      const work = vi.fn((u, by) => u.add(by));
      const [step, x] = [np.jit(work), np.asarray([1])];
      for (let by = 1; by <= 100; by++) for (const each of [0, by]) step(x, each);
      expect(work).toHaveBeenCalledTimes(101);
    });

    scoped('a call with many arrays costs no more for each', async (np) => {
      const step = np.jit((list) => list.map((u) => u.add(1)));
      const list = Array.from({ length: 30_000 }, () => np.asarray([1]));
      const start = process.cpuUsage();
      expect(step(step(list))).toHaveLength(list.length);
      // Each result would otherwise hold each argument, two billion times in all.
      expect(process.cpuUsage(start).user).toBeLessThan(8e6);
    });

    scoped('checks indices on every call', async (np) => {
      const pick = np.jit((x, at) => np.take(x, at));
      const [x, at] = [np.asarray([5, 6]), (index) => np.asarray([index], { dtype: 'i32' })];
      expect(await pick(x, at(1)).item()).toBe(6);
      await expect(pick(x, at(2)).item()).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
      expect(await pick(x, at(0)).item()).toBe(5);
    });

    scoped('refuses what a replay could not repeat', async (np) => {
      const x = np.asarray([1, 2]);
      const generator = np.random.generator(1);
      expect(() => np.jit((u) => u.slice(u.greater(1)))(x)).toThrow(/inside a jit function/);
      expect(() => np.jit((u) => u.add(generator.normal([2])))(x)).toThrow(/inside a jit function/);
      expect(() => np.jit(async (u) => u)(x)).toThrow(/must not return a promise/);
      expect(() => np.jit((u) => u)(new Date())).toThrow(/Each argument of a jit function/);
      expect(() => np.jit((u) => new Set([u]))(x)).toThrow(/The result of a jit function/);
      expect(await x.add(1).toArray()).toEqual([2, 3]);
    });
  });
}
