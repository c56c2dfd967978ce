import { defineStruct } from '@warpline/cuda';
import { expect, onTestFinished, test, vi } from 'vitest';
import { describeOnAnyDriver, isFake, sleep } from './fixture.ts';
import { checkRandomPrograms } from './order-model.ts';

describeOnAnyDriver('program order', (rig) => {
  const kept = <T extends Disposable>(resource: T): T => {
    onTestFinished(() => resource[Symbol.dispose]());
    return resource;
  };
  const ones = (length = 8) => kept(rig.gpu.from(new Float32Array(length).fill(1)));
  const streams = (count: number, options = {}) =>
    Array.from({ length: count }, () => kept(rig.gpu.createStream(options)));
  /** Asks twice, since the fake driver works only when it is asked. */
  const isHeldUp = async (stream): Promise<boolean> => {
    stream.query();
    await sleep(20);
    return !stream.query();
  };

  test('holds in random programs', { timeout: 3_600_000, tags: 'long' }, () =>
    checkRandomPrograms(rig.gpu),
  );

  test.each([
    ['a read after a write', (x, y) => [y, x], (x, y) => [x, y]],
    ['a write after a read', (x, y) => [x, y], (x, y) => [y, x]],
    ['a write after a write', (x, y) => [y, x], (x, y) => [y, x]],
  ])('has %s wait', async (_, first, second) => {
    const [[a, b], x] = [streams(2), ones()];
    const [y, z] = [ones(), ones()];
    const release = rig.hold(a);
    rig.saxpy(1, ...first(x, y), a);
    rig.saxpy(1, ...second(x, z), b);
    expect(await isHeldUp(b)).toBe(true);
    release();
  });

  test.each([
    ['all', 8, 0],
    ['part', 4, 1],
  ])('follows a new array of which %s is written at once', async (_, length, events) => {
    const [[a, b], y, z] = [streams(2), ones(4), ones(4)];
    // A first fill loads code, which would wait for the held stream.
    y.fill(1);
    const release = rig.hold(a);
    // The first pieces of work after a new stream have events between them in any case.
    for (let done = 0; done < 10; done++) rig.saxpy(0, y, y, a);
    using record = vi.spyOn(Object.getPrototypeOf(a.state), 'recordEvent');
    const x = kept(rig.gpu.zeros('f32', 8, { stream: a }));
    kept(x.view(0, length)).fill(3, { stream: a });
    expect(record).toHaveBeenCalledTimes(events);
    rig.saxpy(1, kept(x.view(4)), z, b);
    expect(await isHeldUp(b)).toBe(true);
    release();
    expect([...(await z.read())]).toEqual(Array(4).fill(length === 8 ? 4 : 1));
  });

  test('lets readers run side by side', async () => {
    const [[a, b], x, y, z] = [streams(2), ones(), ones(), ones()];
    x.fill(2, { stream: a });
    rig.hold(a);
    rig.saxpy(1, x, y, a);
    rig.saxpy(1, x, z, b);
    expect([...(await z.read({ stream: b }))]).toEqual(Array(8).fill(3));
    expect([...(await x.read({ stream: b }))]).toEqual(Array(8).fill(2));
  });

  test('lets writers of disjoint views run side by side, however many', async () => {
    const [[a, b], whole, x] = [streams(2), ones(8 * 200), ones()];
    rig.hold(a);
    for (let part = 0; part < 200; part++) {
      using view = whole.view(8 * part, 8);
      rig.saxpy(1, x, view, part % 2 ? b : a);
    }
    await whole.write(Float32Array.of(5), { targetOffset: 8 * 199, stream: b });
    expect([a.query(), b.query()]).toEqual([false, true]);
  });

  test("waits for no more than the program's own events do", async () => {
    const [[a, b, c], x, y] = [streams(3), ones(), ones()];
    const event = kept(rig.gpu.createEvent());
    for (let step = 0; step < 50; step++) rig.saxpy(1, y, x, a);
    b.wait(event.record(a));
    rig.hold(a);
    c.wait(event.record(b));
    rig.saxpy(1, x, y, c);
    expect((await y.read({ stream: c }))[0]).toBe(52);
  });

  test('is left to the program on a stream that is not ordered, but for host copies', async () => {
    const [[a, c], [b], x, y] = [streams(2), streams(1, { ordered: false }), ones(), ones()];
    expect([a.ordered, b.ordered]).toEqual([true, false]);
    expect(() => rig.gpu.createStream({ ordered: 0 })).toThrow('ordered must be');
    const release = rig.hold(a);
    rig.saxpy(1, y, x, a);
    x.fill(7, { stream: b });
    await b.synchronize();
    const reading = x.read({ stream: b });
    expect([await isHeldUp(b), c.query()]).toEqual([true, true]);
    release();
    expect((await reading)[0]).toBe(8);
  });

  test('gives an array that is made in a capture its contents before any replay', async () => {
    const { gpu } = rig;
    for (let old = 0; old < 4; old++) gpu.from(new Float32Array(8).fill(9)).dispose();
    let made = [];
    kept(gpu.capture(() => (made = [kept(gpu.zeros('f32', 8)), ones()])));
    const contents = await Promise.all(made.map(async (array) => [...(await array.read())]));
    expect(contents).toEqual([Array(8).fill(0), Array(8).fill(1)]);
  });

  test.for([
    ['a variable', '__device__ int n;', 'n++', true],
    ['a static local', '', 'static int n = 3; n++', true],
    ['a constant', '__constant__ int n = 3;', 'if (n == 4) __trap()', false],
    [
      'a constexpr and strings',
      'constexpr int four = 4;',
      'if (threadIdx.x == four) printf("four")',
      false,
    ],
  ])('takes turns at a module with %s only if a launch may write it', async (row) => {
    const [, declaration, statement, waits] = row;
    const source = `${declaration} extern "C" __global__ void k() { ${statement}; }`;
    const kernel = kept(await rig.gpu.compile(source)).kernel('k');
    const [[a, b], [free]] = [streams(2), streams(1, { ordered: false })];
    kernel.launch({ threads: 1 });
    await rig.gpu.synchronize();
    const release = rig.hold(a);
    for (const stream of [a, b, free]) kernel.launch({ threads: 1, stream });
    expect([await isHeldUp(b), await isHeldUp(free)]).toEqual([waits, false]);
    release();
  });

  test('takes turns at a variable of a cubin that was loaded from bytes', async () => {
    const source = '__device__ int n; extern "C" __global__ void k() { n++; }';
    const { bytes } = kept(await rig.gpu.compile(source)).code;
    const kernel = kept(await rig.gpu.load(bytes)).kernel('k', { signature: {} });
    const [a, b] = streams(2);
    kernel.launch({ threads: 1 });
    await rig.gpu.synchronize();
    const release = rig.hold(a);
    for (const stream of [a, b]) kernel.launch({ threads: 1, stream });
    expect(await isHeldUp(b)).toBe(true);
    release();
  });

  test.skipIf(isFake)("covers a module's variables, and the pointers in a struct", async () => {
    const module = kept(
      await rig.gpu.compile(`__device__ float factor;
        struct Pair { const float* x; float* y; };
        extern "C" __global__ void scale(Pair p) { *p.y = factor * *p.x; }`),
    );
    const [scale, factor] = [module.kernel('scale'), kept(module.global('factor', 'f32'))];
    const Pair = defineStruct({ x: 'const f32*', y: 'f32*' });
    const [[a, b, c], x, y, z] = [streams(3), ones(), ones(), ones()];
    scale.launch({ threads: 1 }, Pair.pack({ x, y }));
    await rig.gpu.synchronize();
    const release = rig.hold(a);
    factor.fill(3, { stream: a });
    scale.launch({ threads: 1, stream: b }, Pair.pack({ x, y }));
    z.copyFrom(x, { stream: c });
    expect([await isHeldUp(b), await isHeldUp(c)]).toEqual([true, false]);
    z.copyFrom(y, { stream: c });
    release();
    expect((await z.read())[0]).toBe(3);
  });
});
