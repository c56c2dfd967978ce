// Lifetimes of a library's handles and plans. stage.js says what a subject is.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInThisContext } from 'node:vm';
import { reclaimDropped } from '@warpline/core/internal';
import { CUresult, cudnnStatus_t } from '@warpline/core/raw';
import { compile, createContext, WarplineError } from '@warpline/cuda';
import { LibraryContext } from '@warpline/cuda/library';
import { assertSameBytes } from '@warpline/testkit';
import { disposeInEveryOrder, withFaults } from '@warpline/testkit/safety';
import { type BackendName, importBackend } from '@warpline/testkit/vitest';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { assertRight, inputOf, KERNELS, openScene } from './stage.js';

const CREATES = /[Cc]reate|PrimaryCtxRetain|Mem\w*Alloc|ModuleLoad|EndCapture|Instantiate/;
const DESTROYS = /[Dd]estroy|PrimaryCtxRelease|Free|Unload/;
/** What has no status, and what would leave a real stream capturing if it were skipped. */
const NEVER_FAILED = /Version|ErrorString|EndCapture/;

/** Each library's status for an internal error, by the start of its functions' names. */
const INTERNAL_ERRORS = Object.entries({
  cublas: 14,
  cudnn: cudnnStatus_t.CUDNN_STATUS_INTERNAL_ERROR,
  cufft: 5,
  cusolver: 7,
  cusparse: 7,
});

const statusOf = (name: string): number =>
  INTERNAL_ERRORS.find(([prefix]) => name.startsWith(prefix))?.[1] ?? CUresult.CUDA_ERROR_UNKNOWN;

/** Says whether a native call is to fail. */
type Chooser = (name: string) => boolean;

/** Gives `choose` each call by a name that is the same in every run, such as `cuEventRecord 2`. */
function numbering(choose: Chooser): Chooser {
  const counts = new Map<string, number>();
  return (name) => {
    counts.set(name, (counts.get(name) ?? 0) + 1);
    return choose(`${name} ${counts.get(name)}`);
  };
}

/** Deep enough to reach past the taps. */
function callStack(): string | undefined {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 16;
  const { stack } = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  return stack;
}

/** Lists calls and fails none. Of the thousands in loops, it takes two for each call stack. */
function listing(calls: string[], hasLoops: boolean): Chooser {
  const visits = new Map<string, number>();
  return (call) => {
    const place = `${call.split(' ')[0]}${callStack()}`;
    visits.set(place, (visits.get(place) ?? 0) + 1);
    if (!hasLoops || (visits.get(place) as number) <= 2) calls.push(call);
    return false;
  };
}

/**
 * A job of V8's compiler threads holds what its code refers to, so those are finished first. The code
 * that they install can hold it through one more collection.
 */
function collectNow(): void {
  setFlagsFromString('--allow-natives-syntax');
  runInThisContext('%FinalizeOptimization(); %CollectGarbage(0)');
  reclaimDropped();
}

async function collect(dropped: readonly WeakRef<object>[]): Promise<void> {
  await nextTurn();
  collectNow();
  expect(dropped.filter((reference) => reference.deref()).length, 'objects left').toBe(0);
}

