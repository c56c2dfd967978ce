// The example of docs/libraries.md, on the fake driver, which gives wrong data where an order is missing.
import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { createContext } from '@warpline/cuda';
import { bindInterface, openLibrary } from '@warpline/cuda/raw';
import { buildFixture, fakeDriverControls, fakeDriverPath, hasCCompiler } from '@warpline/testkit';
import { describeBackends, importBackend, needs } from '@warpline/testkit/vitest';
import { afterEach, expect, test, vi } from 'vitest';
import { Cucopy } from './cucopy.ts';

const build = () =>
  buildFixture('cucopy.c', 'libcucopy.so', [`DRIVER="${join(fakeDriverPath(), 'libcuda.so.1')}"`]);

if (hasCCompiler())
  vi.stubEnv('WARPLINE_LIBRARY_PATH', [fakeDriverPath(), dirname(build())].join(delimiter));

test('the page shows the code that is tested', () => {
  const read = (path: string) => readFileSync(new URL(path, import.meta.url), 'utf8');
  expect(read('../../../../docs/libraries.md')).toContain(read('./cucopy.ts'));
});

describeBackends('A library on the kit', [needs.compiler], (backend) => {
  async function liveHandles() {
    const library = openLibrary(await importBackend(backend), 'cuCopy', [build()]);
    const table = { cucopyLiveHandles: { result: 'i32', parameters: [] } } as const;
    return bindInterface(library, table).cucopyLiveHandles();
  }

  afterEach(async () => {
    const fake = fakeDriverControls(await importBackend(backend));
    await vi.waitFor(() => expect(fake.fakeLiveObjects()).toBe(0), { timeout: 10_000 });
    expect(await liveHandles()).toBe(0);
  });

  test("works in the program's order across streams, on arrays that are disposed meanwhile", async () => {
    using gpu = await createContext({ backend });
    using cucopy = await Cucopy.create(gpu);
    using first = gpu.createStream();
    using second = gpu.createStream();
    using result = gpu.zeros('i32', 2);
    for (let round = 1; round <= 8; round++) {
      {
        using source = gpu.zeros('i32', 2);
        source.fill(round, { stream: first });
        cucopy.copy(source, result, { stream: second });
        source.fill(-1, { stream: first });
      }
      expect([...(await result.read())]).toEqual([round, round]);
    }
  });

  test('is recorded by a capture, whose graph keeps the arrays', async () => {
    using gpu = await createContext({ backend });
    using cucopy = await Cucopy.create(gpu);
    const source = gpu.from(Int32Array.of(7));
    using result = gpu.zeros('i32', 1);
    using graph = gpu.capture(() => cucopy.copy(source, result));
    source.dispose();
    expect([...(await result.read())]).toEqual([0]);
    graph.launch();
    expect([...(await result.read())]).toEqual([7]);
  });

  test('has one handle for each context', async () => {
    using gpu = await createContext({ backend });
    const all = await Promise.all([Cucopy.create(gpu), Cucopy.create(gpu)]);
    for (const each of all) each.dispose();
    expect(await liveHandles()).toBe(1);
  });

  test('throws for a status, a disposed array and one of another device', async () => {
    using gpu = await createContext({ backend });
    using other = await createContext({ backend, device: 1 });
    using cucopy = await Cucopy.create(gpu);
    using near = gpu.zeros('i32', 1);
    using far = other.zeros('i32', 1);
    using empty = near.view(0, 0);
    expect(() => cucopy.copy(empty, near)).toThrow(/cucopyRun.*CUCOPY_FAILED/);
    expect(() => cucopy.copy(far, near)).toThrow(/on device 0/);
    empty.dispose();
    expect(() => cucopy.copy(empty, near)).toThrow(/disposed/);
  });
});
