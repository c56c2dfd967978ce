import type { DeviceMemory } from '@warpline/occa';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { churn, churned, LONG } from './churn.ts';
import { describeEngines } from './modes.ts';

const seed = Number(process.env.WARPLINE_TEST_SEED ?? 1);

const filled = (length: number, value: number): number[] => new Array(length).fill(value);

const step = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.tuple(fc.constantFrom('u8', 'i32', 'f64'), fc.integer({ min: 1, max: 300 })),
  },
  { weight: 3, arbitrary: fc.tuple(fc.constantFrom('dispose', 'view'), fc.nat(20)) },
  fc.tuple(
    fc.constant('resize' as const),
    fc.nat(3).map((count) => 500 * count),
  ),
  fc.tuple(fc.constant('align' as const), fc.constantFrom(1, 20, 128, 1024)),
);

describeEngines('A memory pool', (bench) => {
  test('counts what it holds', () => {
    const before = bench.device.allocatedBytes;
    using pool = bench.device.createMemoryPool();
    pool.setAlignment(128);
    const sizes = () => [pool.byteLength, pool.reservedBytes, pool.reservationCount];
    expect(sizes()).toEqual([0, 0, 0]);
    const first = pool.reserve('f32', 10);
    using second = pool.reserve('f64', 17);
    expect(sizes()).toEqual([384, 384, 2]);
    pool.resize(1000);
    expect([...sizes(), bench.device.allocatedBytes - before]).toEqual([1024, 384, 2, 1024]);
    const part = first.view(1);
    first.dispose();
    expect(sizes()).toEqual([1024, 384, 2]);
    part.dispose();
    expect(sizes()).toEqual([1024, 256, 1]);
    pool.shrinkToFit();
    expect(sizes()).toEqual([256, 256, 1]);
    pool.setAlignment(100);
    expect([...sizes(), pool.alignment]).toEqual([300, 200, 1, 100]);

    expect(() => pool.resize(199)).toThrow(/at least the 200 reserved/);
    expect(() => pool.setAlignment(0)).toThrow(/alignment/);
    expect(() => pool.reserve('f32', -1)).toThrow(/length/);
    expect(() => second.detach()).toThrow(/pool's/);
    pool.dispose();
    expect(() => pool.reserve('f32', 1)).toThrow(/disposed/);
    second.fill(3);
    expect([...second.readSync()]).toEqual(filled(17, 3));
    second.dispose();
    expect(bench.device.allocatedBytes).toBe(before);
  });

  test("keeps a block that libocca's own pool overwrites", () => {
    using pool = bench.device.createMemoryPool();
    pool.setAlignment(128);
    pool.resize(512);
    const blocks = [1, 2, 3, 4].map(() => pool.reserve('u8', 128));
    for (const [index, block] of blocks.entries()) block.fill(index + 1);
    blocks[0]?.dispose();
    blocks[2]?.dispose();
    using large = pool.reserve('u8', 256);
    large.fill(9);
    expect([...(blocks[1]?.readSync() ?? []), ...(blocks[3]?.readSync() ?? [])]).toEqual([
      ...filled(128, 2),
      ...filled(128, 4),
    ]);
    for (const block of blocks) block.dispose();
  });

  test('reuses its memory, and does not grow by the sum of passing reservations', () => {
    using pool = bench.device.createMemoryPool();
    for (let size = 1; size <= 50; size++) pool.reserve('u8', size * 4096).dispose();
    expect(pool.byteLength).toBe(50 * 4096);
    const pieces = Array.from({ length: 50 }, () => pool.reserve('u8', 4096));
    expect(new Set(pieces.map(({ handle }) => handle)).size).toBe(1);
    for (const piece of pieces.toReversed()) piece.dispose();
    pool.reserve('u8', 50 * 4096).dispose();
    expect(pool.byteLength).toBe(50 * 4096);
  });

  test('keeps every live element through random use', () => {
    const holds = fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
      using pool = bench.device.createMemoryPool();
      const live: { memory: DeviceMemory<'u8' | 'i32' | 'f64'>; values: number[] }[] = [];
      for (const [turn, [action, amount]] of steps.entries()) {
        if (action === 'resize') pool.resize(pool.reservedBytes + amount);
        else if (action === 'align') pool.setAlignment(amount);
        else if (action === 'dispose' || action === 'view') {
          const [old] = live.splice(amount % live.length, 1);
          if (old && action === 'view' && old.values.length > 1)
            live.push({ memory: old.memory.view(1), values: old.values.slice(1) });
          old?.memory.dispose();
        } else {
          const values = Array.from({ length: amount }, (_, index) => (7 * turn + index) % 251);
          const memory = pool.reserve(action, amount);
          const start = bench.mode === 'OpenCL' ? BigInt(memory.byteOffset) : memory.address;
          expect(start % BigInt(pool.alignment & -pool.alignment)).toBe(0n);
          memory.writeSync(values);
          live.push({ memory, values });
        }
        expect(pool.reservationCount).toBe(live.length);
        expect(pool.reservedBytes).toBeLessThanOrEqual(pool.byteLength);
      }
      for (const { memory, values } of live) {
        expect([...memory.readSync()]).toEqual(values);
        memory.dispose();
      }
      expect(pool.reservedBytes).toBe(0);
    });
    fc.assert(holds, { seed, numRuns: 20 });
  });

  test('moves and reuses memory after the work on it, in any stream', async () => {
    const { device } = bench;
    using kernel = await churn(device);
    using pool = device.createMemoryPool();
    using stream = device.createStream();
    pool.resize(4096);
    const passing = pool.reserve('u32', 4);
    using kept = pool.reserve('u32', 4);
    kept.fill(1);
    const runs = device.withStream(stream, () => [
      kernel.runAsync(LONG, 1, passing),
      kernel.runAsync(LONG, 2, kept),
    ]);
    passing.dispose();
    using reused = pool.reserve('u32', 4);
    reused.fill(5);
    pool.shrinkToFit();
    kernel.run(1, 3, kept);
    expect([...(await kept.read())]).toEqual(filled(4, churned(1, [LONG, 2], [1, 3])));
    expect([...(await reused.read())]).toEqual(filled(4, 5));
    await Promise.all(runs);
  });

  test('moves and reuses memory after a long copy that another stream has yet to finish', async () => {
    const { device } = bench;
    using pool = device.createMemoryPool();
    using stream = device.createStream();
    const ones = new Uint32Array(3 * 2 ** 20).fill(1);
    const passing = pool.reserve('u32', ones.length);
    const overwritten = device.withStream(stream, () => [passing.write(ones)]);
    passing.dispose();
    using reused = pool.reserve('u32', ones.length);
    reused.fill(5);
    await Promise.all(overwritten);
    expect((await reused.read()).every((value) => value === 5)).toBe(true);
    const moved = device.withStream(stream, () => [reused.write(ones)]);
    pool.resize(pool.byteLength + 4096);
    await Promise.all(moved);
    expect((await reused.read()).every((value) => value === 1)).toBe(true);
  });

  test('of pinned memory never leaves a host array behind', async () => {
    using kernel = await churn(bench.device);
    using pool = bench.device.createMemoryPool('{host: true}');
    const passing = pool.reserve('u32', 4);
    const running = kernel.runAsync(LONG, 1, passing);
    passing.dispose();
    const memory = pool.reserve('u32', 4);
    memory.fill(7);
    pool.resize(4096);
    expect([...memory.host]).toEqual(filled(4, 7));
    expect(() => pool.shrinkToFit()).toThrow(/`host` array/);
    memory.dispose();
    pool.shrinkToFit();
    expect(pool.byteLength).toBe(0);
    await running;
  });
});
