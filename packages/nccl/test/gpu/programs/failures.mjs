// One rank of the scene named by the argument. Rank 0 prints `done` when all went as it must.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createContext } from '@warpline/cuda';
import { createCommunicator, createCommunicators, createUniqueId } from '@warpline/nccl';
import { assertSameBytes, randomFloats } from '@warpline/testkit';

const FAILED = { code: 'COMMUNICATION_FAILED' };
/** It must cover the first operation, which connects, on a GPU that other tests share. */
const TIMEOUT_MS = 6000;
const TIMED_OUT = { ...FAILED, message: new RegExp(`within ${TIMEOUT_MS} ms`) };
const VALUES = randomFloats(300_000);

const rank = Number(process.env.RANK);
const gpu = await createContext();
const [x, sound] = [gpu.from(VALUES), gpu.from(VALUES)];

const join = (timeoutMs = TIMEOUT_MS) =>
  createCommunicator(gpu, { idFile: 'job.id', timeoutMs, joinTimeoutMs: 60_000 });

async function joinAndConnect(timeoutMs) {
  const comm = await join(timeoutMs);
  comm.allReduce(x, x);
  await gpu.synchronize();
  return comm;
}

async function waitFor(file) {
  while (!existsSync(file)) await sleep(20);
}

/** Rank 1 goes no further. */
async function dieUnlessFirst() {
  if (rank === 0) return writeFileSync('ready', '');
  await waitFor('ready');
  process.kill(process.pid, 'SIGKILL');
}

/** Rank 1 stays, and makes no call, until rank 0 has closed its communicator and is ending. */
async function idleUnlessFirst() {
  if (rank === 0) return process.on('exit', () => writeFileSync('over', ''));
  await waitFor('over');
  process.exit(0);
}

const scenes = {
  async 'dies between operations'() {
    // The closed socket must be noticed, long before this time-out.
    const comm = await joinAndConnect(600_000);
    await dieUnlessFirst();
    comm.allReduce(x, x);
    await assert.rejects(x.read(), FAILED);
    await assert.rejects(gpu.stream.synchronize(), FAILED);
    assert.throws(() => x.readSync(), FAILED);
    assert.throws(() => comm.broadcast(x), FAILED);
    await assert.rejects(comm.barrier(), FAILED);
    await comm.dismissFailure();
    const [alone] = await createCommunicators([gpu]);
    alone.allReduce(sound, x);
    assertSameBytes(await x.read(), VALUES);
  },

  async 'dies before the first operation'() {
    const comm = await join();
    await dieUnlessFirst();
    await assert.rejects(async () => {
      comm.receive(x, 1);
      await x.read();
    }, FAILED);
    await comm[Symbol.asyncDispose]();
    await gpu[Symbol.asyncDispose]();
  },

  async 'is silent while this one blocks'() {
    const comm = await joinAndConnect();
    await idleUnlessFirst();
    comm.allReduce(x, x);
    assert.throws(() => x.readSync(), TIMED_OUT);
    assert.throws(() => gpu.synchronizeSync(), TIMED_OUT);
  },

  async 'is silent while this one fills its queue'() {
    const comm = await joinAndConnect();
    await idleUnlessFirst();
    assert.throws(() => {
      for (;;) {
        comm.allReduce(x, x);
        for (let count = 0; count < 20; count++) sound.fill(count + 0.5);
      }
    }, TIMED_OUT);
    await assert.rejects(x.read(), TIMED_OUT);
  },

  async 'is silent when this one exits'() {
    const comm = await joinAndConnect(600_000);
    await idleUnlessFirst();
    comm.allReduce(x, x);
    console.log('done');
    process.exit(0);
  },

  async 'is silent and this one aborts'() {
    const comm = await joinAndConnect(600_000);
    await idleUnlessFirst();
    comm.allReduce(x, x);
    const reading = x.read();
    assert.equal(await Promise.race([reading, sleep(200, 'waiting')]), 'waiting');
    comm.dispose();
    comm.abort();
    await assert.rejects(reading, { ...FAILED, message: /aborted/ });
  },

  async 'has ended with its last message in flight'() {
    const comm = await join(60_000);
    if (rank === 1) return comm.send(x, 0);
    x.fill(0);
    comm.receive(x, 1);
    assertSameBytes(await x.read(), VALUES);
  },

  async 'never comes'() {
    const id = await createUniqueId();
    const joining = createCommunicator(gpu, { rank: 0, size: 2, id, timeoutMs: TIMEOUT_MS });
    // By then NCCL is waiting, and a timer fires only if the event loop is free.
    assert.equal(await Promise.race([joining, sleep(TIMEOUT_MS - 1000, 'free')]), 'free');
    await assert.rejects(joining, { ...FAILED, message: /6000 ms of waiting for all 2 ranks/ });
    assertSameBytes(await x.read(), VALUES);
  },
};

await scenes[process.argv[2]]();
if (rank === 0) console.log('done');
