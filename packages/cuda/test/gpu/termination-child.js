// Workers that are terminated at the worst moments. Each scenario ends by asserting that the driver
// holds nothing more.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { cleanUpEndedWorkers } from '@warpline/core/internal';
import { compile, createContext } from '@warpline/cuda';
import { rawDriver, resolveBackend } from '@warpline/cuda/raw';
import { fakeDriverControls } from '@warpline/testkit';

const start = (job, settings) =>
  new Worker(new URL(import.meta.url), { workerData: { job, ...settings }, execArgv: [] });

/** The real driver counts no objects, but its context is let go last, and only if all is idle. */
function countHeld(backend, isFake) {
  if (isFake) return fakeDriverControls(backend).fakeLiveObjects();
  const [flags, isActive] = [new Uint32Array(1), new Int32Array(1)];
  assert.equal(rawDriver(backend).cuDevicePrimaryCtxGetState(0, flags, isActive), 0);
  return isActive[0];
}

async function assertNothingIsLeft({ backendName, isFake }, message) {
  const backend = await resolveBackend(backendName);
  // A dead Worker's native objects are released only once its device work has ended.
  for (let tries = 0; tries < 20 && countHeld(backend, isFake) > 0; tries++) {
    await sleep(5 * tries);
    // With no context of this thread's, so that the Worker's is the last to be released.
    cleanUpEndedWorkers(backend);
  }
  assert.equal(countHeld(backend, isFake), 0, message);
}

function park() {
  parentPort.postMessage('parked');
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

/** The objects that need no view of native memory, which koffi cannot be stopped in making. */
function makeAndDispose(gpu, host) {
  const stream = gpu.createStream();
  const array = gpu.alloc('u8', 2 ** 25, { stream });
  const made = [gpu.createEvent(), gpu.register(host), gpu.managed('u8', 9)];
  made.push(gpu.capture(() => array.fill(1)));
  for (const each of [...made, array, stream]) each.dispose();
}

const jobs = {
  async parkInCapture({ backendName, spoil }) {
    const gpu = await createContext({ backend: backendName });
    const [array, side, event] = [gpu.zeros('u8', 2 ** 20), gpu.createStream(), gpu.createEvent()];
    gpu.capture(() => {
      array.fill(1);
      if (spoil === 'a stream has joined it') {
        side.wait(event.record());
        gpu.alloc('u8', 99).fill(2, { stream: side });
      }
      if (spoil === 'a raw call has spoiled it')
        rawDriver(gpu.backend).cuStreamQuery(gpu.stream.handle);
      park();
    });
  },

  async oneOfEach({ backendName, image }) {
    const gpu = await createContext({ backend: backendName });
    makeAndDispose(gpu, new Uint8Array(2 ** 18));
    const made = [await gpu.load(image), gpu.pinned('u8', 9), gpu.zeros('u8', 9)];
    await made[2].read();
    for (const each of made) each.dispose();
    await gpu[Symbol.asyncDispose]();
  },

  async churn({ backendName }) {
    const gpu = await createContext({ backend: backendName });
    const hosts = Array.from({ length: 2 }, () => new Uint8Array(2 ** 18));
    for (let round = 0; ; round++) {
      if (round === 2) parentPort.postMessage('busy');
      makeAndDispose(gpu, hosts[round % 2]);
      for (let count = 0; count < 20; count++) gpu.createEvent().dispose();
      gpu.synchronizeSync();
      gpu.pool.trim();
    }
  },
};

export async function terminateInCapture(settings, spoil) {
  const backend = await resolveBackend(settings.backendName);
  const workers = [0, 1].map(() => start('parkInCapture', { ...settings, spoil }));
  await Promise.all(workers.map((worker) => once(worker, 'message')));
  await Promise.all(workers.map((worker) => worker.terminate()));
  assert.ok(countHeld(backend, settings.isFake) > 0);
  await assertNothingIsLeft(settings);
}

/** Terminates a Worker within the first call of `name`, another within the second, and so on. */
export async function terminateInEachCall(settings, names, hasPools = true) {
  const backend = await resolveBackend(settings.backendName);
  const { fakeHold, fakeIsHolding, fakeSetPools } = fakeDriverControls(backend);
  fakeSetPools(Number(hasPools));
  const image = (await compile('__global__ void idle() {}', { arch: 'sm_90', backend })).bytes;
  for (const name of names) {
    for (let skip = 0; ; skip++) {
      fakeHold(name, skip);
      const worker = start('oneOfEach', { ...settings, image });
      let hasEnded = false;
      const ended = once(worker, 'exit').then(() => (hasEnded = true));
      while (!hasEnded && !fakeIsHolding()) await sleep(1);
      const wasCalled = !hasEnded;
      worker.terminate();
      fakeHold('', 0);
      await ended;
      await assertNothingIsLeft(settings, `call ${skip + 1} of ${name}`);
      assert.ok(wasCalled || skip > 0, `${name} was never called`);
      if (!wasCalled) break;
    }
  }
}

/** Terminates Workers that do nothing but make and release objects. */
export async function terminateAtRandom(settings, rounds) {
  const gpu = await createContext({ backend: settings.backendName });
  for (let round = 0; round < rounds; round++) {
    const worker = start('churn', settings);
    await once(worker, 'message');
    await sleep(5 * Math.random());
    await worker.terminate();
  }
  await gpu[Symbol.asyncDispose]();
  await assertNothingIsLeft(settings);
}

if (!isMainThread) await jobs[workerData.job](workerData);