/** Defines the tests, inside a suite. Off the GPU nothing is computed, and the rest is checked. */
export function testLifetimes(subject, name: BackendName, where: 'gpu' | 'stand-in'): void {
  let tap: ReturnType<typeof withFaults>;
  let isToFail: Chooser | undefined;
  /** Keeps the primary context, which takes long to make, and lends the flags of `hold`. */
  let parent: Awaited<ReturnType<typeof createContext>>;
  let warnings: Error[];
  const noteWarning = (warning: Error) => warnings.push(warning);

  async function allIsReleased(): Promise<void> {
    const deadline = performance.now() + 10_000;
    while (tap.liveObjects !== 0 && performance.now() < deadline) await nextTurn();
    expect(tap.liveObjects, 'native objects left').toBe(0);
  }

  const check = (workload, output) => where === 'gpu' && assertRight(workload, output);

  beforeAll(async () => {
    const real = await importBackend(name);
    const backend = where === 'gpu' ? real : subject.standInFor(real).backend;
    parent = await createContext({ backend });
    tap = withFaults(backend, {
      creates: CREATES,
      destroys: DESTROYS,
      statusOf: (each) =>
        !NEVER_FAILED.test(each) && isToFail?.(each) ? statusOf(each) : undefined,
    });
    process.on('warning', noteWarning);
  });
  afterAll(() => {
    process.off('warning', noteWarning);
    parent?.dispose();
  });
  beforeEach(() => {
    warnings = [];
    tap.liveObjects = 0;
  });
  afterEach(async () => {
    isToFail = undefined;
    await allIsReleased();
    expect(warnings).toEqual([]);
  });

  test('everything is disposed in every order, with work in flight', {
    timeout: 600_000,
    tags: 'long',
  }, async () => {
    const [workload] = subject.workloads;
    const code = await compile(KERNELS, { arch: parent.device.arch, backend: name });
    using flags = parent.pinned('i32', 2);
    const address = parent.backend.addressOf(flags);
    await disposeInEveryOrder(async () => {
      const scene = await openScene(tap.backend, workload);
      const { gpu, stream, x, y } = scene;
      const module = await gpu.load(code);
      const [hold, saxpy] = [module.kernel('hold'), module.kernel('saxpy')];
      const { handle, plan, run } = await workload.open(scene);
      // A first use loads code, which would wait for the held stream.
      run();
      const graph = plan ? undefined : gpu.capture(run, { stream });
      using source = x.clone({ stream });
      await Promise.all([x.read({ stream }), y.read({ stream })]);
      for (const array of [x, y]) array.fill(0, { stream });
      flags.fill(0);
      using gate = gpu.wrap({ address, dtype: 'i32', length: 2 });
      hold.launch({ threads: 1, stream }, gate);
      saxpy.launch({ threads: x.length, stream }, x.length, 1, source, x);
      if (graph) graph.launch({ stream });
      else run();
      const results = Promise.all([x.read({ stream }), y.read({ stream })]);
      const array = { dispose: () => [x, y].map((each) => each.dispose()) };
      const resources = { context: gpu, stream, array, handle, plan: plan ?? graph };
      // A stand-in loads no code that a module could matter to, and 120 orders are quicker.
      if (where !== 'gpu') module.dispose();
      return {
        resources: where === 'gpu' ? { ...resources, module } : resources,
        async check() {
          flags[0] = 1;
          const [input, output] = await results;
          expect(flags[1], 'something waited for the held stream').toBe(0);
          assertSameBytes(input, inputOf(workload));
          check(workload, output);
          await allIsReleased();
        },
      };
    });
  });

  async function runFailing(workload, choose: Chooser): Promise<void> {
    const scene = await openScene(tap.backend, workload);
    const attempt = async () => (await workload.open(scene)).run();
    await scene.gpu.synchronize();
    isToFail = numbering(choose);
    tap.failAfter(0);
    const thrown = await attempt().catch((each) => each);
    // A first use may be held back, and its failure is then that of the next wait.
    while (LibraryContext.of(scene.gpu).isHoldingBack) await nextTurn();
    isToFail = undefined;
    const late = await scene.gpu.synchronize().catch((each) => each);
    const error = thrown ?? late;
    // Where one engine fails, the next may be taken. Otherwise a second try must work.
    if (error) {
      if (!tap.failed || !(error instanceof WarplineError)) throw error;
      // A late failure also stays with the results, whose next use throws it once.
      await attempt().catch((again) => (again === late ? attempt() : Promise.reject(again)));
    }
    check(workload, await scene.y.read());
    scene.dispose();
    await allIsReleased();
  }

  test.each([...subject.workloads, ...subject.uncapturedWorkloads])(
    'each native call of $title fails in turn',
    { timeout: 600_000, tags: 'long' },
    async (workload) => {
      const calls: string[] = [];
      const failed = new Set<string | undefined>();
      // The first run may compile what later ones restore.
      await runFailing(workload, () => false);
      await runFailing(workload, listing(calls, workload.hasLoops));
      for (const call of calls.filter((each) => !workload.spares?.test(each))) {
        await runFailing(workload, (each) => each === call).catch((cause) => {
          throw new Error(`After failing ${call}: ${cause}`, { cause });
        });
        failed.add(tap.failed);
      }
      expect([...failed]).toEqual(expect.arrayContaining(workload.mustCall));
    },
  );

  describe.each(subject.workloads)('a graph of $title', (workload) => {
    /** Whatever was freed too early is taken again, and spoilt. */
    async function replay({ gpu, y, stream }, graph): Promise<void> {
      await gpu.synchronize();
      const sizes = [2 ** 8, 2 ** 12, 4 * workload.inputLength, 2 ** 20];
      const litter = sizes.map((bytes) => gpu.alloc('u8', bytes, { stream }));
      for (const array of litter) array.fill(255, { stream });
      graph.launch({ stream });
      check(workload, await y.read());
      for (const array of litter) {
        expect((await array.read()).every((byte) => byte === 255)).toBe(true);
        array.dispose();
      }
    }

    /** Opens the workload on an input of its own, and keeps nothing. */
    async function openUnkept(scene, dropped: WeakRef<object>[]) {
      const keep = (resource) => {
        dropped.push(new WeakRef(resource));
        return resource;
      };
      return workload.open({ ...scene, x: keep(scene.x.clone()), keep });
    }

    test('replays after its handle, plan and input were collected', async () => {
      const scene = await openScene(tap.backend, workload);
      const { gpu, stream } = scene;
      const { liveBytes } = gpu.pool.statistics();
      const dropped: WeakRef<object>[] = [];
      const graph = await openUnkept(scene, dropped).then(({ run }) =>
        gpu.capture(run, { stream }),
      );
      await collect(dropped);
      await replay(scene, graph);
      graph.dispose();
      await vi.waitFor(() => expect(gpu.pool.statistics().liveBytes).toBe(liveBytes));
      scene.dispose();
    });

    test('survives a collection and disposals during its capture, and a throw in another', async () => {
      const scene = await openScene(tap.backend, workload);
      const { gpu, stream, x, keep } = scene;
      const { handle, plan, run } = await workload.open(scene);
      const failing = () => [run(), JSON.parse('{')];
      expect(() => gpu.capture(failing, { stream })).toThrow(SyntaxError);
      const dropped: WeakRef<object>[] = [];
      const bystander = { opened: await openUnkept(scene, dropped) };
      bystander.opened.run();
      await gpu.synchronize();
      scene.y.fill(0, { stream });
      await nextTurn();
      let survivors: number | undefined;
      const work = () => {
        run();
        bystander.opened = undefined;
        collectNow();
        survivors = dropped.filter((reference) => reference.deref()).length;
        for (const resource of [plan, handle, x]) resource?.dispose();
      };
      await replay(scene, keep(gpu.capture(work, { stream })));
      scene.dispose();
      expect(survivors).toBe(0);
    });
  });
}
