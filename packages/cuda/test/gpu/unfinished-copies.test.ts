// Work on an array whose host copy still has parts to enqueue.
import { setMaxListeners } from 'node:events';
import { assertSameBytes, randomFloats } from '@warpline/testkit';
import { Dice } from '@warpline/testkit/fuzz';
import { expect, onTestFinished, test } from 'vitest';
import { describeOnAnyDriver, isFake, saxpyOnHost, sleep } from './fixture.ts';

/** More floats than the largest staging slot holds. */
const LARGE = 2 ** 23;
const values = randomFloats(LARGE + 8, 1);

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

  const conflicts = {
    launch: (x, y, stream) => rig.saxpy(2, y, x, stream),
    'launch after an event'(x, y, stream) {
      stream.wait(kept(rig.gpu.createEvent().record()));
      rig.saxpy(2, y, x, stream);
    },
    replay: (x, y, stream) => kept(rig.gpu.capture(() => rig.saxpy(2, y, x))).launch({ stream }),
  };

  // `hold` fails the test if anything blocks until its kernel has given up.
  test.each(Object.keys(conflicts))(
    'behind other work does not block a conflicting %s',
    async (how) => {
      const [x, y, stream] = [await largeArray(), ones(LARGE + 8), kept(rig.gpu.createStream())];
      const release = rig.hold();
      const writing = x.write(values);
      conflicts[how](x, y, stream);
      const reading = x.read();
      conflicts[how](x, y, stream);
      release();
      await writing;
      const added = (to) => saxpyOnHost(2, new Float32Array(to.length).fill(1), to);
      assertSameBytes(await reading, added(values));
      assertSameBytes(await x.read(), added(added(values)));
    },
  );

  test.each([
    ['floats', () => values],
    ['numbers to convert', () => Array.from(values.subarray(0, 2 ** 20))],
  ])('of %s leaves its rest to later turns, and conflicting work follows it', async (_, make) => {
    const [x, y, stream] = [await largeArray(), ones(LARGE + 8), kept(rig.gpu.createStream())];
    const source = make().slice();
    const release = rig.hold();
    const copies = [x.write(new Float32Array(x.length)), x.write(source)];
    rig.saxpy(2, y, x, stream);
    using copy = x.clone();
    rig.saxpy(3, y, x);
    const event = kept(rig.gpu.createEvent().record());
    // This breaks the loan, to show that the end of the array has not been read yet.
    source[source.length - 1] = 9;
    expect(event.query()).toBe(false);
    release();
    await Promise.all([...copies, event.synchronize()]);
    const added = (a, to) => saxpyOnHost(a, new Float32Array(to.length).fill(1), to);
    const written = new Float32Array(x.length);
    written.set(source);
    const first = added(2, written);
    assertSameBytes(await copy.read(), first);
    assertSameBytes(await x.read(), added(3, first));
  });

  test.each(
    Object.entries({
      blocking: () => rig.gpu.synchronizeSync(),
      asking() {
        while (!rig.gpu.stream.query());
      },
    }),
  )('that holds back later work ends for a caller that waits by %s', async (_, wait) => {
    const [x, sum] = [await largeArray(), kept(rig.gpu.managed('f32', 1))];
    sum.host[0] = 0;
    const copies = [x.write(values), x.write(new Float32Array(x.length).fill(4))];
    rig.saxpy(2, kept(x.view(LARGE)), sum);
    wait();
    expect(sum.host[0]).toBe(8);
    await Promise.all(copies);
  });

  test('holds back no work of a stream whose handle other code has', async () => {
    const [x, stream] = [await largeArray(), kept(rig.gpu.createStream())];
    const { handle } = stream;
    const copies = [x.write(values), x.write(new Float32Array(x.length).fill(4))];
    const sum = kept(rig.gpu.managed('f32', 1));
    sum.host[0] = 0;
    rig.saxpy(2, kept(x.view(LARGE)), sum, stream);
    rig.gpu.state.direct.cuStreamSynchronize(handle);
    expect(sum.host[0]).toBe(8);
    await Promise.all(copies);
  });

  test('leaves alone the events that work which it holds back waits for', async () => {
    const [large, a, b, other] = [ones(2 * LARGE), ones(8), ones(8), ones(8)];
    const [producer, consumer] = [0, 1].map(() => kept(rig.gpu.createStream()));
    await rig.gpu.synchronize();
    const release = rig.hold(producer);
    a.fill(5, { stream: producer });
    // Each change of stream records an event, until the oldest go back for reuse.
    const alternate = () => {
      other.fill(0, { stream: producer });
      b.fill(0, { stream: consumer });
    };
    for (let count = 0; count < 40; count++) alternate();
    // The write's first parts must not end meanwhile, since their events would be reused first.
    const releaseWrite = rig.hold();
    const writing = large.write(new Float32Array(large.length));
    large.fill(1);
    b.copyFrom(a, { stream: consumer });
    other.fill(0, { stream: producer });
    await sleep(20);
    releaseWrite();
    await writing;
    const reading = b.read({ stream: consumer });
    await sleep(20);
    release();
    expect([...(await reading)]).toEqual(Array(8).fill(5));
  });

  test('does not wait for the copies of many streams that are held up', async () => {
    const [x, host] = [await largeArray(), kept(rig.gpu.pinned('f32', 2 ** 20))];
    const others = Array.from({ length: 12 }, () => [kept(rig.gpu.createStream()), ones(2 ** 20)]);
    await rig.gpu.synchronize();
    // The fake driver has no queues that streams share, so its side stream is held up by hand.
    const streams = [rig.gpu.stream, ...others.map(([stream]) => stream)];
    const releases = streams.map((stream) => rig.hold(stream));
    if (isFake) rig.gpu.state.sideStream.waitFor(rig.gpu.stream.state);
    const copies = others.map(([stream, array]) => array.write(host, { stream }));
    copies.push(x.write(values));
    using copy = x.clone();
    for (const release of releases) release();
    await Promise.all(copies);
    assertSameBytes(await copy.read(), values);
  });

  test('keeps its rows and offsets when other work comes between its parts', async () => {
    const [x, rows, length] = [await largeArray(), 1000, 8000];
    const { liveBytes } = rig.gpu.pool.statistics();
    const shape = { rows, length, sourceOffset: 3, targetOffset: 5 };
    const copyRows = (source, target, sourcePitch, targetPitch) => {
      for (let row = 0; row < rows; row++) {
        const start = shape.sourceOffset + row * sourcePitch;
        target.set(source.subarray(start, start + length), shape.targetOffset + row * targetPitch);
      }
      return target;
    };
    const written = copyRows(values, new Float32Array(x.length).fill(1), 8100, 8200);
    const target = new Float32Array(x.length);
    const copies = [x.write(values, { ...shape, sourcePitch: 8100, targetPitch: 8200 })];
    const release = rig.hold();
    copies.push(x.readInto(target, { ...shape, sourcePitch: 8300, targetPitch: 8001 }));
    x.fill(0);
    release();
    await Promise.all(copies);
    assertSameBytes(target, copyRows(written, new Float32Array(x.length), 8300, 8001));
    expect(rig.gpu.pool.statistics().liveBytes).toBe(liveBytes);
  });

  const waits = {
    'its stream': () => rig.gpu.stream.synchronize(),
    'its stream, blocking': () => rig.gpu.stream.synchronizeSync(),
    'an event': (event) => event.synchronize(),
    'an event, blocking': (event) => event.synchronizeSync(),
    'an event, by asking'(event) {
      while (!event.query());
    },
    'a stream that follows an event'(event) {
      const stream = kept(rig.gpu.createStream());
      stream.wait(event);
      stream.synchronizeSync();
    },
  };

  test.each(Object.keys(waits))(
    'that work has overtaken is covered by a wait for %s',
    async (wait) => {
      const [x, target] = [await largeArray(), new Float32Array(LARGE + 8)];
      const release = rig.hold();
      const reading = x.readInto(target);
      x.fill(2);
      const event = kept(rig.gpu.createEvent().record());
      release();
      await waits[wait](event);
      expect(target.at(-1)).toBe(1);
      await reading;
    },
  );

  test('that work has overtaken still comes before later copies of its host array', async () => {
    const [x, y, z] = [await largeArray(), ones(8), ones(8)];
    const host = new Float32Array(LARGE + 8);
    x.fill(2);
    const release = rig.hold();
    const copies = [x.readInto(host)];
    x.fill(3);
    copies.push(z.write(host.subarray(-16, -8)), y.readInto(host.subarray(-8)));
    release();
    await Promise.all(copies);
    expect([host.at(-9), host.at(-1), ...(await z.read({ length: 1 }))]).toEqual([2, 1, 2]);
  });

  test('that has failed or was aborted fails its own promise, and not the work', async () => {
    const [x, control] = [await largeArray(), new AbortController()];
    const { liveBytes } = rig.gpu.pool.statistics();
    const [source, target] = [values.slice(), values.slice()];
    const release = rig.hold();
    const copies = [
      x.write(source),
      x.readInto(target),
      x.write(values, { signal: control.signal }),
      x.write([1, 2, 3].concat(Array(300_000).fill(4), 'five')),
    ];
    structuredClone(0, { transfer: [source.buffer, target.buffer] });
    control.abort({ code: 'aborted' });
    x.fill(6);
    release();
    const codes = (await Promise.allSettled(copies)).map(({ reason }) => reason?.code);
    expect(codes).toEqual(['INVALID_STATE', 'INVALID_STATE', 'aborted', 'INVALID_ARGUMENT']);
    assertSameBytes(await x.read(), new Float32Array(x.length).fill(6));
    expect(rig.gpu.pool.statistics().liveBytes).toBe(liveBytes);
  });

  test('keeps its order where the device has no room to spare', async () => {
    const [x, { pool }] = [await largeArray(), rig.gpu];
    pool.limitBytes = pool.statistics().liveBytes;
    onTestFinished(() => {
      pool.limitBytes = Infinity;
    });
    const release = rig.hold();
    const copies = [x.write(values), x.read()];
    x.fill(2);
    await sleep(20);
    release();
    assertSameBytes((await Promise.all(copies))[1], values);
    expect([...(await x.read({ offset: x.length - 1 }))]).toEqual([2]);
  });

  test('keeps it there for copies that share a host array, and for a wait that blocks', async () => {
    const [x, y, { pool }] = [await largeArray(), await largeArray(), rig.gpu];
    const [first, second] = [values.slice(), values.slice()];
    x.fill(1);
    pool.limitBytes = pool.statistics().liveBytes;
    onTestFinished(() => {
      pool.limitBytes = Infinity;
    });
    const copies = [x.readInto(first)];
    x.fill(2);
    copies.push(x.readInto(first));
    x.fill(3);
    copies.push(y.write(first), x.readInto(second));
    x.fill(4);
    rig.gpu.synchronizeSync();
    expect([new Set(first), new Set(second)]).toEqual([new Set([2]), new Set([3])]);
    await Promise.all(copies);
    expect(new Set(await y.read())).toEqual(new Set([2]));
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

  test.each([
    ['pinned', 8, 100, 40],
    ['ordinary', 8, 100, 20],
    ['ordinary', 7 * 2 ** 20, 12, isFake ? 2 : 8],
  ])(
    'of %s spans of %i keeps its order, in random programs',
    async (memory, SPAN, steps, seeds) => {
      const LENGTH = SPAN + 56;
      const streams = [rig.gpu.stream, kept(rig.gpu.createStream()), kept(rig.gpu.createStream())];
      // A direct copy with a signal is not enqueued until the work before it has ended.
      const { signal } = new AbortController();
      setMaxListeners(0, signal);
      const pinned = memory === 'pinned' ? kept(rig.gpu.pinned('f32', steps * SPAN)) : undefined;
      for (let seed = 1; seed <= seeds; seed++) {
        const dice = new Dice(seed);
        const model = new Float32Array(LENGTH);
        using array = rig.gpu.zeros('f32', LENGTH);
        const checks: Promise<unknown>[] = [];
        // Copies of a few bytes have parts left only behind another, such as this.
        if (!pinned)
          checks.push(array.readInto(kept(rig.gpu.pinned('f32', 1)), { length: 1, signal }));
        for (let step = 0; step < steps; step++) {
          const stream = dice.pick(streams);
          const [at, from] = dice.some(2, 2, () => dice.below(LENGTH - SPAN));
          const host = pinned?.subarray(step * SPAN, (step + 1) * SPAN) ?? new Float32Array(SPAN);
          using view = array.view(at, SPAN);
          const kind = dice.pick(['write', 'read', 'fill', 'copy']);
          if (kind === 'write') {
            host.set(values.subarray(step, step + SPAN));
            model.set(host, at);
            checks.push(view.write(host, { stream, signal }));
          } else if (kind === 'read') {
            const expected = model.slice(at, at + SPAN);
            const check = () => assertSameBytes(host, expected);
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
        assertSameBytes(await array.read(), model);
      }
    },
  );
});
