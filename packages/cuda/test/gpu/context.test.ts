import { execFileSync } from 'node:child_process';
import { createContext, listDevices } from '@warpline/cuda';
import { assertSameBytes, randomFloats } from '@warpline/testkit';
import { needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { SAXPY } from '../support.ts';
import { describeOnGpu, saxpyOnHost } from './fixture.ts';

describeOnGpu(
  'contexts',
  (rig) => {
    const { backend } = rig;
    const other = backend === 'napi' ? 'ffi' : 'napi';
    const [xs, ys] = [randomFloats(1000, 1), randomFloats(1000, 2)];

    test('a device is described as nvidia-smi describes it', async () => {
      const [device] = await listDevices({ backend });
      const query = [
        '--query-gpu=name,compute_cap',
        '--format=csv,noheader',
        `--id=${device.uuid}`,
      ];
      const { major, minor } = device.computeCapability;
      expect(execFileSync('nvidia-smi', query, { encoding: 'utf8' }).trim()).toBe(
        `${device.name}, ${major}.${minor}`,
      );
      expect([device.arch, device.attribute('warpSize')]).toEqual([`sm_${major}${minor}`, 32]);
      const { freeBytes, totalBytes } = rig.gpu.memoryInfo();
      expect(totalBytes).toBe(device.totalBytes);
      expect(freeBytes).toBeGreaterThan(0);
      expect(freeBytes).toBeLessThan(totalBytes);
      await expect(createContext({ device: 99, backend })).rejects.toMatchObject({
        code: 'NO_DEVICE',
      });
    });

    test('useBackend swaps under live arrays, kernels, streams, graphs and waits', async () => {
      await using gpu = await createContext({ backend });
      const saxpy = (await gpu.compile(SAXPY)).kernel('saxpy');
      using stream = gpu.createStream();
      using x = gpu.from(xs);
      using y = gpu.from(ys);
      using pinned = gpu.pinned('f32', 1000);
      const step = () => saxpy.launch({ threads: 1000, stream }, 1000, 2, x, y);
      using graph = gpu.capture(step, { stream });
      step();
      const before = y.read();
      await gpu.useBackend(other);
      expect(gpu.backend.name).toBe(other);
      await before;
      step();
      graph.launch({ stream });
      await y.readInto(pinned);
      assertSameBytes(await before, saxpyOnHost(2, xs, ys));
      assertSameBytes(
        pinned,
        [1, 2, 3].reduce((sum) => saxpyOnHost(2, xs, sum), ys),
      );
    });

    test('two backends work side by side, on the same arrays', async () => {
      await using second = await createContext({ backend: other });
      using x = second.from(xs);
      using y = rig.gpu.from(ys);
      rig.saxpy(3, x, y);
      x.copyFrom(y);
      y.fill(0);
      assertSameBytes(await x.read(), saxpyOnHost(3, xs, ys));
      y.copyFrom(x, { length: 3, rows: 2, sourcePitch: 7, targetPitch: 5, sourceOffset: 1 });
      const sums = saxpyOnHost(3, xs, ys);
      expect([...(await y.read({ length: 9 }))]).toEqual([
        ...sums.subarray(1, 4),
        0,
        0,
        ...sums.subarray(8, 11),
        0,
      ]);
    });

    test("an array's use from two contexts is ordered", async () => {
      await using second = await createContext({ backend });
      using x = rig.gpu.from(xs);
      using y = second.from(ys);
      using copy = second.zeros('f32', ys.length);
      const release = rig.hold();
      rig.saxpy(2, x, y);
      copy.copyFrom(y);
      setTimeout(release, 20);
      assertSameBytes(await copy.read(), saxpyOnHost(2, xs, ys));
    });

    test('what a context made outlives it', async () => {
      const gpu = await createContext({ backend });
      const saxpy = (await gpu.compile(SAXPY)).kernel('saxpy');
      using x = gpu.from(xs);
      using y = gpu.from(ys);
      gpu.dispose();
      expect(() => gpu.alloc('f32', 1)).toThrow('This Context has been disposed');
      saxpy.launch({ threads: 1000 }, 1000, 2, x, y);
      assertSameBytes(await y.read(), saxpyOnHost(2, xs, ys));
      saxpy.module.dispose();
    });

    test('a launch works after other code has changed the current context', async () => {
      const { rawDriver } = await import('@warpline/cuda/raw');
      using x = rig.gpu.from(xs);
      using y = rig.gpu.from(ys);
      rawDriver(rig.gpu.backend).cuCtxSetCurrent(null);
      rig.saxpy(2, x, y);
      const pending = y.read();
      rawDriver(rig.gpu.backend).cuCtxSetCurrent(null);
      assertSameBytes(await pending, saxpyOnHost(2, xs, ys));
    });
  },
  [needs.napi],
);

describeOnGpu(
  'two devices',
  (rig) => {
    test('arrays are copied between them, and refused in the wrong one’s launch', async () => {
      await using second = await createContext({ device: 1, backend: rig.backend });
      if (second.device.canAccessPeer(rig.gpu.device)) second.enablePeerAccess(rig.gpu);
      const values = randomFloats(100_000);
      using here = rig.gpu.from(values);
      using there = second.alloc('f32', values.length);
      there.copyFrom(here);
      assertSameBytes(await there.read(), values);
      expect(() => rig.saxpy(1, there, here)).toThrow(
        /an array on device 0, but got one on device 1/,
      );
    });
  },
  [needs.twoGpus],
);
