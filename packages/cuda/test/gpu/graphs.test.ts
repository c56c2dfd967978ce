import { reclaimDropped } from '@warpline/core/internal';
import { assertSameBytes, randomFloats } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { describeOnAnyDriver, saxpyOnHost, sleep } from './fixture.ts';

const [xs, ys] = [randomFloats(10_000, 1), randomFloats(10_000, 2)];

describeOnAnyDriver('graphs', (rig) => {
  test('capture runs nothing, and each replay runs everything', async () => {
    using x = rig.gpu.from(xs);
    using y = rig.gpu.from(ys);
    using stream = rig.gpu.createStream();
    using graph = rig.gpu.capture(() => {
      rig.saxpy(2, x, y);
      rig.saxpy(3, x, y);
    });
    expect(graph.nodeCount).toBe(2);
    assertSameBytes(await y.read(), ys);
    graph.launch();
    await rig.gpu.synchronize();
    graph.launch({ stream });
    assertSameBytes(
      await y.read(),
      [2, 3, 2, 3].reduce((sum, a) => saxpyOnHost(a, xs, sum), ys),
    );
    expect(() => x.detach()).toThrow(/captured/);
  });

  test('a graph keeps its temporaries, and gives them up when disposed', async () => {
    const { gpu } = rig;
    using y = gpu.from(ys);
    const bystander = gpu.zeros('u8', 8);
    const graph = gpu.capture(() => {
      using sum = gpu.zeros('f32', xs.length);
      rig.saxpy(1, gpu.from(xs), sum);
      bystander.dispose();
      reclaimDropped();
      rig.saxpy(2, sum.clone(), y);
    });
    await sleep(0);
    reclaimDropped();
    for (let count = 0; count < 10; count++) gpu.from(ys).dispose();
    graph.launch();
    graph.launch();
    const held = gpu.pool.statistics().liveBytes;
    graph.dispose();
    expect(gpu.pool.statistics().liveBytes).toBe(held - 3 * xs.byteLength);
    assertSameBytes(await y.read(), saxpyOnHost(2, xs, saxpyOnHost(2, xs, ys)));
  });

  test('other streams join through events', async () => {
    const { gpu } = rig;
    using side = gpu.createStream();
    using event = gpu.createEvent();
    using x = gpu.from(xs);
    using y = gpu.from(ys);
    const fork = () => {
      side.wait(event.record());
      rig.saxpy(2, x, y, side);
    };
    expect(() => gpu.capture(() => rig.saxpy(2, x, y, side))).toThrow(
      /not part of the running capture/,
    );
    expect(() => gpu.capture(fork)).toThrow(/not joined back/);
    using graph = gpu.capture(() => {
      fork();
      gpu.stream.wait(event.record(side));
      rig.saxpy(3, x, y);
    });
    graph.launch();
    assertSameBytes(await y.read(), saxpyOnHost(3, xs, saxpyOnHost(2, xs, ys)));
    expect(() => event.query()).toThrow(/inside a capture/);
    await side.synchronize();
  });

  test('a throw inside capture leaves the stream usable', async () => {
    const { gpu } = rig;
    using x = gpu.from(xs);
    using y = gpu.from(ys);
    const mistakes = [
      () => y.readSync(),
      () => gpu.synchronizeSync(),
      () => gpu.capture(() => {}),
      () => gpu.stream.query(),
    ];
    for (const mistake of mistakes) {
      expect(() => gpu.capture(() => [rig.saxpy(5, x, y), mistake()])).toThrow(
        /inside capture\(\)/,
      );
    }
    expect(() => gpu.capture(async () => {})).toThrow(/must not return a promise/);
    rig.saxpy(2, x, y);
    assertSameBytes(await y.read(), saxpyOnHost(2, xs, ys));
    x.detach().free();
  });
});
