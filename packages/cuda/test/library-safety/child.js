// The scenarios that could crash or spoil a process. stage.js says what a subject is.
import assert from 'node:assert/strict';
import { rawDriver } from '@warpline/cuda/raw';
import { KERNELS, setUp } from './stage.js';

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
