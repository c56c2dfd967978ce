// The scenarios that could crash or spoil a process. stage.js says what a subject is.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { rawDriver, resolveBackend } from '@warpline/cuda/raw';
import { fakeDriverControls } from '@warpline/testkit';
import { withStandIns } from '@warpline/testkit/safety';
import { assertRight, KERNELS, openScene } from './stage.js';

async function setUp({ subjectUrl, backendName, where }, wrap = (backend) => backend) {
  const subject = await import(subjectUrl);
  const real = await resolveBackend(backendName);
  const backend = wrap(where === 'gpu' ? real : subject.standInFor(real).backend);
  const [workload] = subject.workloads;
  const scene = await openScene(backend, workload);
  return { subject, backend, workload, scene: { ...scene, ...(await workload.open(scene)) } };
}

/** Returns with slow work under way. */
export async function getBusy(settings) {
  const { subject, scene } = await setUp(settings);
  scene.run();
  await subject.beginWork(scene);
}

/** `noticedBy` is what meets the fault first: a `call` of the library, or a pending `promise`. */
export async function fault(settings, noticedBy) {
  const { subject, backend, scene } = await setUp(settings);
  const { gpu, stream, keep, run } = scene;
  const crash = keep(await gpu.compile(KERNELS)).kernel('crash');
  run();
  const pending = await subject.beginWork(scene);
  crash.launch({ threads: 1, stream });
  // Behind Warpline's back, so that it has yet to learn of the fault.
  assert.equal(rawDriver(backend).cuStreamSynchronize(stream.handle), 700);
  assert.equal(gpu.fault, undefined);

  async function citesTheFault(name, call) {
    const error = await (async () => call())().then(
      () => assert.fail(`${name} succeeded`),
      (thrown) => thrown,
    );
    assert.equal(error.code, 'DEVICE_FAULT', `${name}: ${error.stack}`);
    assert.ok(error === gpu.fault || error.cause === gpu.fault, `${name}: ${error.stack}`);
    assert.match(error.message, /CUDA_ERROR_ILLEGAL_ADDRESS/);
  }
  const checkAll = (calls) => Promise.all(calls.map(([name, call]) => citesTheFault(name, call)));
  await checkAll([
    ...(noticedBy === 'call' ? [['run', run]] : []),
    ...Object.entries(pending).map(([name, promise]) => [name, () => promise]),
  ]);
  await checkAll([['run', run], ...Object.entries(subject.laterCalls(scene))]);
  assert.equal(gpu.healthy, false);
  scene.dispose();
}

const startWorker = (data) =>
  new Worker(new URL(import.meta.url), { workerData: data, execArgv: [] });

/** Terminates busy Workers, each at another moment, and then computes. */
export async function terminateWorkers(settings) {
  const { backend, workload, scene } = await setUp(settings);
  await Promise.all(
    [0, 5 * Math.random(), 40].map(async (ms) => {
      const worker = startWorker(settings);
      await once(worker, 'message');
      await sleep(ms);
      await worker.terminate();
    }),
  );
  // This releases what the Workers left, once its work has ended.
  await sleep(20);
  scene.gpu.pool.trim();
  const later = await openScene(backend, workload);
  for (const each of [scene, { ...later, ...(await workload.open(later)) }]) {
    each.run();
    const output = await each.y.read();
    if (settings.where === 'gpu') assertRight(workload, output);
    each.dispose();
  }
  if (settings.where === 'gpu') return;
  // A context ends on a background thread.
  const { fakeLiveObjects } = fakeDriverControls(backend);
  for (let waited = 0; fakeLiveObjects() > 0 && waited < 20_000; waited += 10) await sleep(10);
  assert.equal(fakeLiveObjects(), 0);
}

/** Keeps `live` up to date with the objects that libraries make and destroy, by their handles. */
const tracking = (live) => (backend) => {
  const wordAt = (pointer) =>
    (typeof pointer === 'bigint' ? new BigUint64Array(backend.view(pointer, 8)) : pointer)[0];
  const tracked = withStandIns(backend, (name) => {
    if (/^(cublas|cudnn|nvrtc)\w*Create/.test(name)) {
      return (args, callReal) => {
        const status = callReal();
        if (status === 0) live.set(args.find((arg) => arg instanceof BigUint64Array)[0], name);
        return status;
      };
    }
    if (!/^(cublas|cudnn|nvrtc)\w*Destroy/.test(name)) return undefined;
    return ([handle], callReal) => {
      live.delete(name === 'nvrtcDestroyProgram' ? wordAt(handle) : handle);
      return callReal();
    };
  });
  // What a Worker leaves is destroyed by the function's address alone, so all must be looked up.
  return { ...tracked, bindsAhead: true };
};

/** Terminates a Worker that holds all kinds of the library's objects, and is compiling. */
export async function destroyLibraryObjects(settings) {
  const live = new Map();
  const { scene } = await setUp(settings, tracking(live));
  scene.run();
  await scene.gpu.compile(KERNELS, { cache: false });
  const worker = startWorker({ ...settings, holds: true });
  const [held] = await once(worker, 'message');
  await worker.terminate();
  assert.ok(new Set(held.values()).size > 3);
  live.clear();
  for (const [handle, name] of held) live.set(handle, name);
  scene.gpu.pool.trim();
  assert.deepEqual([...live.values()], []);
}

async function holdAllKinds(settings) {
  const live = new Map();
  const { subject, scene } = await setUp(settings, tracking(live));
  for (const workload of subject.workloads) {
    const own = await openScene(scene.gpu.backend, workload);
    (await workload.open(own)).run();
    scene.keep(own);
  }
  await scene.gpu.synchronize();
  await scene.gpu.compile(KERNELS, { cache: false });
  scene.gpu.compile(KERNELS, { cache: false });
  while (![...live.values()].includes('nvrtcCreateProgram')) await setImmediate();
  parentPort.postMessage(live);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

async function keepBusy(settings) {
  const { subject, scene } = await setUp(settings);
  scene.run();
  // koffi cannot be stopped in its set-up, so a first round opens the libraries and starts the threads.
  if (settings.backendName === 'ffi')
    await Promise.all(Object.values(await subject.beginWork(scene)));
  await subject.beginWork(scene);
  parentPort.postMessage('busy');
}

if (!isMainThread) await (workerData.holds ? holdAllKinds : keepBusy)(workerData);
