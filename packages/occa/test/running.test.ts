import { setImmediate } from 'node:timers/promises';
import { inspect } from 'node:util';
import { createDevice } from '@warpline/occa';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { churn, churned, LONG } from './churn.ts';
import { ALL_MODES, describeEngines, liboccaNeedsOf, needsOf } from './modes.ts';

const SOURCE = `
struct Pair { int first; float second; };
@kernel void checked(const int n, const float a, const Pair pair, const float4 *x, char *text) {
  for (int i = 0; i < n; ++i; @tile(2, @outer, @inner)) text[i] = a + pair.first + pair.second + x[0].y;
}`;

describeEngines('Running', (bench) => {
  test('arguments are checked against the signature before anything runs', async () => {
    const { device } = bench;
    using kernel = await device.buildKernel({ source: SOURCE, name: 'checked' });
    using floats = device.from(Float32Array.of(1, 2, 3, 4, 5));
    using text = device.zeros('u8', 1);
    using stranger = await createDevice({ mode: bench.mode === 'CUDA' ? 'Serial' : bench.mode });
    const good = [1, 10, { first: 20, second: 30 }, floats, text];
    const refusals: [position: number, value: unknown, message: RegExp][] = [
      [0, 1.5, /Argument 1 \(const int n\) of checked must be an integer .* but got 1.5/],
      [0, 2 ** 31, /an integer from/],
      [0, floats, /an array of 5 f32/],
      [1, '3', /Argument 2 .* must be a number/],
      [2, { first: 1 }, /\.second must be a number/],
      [2, { first: 1, second: 2, third: 3 }, /'third'/],
      [2, new Uint8Array(7), /its 8 bytes/],
      [3, text, /a device array of f32/],
      [3, new Float32Array(4), /a host Float32Array/],
      [3, undefined, /or null, but got undefined/],
      [3, floats.view(1), /aligned to 16 bytes/],
      [3, stranger.zeros('f32', 4), /the kernel's own device/],
    ];
    for (const [position, value, message] of refusals) {
      expect(() => kernel.run(...good.with(position, value as never))).toThrow(message);
    }
    expect(() => kernel.run(1)).toThrow(
      /checked\(const int n, .*char \*text\) must be 5, but got 1/,
    );
    await expect(kernel.runAsync(1)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    expect([...text.readSync()]).toEqual([0]);
    kernel.run(...good);
    expect([...text.readSync()]).toEqual([62]);
    kernel.dispose();
    expect(() => kernel.run(...good)).toThrow(/disposed/);
  });

  test('runAsync leaves the event loop free, and keeps its memory alive', async () => {
    using kernel = await churn(bench.device);
    using memory = bench.device.from(Uint32Array.of(1, 2, 3, 4));
    const dropped = bench.device.zeros('u32', 4);
    const running = Promise.all([
      kernel.runAsync(10 * LONG, 1, memory),
      kernel.runAsync(LONG, 1, dropped),
    ]);
    dropped.dispose();
    expect(await Promise.race([running, setImmediate('a turn')])).toBe('a turn');
    await running;
    expect(memory.readSync()[3]).toBe(churned(4, [10 * LONG, 1]));
  });

  test('blocking calls take their turn after work that was not awaited', async () => {
    using kernel = await churn(bench.device);
    using memory = bench.device.from(Uint32Array.of(1, 2, 3, 4));
    const pending = [kernel.runAsync(LONG, 1, memory), kernel.runAsync(LONG, 2, memory)];
    using snapshot = memory.clone();
    kernel.run(5, 3, memory);
    expect(memory.readSync()[0]).toBe(churned(1, [LONG, 1], [LONG, 2], [5, 3]));
    await Promise.all(pending);
    expect(memory.readSync()[0]).toBe(churned(snapshot.readSync()[0] as number, [5, 3]));
  });

  test('tags order streams and time them', async () => {
    const { device } = bench;
    using kernel = await churn(device);
    using memory = device.from(Uint32Array.of(1, 2, 3, 4));
    using side = device.createStream();
    using start = side.tag();
    device.withStream(side, () => {
      expect(device.stream).toBe(side);
      kernel.run(LONG, 1, memory);
    });
    using end = side.tag();
    expect(device.stream).toBe(device.defaultStream);
    device.stream.waitFor(end);
    kernel.run(1, 7, memory);
    await device.finishAll();
    end.waitSync();
    const seconds = await device.timeBetween(start, end);
    expect(seconds).toBeGreaterThan(0);
    expect(await device.timeBetween(end, start)).toBe(-seconds);
    expect(memory.readSync()[1]).toBe(churned(2, [LONG, 1], [1, 7]));
    expect(() => device.withStream(side, async () => {})).toThrow(/promise/);
    expect(() => device.setStream({} as never)).toThrow(/a Stream of this device/);
  });

  test('a stream that is disposed finishes its work, and the default one takes over', async () => {
    const { device } = bench;
    using kernel = await churn(device);
    using memory = device.from(Uint32Array.of(1, 2, 3, 4));
    const side = device.createStream();
    device.setStream(side);
    kernel.run(LONG, 1, memory);
    side.dispose();
    expect(device.stream).toBe(device.defaultStream);
    kernel.run(1, 2, memory);
    expect((await memory.read())[2]).toBe(churned(3, [LONG, 1], [1, 2]));
    expect(() => device.setStream(side)).toThrow(/disposed/);
  });

  test('console.log shows what each object is', async () => {
    const { mode, backend, engine } = bench;
    using device = await createDevice(bench.options);
    using kernel = await churn(device);
    const memory = device.zeros('u32', 4, { host: true });
    using view = memory.view(1);
    using stream = device.createStream();
    using tag = stream.tag();
    memory.dispose();
    const shown = [device, kernel, memory, view, stream, device.stream, tag];
    expect(shown.map((each) => inspect(each, { breakLength: Infinity }))).toEqual([
      `Device { mode: '${mode}', name: ${inspect(device.name)}, engine: '${engine}', backend: '${backend}', allocatedBytes: 16 }`,
      `Kernel { name: 'churn', parameters: 'const int rounds, const unsigned int add, unsigned int *x', mode: '${mode}' }`,
      `DeviceMemory (disposed) { dtype: 'u32', length: 4, host: true, mode: '${mode}' }`,
      `DeviceMemory { dtype: 'u32', length: 3, byteOffset: 4, host: true, mode: '${mode}' }`,
      `Stream { mode: '${mode}', default: false, current: false }`,
      `Stream { mode: '${mode}', default: true, current: true }`,
      `StreamTag { mode: '${mode}' }`,
    ]);
  });

  test("the target's compiler is quoted at the user's file and line", async () => {
    const source =
      '// One\n\n@kernel void k(int *x) {\n  for (int i = 0; i < 4; ++i; @tile(2, @outer, @inner)) {\n    x[i] = 1 +\n      missing;\n  }\n}';
    const building = bench.device.buildKernel({ source, file: '/a folder/é.okl' });
    await expect(building).rejects.toMatchObject({
      code: 'COMPILE_FAILED',
      file: '/a folder/é.okl',
      line: 6,
      sourceLine: '      missing;',
      message: expect.stringContaining('missing'),
    });
  });
});

for (const [engine, mode, requirements] of [
  ...ALL_MODES.map((each) => ['builtin', each, needsOf[each]] as const),
  ...(['Serial', 'OpenMP', 'OpenCL'] as const).map(
    (each) => ['libocca', each, liboccaNeedsOf[each]] as const,
  ),
]) {
  describeWith(`useBackend in ${mode} mode (${engine})`, [needs.napi, ...requirements], () => {
    test('works under live memory, kernels, streams and tags', async () => {
      using device = await createDevice({ engine, mode, backend: 'napi' });
      using kernel = await churn(device);
      using memory = device.from(Uint32Array.of(1, 2, 3, 4));
      using stream = device.createStream();
      device.setStream(stream);
      using start = device.tagStream();
      for (const backend of ['ffi', 'napi', 'ffi'] as const) {
        const running = kernel.runAsync(1000, 1, memory);
        await device.useBackend(backend);
        expect(device.backend.name).toBe(backend);
        kernel.run(1, 2, memory);
        await running;
      }
      await start.wait();
      const round: [number, number][] = [
        [1000, 1],
        [1, 2],
      ];
      expect(memory.readSync()[0]).toBe(churned(1, ...round, ...round, ...round));
    });
  });
}
