// Textures, virtual memory, sharing and graphs where the driver fails, is old, or loses a Worker.
import { readdirSync, readlinkSync } from 'node:fs';
import { compile, createContext } from '@warpline/cuda';
import { CUdevice_attribute, CUresult } from '@warpline/cuda/raw';
import { fakeDriverControls, fakeDriverPath, hasCCompiler, runScript } from '@warpline/testkit';
import { describeBackends, importBackend, needs } from '@warpline/testkit/vitest';
import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { IMPORTS, inChild, printing, starter } from './gpu/child.ts';
import { SAXPY } from './support.ts';

if (hasCCompiler()) vi.stubEnv('WARPLINE_LIBRARY_PATH', fakeDriverPath());

const MiB = 2 ** 20;

/** This process's open descriptors of the fake driver's virtual memory. */
function memoryFiles(): number {
  const isMemory = (name: string): boolean =>
    readlinkSync(`/proc/self/fd/${name}`).includes('fake-device-memory');
  return readdirSync('/proc/self/fd').filter((name) => {
    try {
      return isMemory(name);
    } catch {
      // It was that of the listing itself.
      return false;
    }
  }).length;
}

describeBackends('driver features on a fake driver', [needs.compiler, needs.nvrtc], (backend) => {
  let fake: ReturnType<typeof fakeDriverControls>;
  beforeAll(async () => {
    fake = fakeDriverControls(await importBackend(backend));
  });
  const expectNoLeak = () =>
    vi.waitFor(() => expect([fake.fakeLiveObjects(), memoryFiles()]).toEqual([0, 0]), {
      interval: 1,
      timeout: 10_000,
    });
  afterEach(async () => {
    fake.fakeFail('', 0, 0, 0);
    fake.fakeSetAttribute(0, 0);
    await expectNoLeak();
  });

  const features = {
    async textures(gpu) {
      using array = gpu.createCudaArray('f32', { width: 4, mipLevels: 2, surface: true });
      using _texture = gpu.createTexture(array);
      using _surface = gpu.createSurface(array, { level: 1 });
      await array.write([1, 2, 3, 4]);
      expect([...(await array.read())]).toEqual([1, 2, 3, 4]);
    },
    async growing(gpu) {
      using array = gpu.growable('u8', 1);
      array.grow(3 * MiB);
      using _map = gpu.createTensorMap(array, { shape: [64], boxDim: [16] });
      using shared = gpu.shareable('u8', 1);
      await shared.getIpcHandle();
    },
    async graphs(gpu) {
      using module = await gpu.compile(SAXPY);
      using x = gpu.zeros('f32', 1);
      using y = gpu.zeros('f32', 1);
      using flag = gpu.zeros('i32', 1);
      const saxpy = module.kernel('saxpy');
      const body = () => saxpy.launch({ grid: 1, block: 1 }, 1, 1, x, x);
      using graph = gpu.capture(() => gpu.ifThen(flag, () => gpu.whileLoop(flag, body)));
      graph.update(saxpy, { args: [1, 1, x, y] });
      graph.toDot();
      graph.launch();
    },
  };

  test.each(Object.keys(features))(
    'a failure of any one call in %s is thrown, and leaks nothing',
    async (name) => {
      vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
      let failures = 0;
      for (let skipped = 0; fake.fakeFailuresLeft() === 0; skipped++) {
        const gpu = await createContext({ backend });
        fake.fakeFail('', CUresult.CUDA_ERROR_UNKNOWN, skipped, 1);
        await features[name](gpu).catch((error) => {
          expect(error).toMatchObject({ statusName: 'CUDA_ERROR_UNKNOWN' });
          failures++;
        });
        gpu.dispose();
        await expectNoLeak();
      }
      expect(failures).toBeGreaterThan(15);
    },
  );

  test('dropped arrays make room for virtual memory', { tags: 'long' }, async () => {
    using gpu = await createContext({ backend });
    for (let round = 0; round < 4; round++) {
      gpu.growable('u8', 150 * MiB);
      await new Promise(setImmediate);
    }
    using _all = gpu.growable('u8', 256 * MiB);
    const tooLarge = { width: 1024, height: 1024, depth: 1024 };
    expect(() => gpu.createCudaArray('f32', tooLarge)).toThrow('Out of memory for a CUDA array');
  });

  test('an older GPU is told what it lacks', async () => {
    const attempt = async (attribute: number, value: number, use: (gpu, x) => unknown) => {
      fake.fakeSetAttribute(attribute, value);
      using gpu = await createContext({ backend });
      using x = gpu.zeros('f32', 4);
      await use(gpu, x);
    };
    const refusal = (message: string) => ({
      code: 'UNSUPPORTED',
      message: expect.stringContaining(message),
    });
    const major = CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
    const needsHopper = refusal('needs compute capability 9.0 or newer, and Fake 0 has 8.0');
    await expect(
      attempt(major, 8, (gpu, x) => gpu.createTensorMap(x, { shape: [4], boxDim: [4] })),
    ).rejects.toMatchObject(needsHopper);
    await expect(
      attempt(major, 8, async (gpu, x) => {
        using module = await gpu.compile(SAXPY);
        module
          .kernel('saxpy')
          .launch({ threads: 4, programmaticStreamSerialization: true }, 4, 1, x, x);
      }),
    ).rejects.toMatchObject(needsHopper);
    const virtual = CUdevice_attribute.CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED;
    await expect(attempt(virtual, 0, (gpu) => gpu.growable('u8', 1))).rejects.toMatchObject(
      refusal('no virtual memory management'),
    );
    const files =
      CUdevice_attribute.CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED;
    await expect(attempt(files, 0, (gpu) => gpu.shareable('u8', 1))).rejects.toMatchObject(
      refusal('needs Linux'),
    );
  });

  test('an older driver still captures, and is told the version that the rest needs', async () => {
    // That driver would need an NVRTC as old, so the signature comes from here.
    const { kernels } = await compile(SAXPY, { arch: 'sm_90', backend });
    const outcome = await runScript(
      `import assert from 'node:assert/strict';
      import { createContext, ObjectCode } from '@warpline/cuda';
      const gpu = await createContext({ backend: '${backend}' });
      const code = Object.assign(ObjectCode.from('.version 8.0'), { kernels: ${JSON.stringify(kernels)} });
      const kernel = (await gpu.load(code)).kernel('saxpy');
      const [x, flag, one] = [gpu.zeros('f32', 1), gpu.zeros('i32', 1), { grid: 1, block: 1 }];
      const graph = gpu.capture(() => kernel.launch(one, 1, 1, x, x));
      const captured = (work) => () => gpu.capture(work);
      for (const attempt of [
        () => graph.update(kernel, { args: [1, 1, x, x] }),
        captured(() => kernel.launch({ ...one, programmaticStreamSerialization: true }, 1, 1, x, x)),
        captured(() => gpu.ifThen(flag, () => {})),
        captured(() => gpu.whileLoop(flag, () => {})),
        captured(() => gpu.ifElse(flag, () => {}, () => {})),
        captured(() => gpu.switch(flag, [() => {}])),
      ]) assert.throws(attempt, ({ code, message }) => !console.log(code, message.match(/12\\.\\d/g).join()));`,
      { cwd: import.meta.dirname, env: { WARPLINE_LIBRARY_PATH: fakeDriverPath(12000) } },
    );
    const lines = [3, 3, 3, 3, 8, 8].map((minor) => `UNSUPPORTED 12.${minor},12.0\n`);
    expect(outcome).toEqual(printing(lines.join('')));
  });

  test("a Worker that is terminated inside a conditional's body leaves nothing", async () => {
    const body = `
      const array = gpu.createCudaArray('f32', { width: 4, surface: true });
      const held = [gpu.createTexture(array), gpu.createSurface(array), gpu.growable('u8', 1)];
      held[2].grow(3 << 20);
      held.push(await gpu.openIpcHandle(workerData), gpu.shareable('u8', 1));
      await held.at(-1).getIpcHandle();
      await gpu.synchronize();
      const flag = gpu.zeros('i32', 1);
      await flag.read();
      gpu.capture(() => gpu.ifThen(flag, () => {
        parentPort.postMessage(0);
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
      }));`;
    const outcome = await inChild(
      backend,
      `${IMPORTS}
      import { readdirSync } from 'node:fs';
      import { fakeDriverControls } from '@warpline/testkit';
      const fake = fakeDriverControls(gpu.backend);
      const shared = gpu.shareable('u8', 1);
      const handle = await shared.getIpcHandle();
      const counts = [];
      for (let round = 0; round < 2; round++) {
        const worker = ${starter(backend, body)}(handle);
        await once(worker, 'message');
        await worker.terminate();
        for (let attempt = 0; attempt < 5; attempt++) gpu.pool.trim(), await new Promise((done) => setTimeout(done, 5));
        counts.push([fake.fakeLiveObjects(), readdirSync('/proc/self/fd').length]);
      }
      assert.deepEqual(counts[1], counts[0]);
      console.log(shared.length);`,
    );
    expect(outcome).toEqual(printing('1\n'));
  });

  test('opening ends with its signal, while the other side is too busy to answer', async () => {
    const body = `
      const array = gpu.shareable('u8', 1);
      parentPort.postMessage(await array.getIpcHandle());
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);`;
    const outcome = await inChild(
      backend,
      `${IMPORTS}
      const worker = ${starter(backend, body)}();
      const [handle] = await once(worker, 'message');
      await gpu.openIpcHandle(handle, { signal: AbortSignal.timeout(20) }).catch(({ name }) => console.log(name));
      const opening = gpu.openIpcHandle(handle).catch(({ code }) => console.log(code));
      await worker.terminate();
      await opening;`,
    );
    expect(outcome).toEqual(printing('TimeoutError\nDISPOSED\n'));
  });
});
