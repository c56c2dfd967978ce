// The scenarios that could crash or spoil a process. stage.js says what a subject is.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { rawDriver, resolveBackend } from '@warpline/cuda/raw';
import { fakeDriverControls } from '@warpline/testkit';
import { assertRight, KERNELS, openScene } from './stage.js';

async function setUp({ subjectUrl, backendName, where }) {
  const subject = await import(subjectUrl);
  const real = await resolveBackend(backendName);
  const backend = where === 'gpu' ? real : subject.standInFor(real).backend;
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

/** Each a little later than the last. With `betweenSteps`, never while its JavaScript is running. */
function terminateBusyWorkers(settings, betweenSteps) {
  return Promise.all(
    [0, 40].map(async (ms) => {
      const worker = new Worker(new URL(import.meta.url), { workerData: settings, execArgv: [] });
      await once(worker, 'message');
      await sleep(ms);
      if (betweenSteps) {
        worker.postMessage('pause');
        await once(worker, 'message');
      }
      await worker.terminate();
    }),
  );
}

/** Terminates busy Workers, and then computes. */
export async function terminateWorkers(settings) {
  const { backend, workload, scene } = await setUp(settings);
  // Only the fake driver counts objects, and all are freed only of a Worker that was waiting.
  await terminateBusyWorkers(settings, settings.where !== 'gpu');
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
  await terminateBusyWorkers(settings, false);
}

if (!isMainThread) {
  const { subject, scene } = await setUp(workerData);
  scene.run();
  // koffi cannot be stopped in its set-up, so a first round opens the libraries and starts the threads.
  if (workerData.backendName === 'ffi')
    await Promise.all(Object.values(await subject.beginWork(scene)));
  await subject.beginWork(scene);
  parentPort.once('message', () => {
    parentPort.postMessage('paused');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  });
  parentPort.postMessage('busy');
}
