// Work on an array whose host copy still has parts to enqueue.
import { setMaxListeners } from 'node:events';
import { Dice } from '@warpline/testkit/fuzz';
import { expect, onTestFinished, test } from 'vitest';
import { describeOnAnyDriver } from './fixture.ts';

/** More floats than the largest staging slot holds. */
const LARGE = 2 ** 23;

describeOnAnyDriver('an unfinished host copy', (rig) => {
  const kept = <T extends Disposable>(resource: T): T => {
    onTestFinished(() => resource[Symbol.dispose]());
    return resource;
  };
  const ones = (length: number) => kept(rig.gpu.from(new Float32Array(length).fill(1)));

  /** Staging memory is allocated, and the kernel loaded, before any stream is held. */
  async function largeArray() {
    const array = ones(LARGE + 8);
    rig.saxpy(0, ones(8), ones(8));
    await array.read();
    return array;
  }

  test.each(['launch', 'replay'])('does not block a %s that reads what it reads', async (how) => {
    const [x, y] = [await largeArray(), ones(8)];
    const head = kept(x.view(0, 8));
    const launch = () => rig.saxpy(2, head, y);
    const graph = kept(rig.gpu.capture(launch));
    graph.launch();
    await rig.gpu.synchronize();
    const release = rig.hold();
    const reading = x.read();
    if (how === 'launch') launch();
    else graph.launch();
    release();
    expect([...(await y.read())]).toEqual(Array(8).fill(5));
    expect((await reading).every((value) => value === 1)).toBe(true);
  });

  test('does not block work on another part of its array', async () => {
    const [whole, x] = [await largeArray(), ones(8)];
    const release = rig.hold();
    const writing = whole.write(new Float32Array(LARGE).fill(7));
    rig.saxpy(2, x, kept(whole.view(LARGE)));
    release();
    await writing;
    expect([...(await whole.read({ offset: LARGE - 1, length: 2 }))]).toEqual([7, 3]);
  });

  test.each(['reads what they read', 'writes past them'])(
    'work that %s does not search a long queue of them',
    async (how) => {
      const COPIES = 500;
      const [whole, other] = [ones(COPIES + 2), ones(1)];
      const host = kept(rig.gpu.pinned('f32', COPIES));
      const isReader = how.startsWith('reads');
      const views = [0, 1].map((at) => kept(whole.view(isReader ? at : COPIES + at, 1)));
      const launch = (view) => (isReader ? rig.saxpy(0, view, other) : rig.saxpy(0, other, view));
      // Each step of a search compares a copy's range with the start of the view's.
      let comparisons = 0;
      for (const { place } of views) {
        const { start } = place;
        const get = () => {
          comparisons++;
          return start;
        };
        Object.defineProperty(place, 'start', { get });
      }
      const countComparisons = () => {
        comparisons = 0;
        for (const view of views) launch(view);
        return comparisons;
      };
      // A direct copy with a signal is not enqueued until the event loop has turned.
      const { signal } = new AbortController();
      setMaxListeners(0, signal);
      const read = (at: number) =>
        whole.readInto(host, { sourceOffset: at, targetOffset: at, length: 1, signal });

      const reads = [read(0)];
      const behindOne = countComparisons();
      for (let at = 1; at < COPIES; at++) reads.push(read(at));
      const behindAll = countComparisons();
      await Promise.all(reads);
      expect(behindOne).toBeGreaterThan(0);
      expect(behindAll).toBeLessThan(COPIES / 10);
      expect(host.every((value) => value === 1)).toBe(true);
    },
  );

  test('keeps its order with all that conflicts, in random programs', async () => {
    const [LENGTH, SPAN] = [64, 8];
    const streams = [rig.gpu.stream, kept(rig.gpu.createStream()), kept(rig.gpu.createStream())];
    // A direct copy with a signal is not enqueued until the work before it has ended.
    const { signal } = new AbortController();
    const pinned = kept(rig.gpu.pinned('f32', 100 * SPAN));
    for (let seed = 1; seed <= 40; seed++) {
      const dice = new Dice(seed);
      const model = new Float32Array(LENGTH);
      using array = rig.gpu.zeros('f32', LENGTH);
      const checks: Promise<unknown>[] = [];
      for (let step = 0; step < 100; step++) {
        const stream = dice.pick(streams);
        const [at, from] = dice.some(2, 2, () => dice.below(LENGTH - SPAN));
        const host = pinned.subarray(step * SPAN, (step + 1) * SPAN);
        using view = array.view(at, SPAN);
        const kind = dice.pick(['write', 'read', 'fill', 'copy']);
        if (kind === 'write') {
          model.set(host.fill(-step), at);
          checks.push(view.write(host, { stream, signal }));
        } else if (kind === 'read') {
          const expected = model.slice(at, at + SPAN);
          const check = () => expect([...host], `seed ${seed}`).toEqual([...expected]);
          checks.push(view.readInto(host, { stream, signal }).then(check));
        } else if (kind === 'fill') {
          model.fill(step, at, at + SPAN);
          view.fill(step, { stream });
        } else {
          model.copyWithin(at, from, from + SPAN);
          view.copyFrom(array, { sourceOffset: from, length: SPAN, stream });
        }
      }
      await Promise.all(checks);
      expect(await array.read(), `seed ${seed}`).toEqual(model);
    }
  });
});
