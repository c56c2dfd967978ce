// Argument checks, ownership and failures, on the fake driver and an NCCL with imaginary peers.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { type Context, createContext } from '@warpline/cuda';
import { bindInterface, CUresult, openLibrary } from '@warpline/cuda/raw';
import {
  type Communicator,
  createCommunicator,
  createCommunicators,
  createUniqueId,
  group,
} from '@warpline/nccl';
import { hasCCompiler, randomBytes } from '@warpline/testkit';
import { disposeInEveryOrder } from '@warpline/testkit/safety';
import { describeBackends, importBackend, needs } from '@warpline/testkit/vitest';
import { afterAll, afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { buildFakes, controls, peers } from './fake-nccl.ts';

const folder = hasCCompiler() ? buildFakes() : '';
const library = join(folder, 'libcuda.so.1');
vi.stubEnv('WARPLINE_LIBRARY_PATH', folder);
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const FAILED = { code: 'COMMUNICATION_FAILED' };
const BRIEF_MS = 60;
const VALUES = new Uint32Array(randomBytes(24).buffer);
const TRIPLED = VALUES.map((value) => 3 * value);

describeBackends('without a GPU', [needs.compiler], (backend) => {
  let fake: ReturnType<typeof bindInterface<typeof controls>>;
  let gpu: Context;
  let comm: Communicator;
  let id: Uint8Array;
  let owned: { dispose(): void }[];

  const keep = (resource) => {
    owned.push(resource);
    return resource;
  };
  const array = (length = 6, dtype = 'f32') => keep(gpu.alloc(dtype, length));
  const values = () => keep(gpu.from(VALUES));
  const joinAsSecondOfThree = async (options = {}, context = gpu) =>
    keep(await createCommunicator(context, { rank: 1, size: 3, id, ...options }));
  const impatient = () => joinAsSecondOfThree({ timeoutMs: BRIEF_MS, joinTimeoutMs: 60_000 });
  const eventually = (check: () => void) => vi.waitFor(check, { interval: 1, timeout: 20_000 });

  beforeEach(async () => {
    fake = bindInterface(openLibrary(await importBackend(backend), 'Fakes', [library]), controls);
    owned = [];
    gpu = keep(await createContext({ backend }));
    id = await createUniqueId({ backend });
    comm = await joinAsSecondOfThree();
  });

  afterEach(async () => {
    fake.fakeSetPeers(peers.answering);
    for (const resource of owned) resource.dispose();
    await eventually(() => {
      expect([fake.fakeOpenCommunicators(), fake.fakeLiveObjects()]).toEqual([0, 0]);
    });
  });

  describe('an operation behind an unfinished write', () => {
    function reduceUnawaited() {
      const [source, target] = [array(2 ** 22, 'u32'), array(2 ** 22, 'u32')];
      const writing = source.write(new Array(source.length).fill(5));
      const before = fake.fakeOperations();
      comm.allReduce(source, target);
      expect(fake.fakeOperations()).toBe(before);
      source.dispose();
      return Promise.all([target.read(), writing]);
    }

    test('is held back, and keeps its communicator', async () => {
      const results = reduceUnawaited();
      comm.dispose();
      expect(new Set((await results)[0])).toEqual(new Set([15]));
    });

    test('fails the waits if its communicator is aborted meanwhile', async () => {
      const results = reduceUnawaited();
      comm.abort();
      await expect(results).rejects.toMatchObject(FAILED);
      await comm.dismissFailure();
    });
  });

  test('wrong arguments of operations are refused before any call of NCCL', async () => {
    const [six, two] = [array(), array(2)];
    const view = (offset: number, length: number) => keep(six.view(offset, length));
    const disposed = array();
    disposed.dispose();
    const elsewhere = keep(keep(await createContext({ backend, device: 1 })).alloc('f32', 6));
    const before = fake.fakeOperations();
    const refusals: [() => unknown, string][] = [
      [() => comm.allReduce(new Float32Array(6), six), 'source must be a device array of i8'],
      [() => comm.allReduce(array(6, 'i16'), array(6, 'i16')), 'but got an array of 6 i16'],
      [() => comm.allReduce(six, array(6, 'f64')), 'target must be a device array of f32'],
      [() => comm.allReduce(six, two), 'target must be an array of 6 elements'],
      [() => comm.allReduce(view(0, 4), view(2, 4)), 'apart from target, or the same array'],
      [() => comm.allReduce(six, six, { op: 'average' }), 'op must be one of "sum"'],
      [() => comm.allReduce(six, six, { root: 0 }), "but got 'root'"],
      [() => comm.allReduce(six, six, { stream: 0 }), 'stream must be a Stream'],
      [() => comm.allReduce(disposed, six), 'The array source has been disposed'],
      [() => comm.allReduce(six, elsewhere), 'target must be an array on device 0'],
      [() => comm.reduce(six, undefined, { root: 1 }), 'target must be a device array'],
      [() => comm.reduce(six, six, { root: 3 }), 'root must be an integer from 0 to 2'],
      [() => comm.broadcast(six, { root: -1 }), 'root must be an integer from 0 to 2'],
      [() => comm.broadcast(six, 1), 'options must be an object'],
      [() => comm.allGather(two, array(4)), 'target must be an array of 6 elements'],
      [() => comm.allGather(view(0, 2), six), 'apart from target, or its view(2, 2)'],
      [() => comm.reduceScatter(array(7), two), 'source must be an array of 6 elements'],
      [() => comm.reduceScatter(six, view(4, 2)), 'apart from source, or its view(2, 2)'],
      [() => comm.send(six, 3), 'peer must be an integer from 0 to 2'],
      [() => comm.receive(six), 'peer must be an integer from 0 to 2'],
      [() => comm.send(six, 1), 'sends [24] bytes and receives []'],
      [() => group(() => [comm.send(six, 1), comm.receive(two, 1)]), 'and receives [8]'],
      [() => group(async () => comm.send(six, 0)), 'must not return a promise'],
      [() => comm.enqueueRaw('ncclGather', { arrays: [] }), 'operation must be a function'],
      [() => comm.enqueueRaw(() => 0, {}), 'arrays must be a list'],
      [() => gpu.capture(() => comm.allReduce(six, six)), 'not possible inside capture()'],
    ];
    for (const [call, message] of refusals) expect(call).toThrow(message);
    expect(fake.fakeOperations()).toBe(before);

    comm.allGather(view(2, 2), six);
    comm.reduceScatter(six, view(2, 2));
    comm.allReduce(view(0, 3), view(3, 3));
    comm.reduce(six, undefined);
    expect(fake.fakeOperations()).toBe(before + 4);
  });

  test('wrong arguments of joining are refused', async () => {
    const create = (options) => createCommunicator(gpu, { rank: 0, size: 2, id, ...options });
    const refusals: [() => Promise<unknown>, string][] = [
      [() => createCommunicator({}), 'context must be a Context'],
      [() => createCommunicator(gpu, { id }), 'rank and size must be given, unless mpirun'],
      [() => create({ rank: 2 }), 'rank must be an integer from 0 to 1'],
      [() => create({ size: 1e9 }), 'size must be an integer from 1 to 1048576'],
      [() => create({ size: undefined }), 'size must be an integer from 1'],
      [() => create({ id: undefined }), 'id or idFile must be given'],
      [() => create({ idFile: 'job.id' }), 'idFile must be left out'],
      [() => create({ id: undefined, idFile: 7 }), 'idFile must be a string'],
      [() => create({ id: id.subarray(1) }), 'id must be the 128 bytes'],
      [() => create({ id: new Uint8Array(128) }), 'but got only zeros'],
      [() => create({ id: Promise.reject(new Error('No channel')) }), 'No channel'],
      [() => create({ timeoutMs: 0 }), 'timeoutMs must be an integer from 1'],
      [() => create({ joinTimeoutMs: Infinity }), 'joinTimeoutMs must be an integer from 1'],
      [() => create({ timeout: 5 }), "but got 'timeout'"],
      [() => create({ signal: AbortSignal.abort(new Error('Enough')) }), 'Enough'],
      [() => createCommunicators([]), 'contexts must be a list of one Context or more'],
      [() => createCommunicators([gpu, 1]), 'contexts[1] must be a Context'],
      [() => createCommunicators([gpu, gpu]), 'contexts must be of different devices'],
    ];
    for (const [call, message] of refusals) await expect(call()).rejects.toThrow(message);
    vi.stubEnv('NCCL_COMM_BLOCKING', '1');
    await expect(create({})).rejects.toThrow('NCCL_COMM_BLOCKING must be unset');
    vi.stubEnv('NCCL_COMM_BLOCKING', undefined);
  });

  test("ranks join through a file, and by the launcher's variables", async () => {
    const idFile = join(folder, 'job.id');
    vi.stubEnv('OMPI_COMM_WORLD_RANK', '1');
    vi.stubEnv('OMPI_COMM_WORLD_SIZE', '2');
    const joins = [{ idFile }, { idFile, rank: 0, size: 2 }].map((options) =>
      createCommunicator(gpu, options),
    );
    vi.stubEnv('OMPI_COMM_WORLD_RANK', undefined);
    expect((await Promise.all(joins)).map(keep)).toMatchObject([
      { rank: 1, size: 2 },
      { rank: 0, size: 2 },
    ]);
  });

  test('joining again and again takes no more of the driver', async () => {
    const cycle = async () => (await joinAsSecondOfThree())[Symbol.asyncDispose]();
    await cycle();
    const before = fake.fakeLiveObjects();
    for (let round = 0; round < 10; round++) await cycle();
    expect(fake.fakeLiveObjects()).toBe(before);
  });

  test('it prints as a summary', () => {
    expect(inspect(comm)).toBe('Communicator { rank: 1, size: 3, device: 0 }');
  });

  test('the ranks of one thread work in groups', async () => {
    const contexts = [gpu, keep(await createContext({ backend, device: 1 }))];
    const comms = (await createCommunicators(contexts)).map(keep);
    const arrays = contexts.map((context) => keep(context.from(VALUES)));
    expect(() => comms[0].allReduce(arrays[0], arrays[0])).toThrow('in one group()');
    await expect(comms[0].barrier()).rejects.toMatchObject({ code: 'INVALID_STATE' });
    group(() => comms.map((each) => each.allReduce(arrays[each.rank], arrays[each.rank])));
    for (const each of arrays) expect(await each.read()).toEqual(VALUES.map((value) => 2 * value));
  });

  test('a group that throws enqueues nothing, and leaves an outer one whole', async () => {
    const x = values();
    const faulty = () =>
      group(() => {
        comm.allReduce(x, x);
        throw new Error('Second thoughts');
      });
    expect(faulty).toThrow('Second thoughts');
    group(() => {
      expect(faulty).toThrow('Second thoughts');
      group(() => comm.allReduce(x, x));
    });
    expect(await x.read()).toEqual(TRIPLED);
  });

  test('a barrier waits for the other ranks, and checks that they are at the same one', async () => {
    fake.fakeSetPeers(peers.silent);
    const barrier = comm.barrier();
    expect(() => comm.broadcast(array())).toThrow('Await barrier()');
    expect(await Promise.race([barrier, sleep(20, 'waiting')])).toBe('waiting');
    fake.fakeSetPeers(peers.answering);
    await barrier;
    fake.fakeSetPeers(peers.wrong);
    await expect(comm.barrier()).rejects.toThrow('not at the same barrier');
  });

  describe('ownership', () => {
    test('all that an operation uses may be disposed before it has even been submitted', async () => {
      const [source, target, stream] = [values(), array(6, 'u32'), gpu.createStream()];
      const aborts = fake.fakeAborts();
      fake.fakeSetPeers(peers.silent);
      group(() => {
        comm.allReduce(source, target, { stream });
        for (const each of [source, stream, comm, gpu]) each.dispose();
      });
      expect(() => comm.broadcast(target)).toThrow('This Communicator has been disposed');
      const disposal = comm[Symbol.asyncDispose]();
      expect(await Promise.race([disposal, sleep(20, 'waiting')])).toBe('waiting');
      fake.fakeSetPeers(peers.answering);
      await disposal;
      expect([fake.fakeOpenCommunicators(), fake.fakeAborts()]).toEqual([0, aborts]);
      expect(await target.read()).toEqual(TRIPLED);
    });

    test('any order of disposal, twice, lets the operation finish', () =>
      disposeInEveryOrder(async () => {
        const context = await createContext({ backend });
        const member = await joinAsSecondOfThree({}, context);
        const [x, stream] = [context.from(VALUES), context.createStream()];
        member.allReduce(x, x, { stream });
        const reading = x.read();
        return {
          resources: { context, member, x, stream },
          check: async () => expect(await reading).toEqual(TRIPLED),
        };
      }));

    test.skipIf(needs.nvrtc.missing)('it closes on a device that is never idle', async () => {
      const module = keep(await gpu.compile('extern "C" __global__ void hold(int* flags) {}'));
      const flags = keep(gpu.managed('i32', 2 * 200));
      const holdAt = (turn: number) =>
        module.kernel('hold').launch({ threads: 1 }, keep(flags.view(2 * turn, 2)));
      flags.host.fill(0);
      holdAt(0);
      const disposal = comm[Symbol.asyncDispose]().then(() => true);
      let isClosed = false;
      for (let turn = 1; turn < 200 && !isClosed; turn++) {
        holdAt(turn);
        flags.host[2 * (turn - 1)] = 1;
        isClosed = await Promise.race([disposal, sleep(10, false)]);
      }
      flags.host.fill(1);
      expect(isClosed).toBe(true);
    });

    test('it outlives its context, from the start of the join on', async () => {
      const x = values();
      const joining = joinAsSecondOfThree();
      gpu.dispose();
      const late = await joining;
      late.allReduce(x, x);
      await late.barrier();
      expect(await x.read()).toEqual(TRIPLED);
    });

    test('it survives a change of backend', async () => {
      const x = values();
      await gpu.useBackend('ffi');
      comm.allReduce(x, x);
      expect(await x.read()).toEqual(TRIPLED);
    });
  });

  describe('failures', () => {
    test('a silent rank makes every kind of wait fail, until that is dismissed', async () => {
      const [x, sound, other] = [values(), values(), keep(await createContext({ backend }))];
      const [event, copy] = [keep(gpu.createEvent()), keep(other.alloc('u32', 6))];
      comm = await impatient();
      fake.fakeSetPeers(peers.silent);
      comm.allReduce(x, x);
      copy.copyFrom(x);
      event.record();
      const reading = x.read();
      // No timer of this thread can fire meanwhile.
      expect(() => gpu.synchronizeSync()).toThrow(`did not end within ${BRIEF_MS} ms`);
      const { failure } = comm;
      expect(failure).toMatchObject(FAILED);
      await expect(reading).rejects.toBe(failure);
      expect(() => comm.broadcast(x)).toThrow(failure);
      await comm[Symbol.asyncDispose]();
      for (const each of [gpu, gpu.stream, event]) {
        await expect(each.synchronize()).rejects.toBe(failure);
        expect(() => each.synchronizeSync()).toThrow(failure);
      }
      for (const each of [gpu.stream, event]) expect(() => each.query()).toThrow(failure);
      for (const each of [x, copy]) expect(() => each.readSync()).toThrow(failure);
      await comm.dismissFailure();
      expect(await sound.read()).toEqual(VALUES);
      await other.synchronize();
    });

    test.skipIf(needs.nvrtc.missing)(
      'a dismissal does not let a read that is pending in another context succeed',
      async () => {
        const other = keep(await createContext({ backend }));
        const hold = keep(await other.compile('extern "C" __global__ void hold(int* flags) {}'));
        const [x, copy, flags] = [
          values(),
          keep(other.alloc('u32', 2 ** 23)),
          keep(other.managed('i32', 2)),
        ];
        flags.host.fill(0);
        comm = await impatient();
        const aborts = fake.fakeAborts();
        fake.fakeSetPeers(peers.silent);
        comm.allReduce(x, x);
        copy.copyFrom(x);
        await eventually(() => expect(fake.fakeAborts()).toBeGreaterThan(aborts));
        hold.kernel('hold').launch({ threads: 1 }, flags);
        const reads = [1, 2, 3].map(() => expect(copy.read()).rejects.toMatchObject(FAILED));
        setTimeout(() => flags.host.fill(1), 200);
        await comm.dismissFailure();
        await Promise.all(reads);
      },
    );

    test('a dead rank is noticed without the time-out, even after dispose', async () => {
      const x = values();
      fake.fakeSetPeers(peers.silent);
      comm.allReduce(x, x);
      comm.dispose();
      fake.fakeSetPeers(peers.dead);
      await expect(x.read()).rejects.toMatchObject({
        ...FAILED,
        statusName: 'ncclRemoteError',
        log: 'what the fake has to say',
      });
    });

    test('an operation that cannot connect throws', async () => {
      comm = await impatient();
      fake.fakeSetPeers(peers.unconnected);
      expect(() => comm.send(values(), 0)).toThrow(`did not end within ${BRIEF_MS} ms`);
    });

    test('the time behind earlier work does not count', async () => {
      const [x, y, stream] = [values(), values(), keep(gpu.createStream())];
      const hurried = await impatient();
      fake.fakeSetPeers(peers.silent);
      comm.allReduce(x, x);
      hurried.broadcast(x);
      hurried.allReduce(y, y, { stream });
      await sleep(5 * BRIEF_MS);
      fake.fakeSetPeers(peers.answering);
      expect([await x.read(), await y.read()]).toEqual([TRIPLED, TRIPLED]);
    });

    test('abort spoils the waits only if it stops work', async () => {
      const [x, busy] = [values(), await joinAsSecondOfThree()];
      comm.allReduce(x, x);
      await gpu.synchronize();
      comm.abort();
      expect(() => comm.broadcast(x)).toThrow('was aborted');
      expect(await x.read()).toEqual(TRIPLED);
      fake.fakeSetPeers(peers.silent);
      busy.broadcast(x);
      busy.abort();
      await expect(x.read()).rejects.toThrow('was aborted');
    });

    test.each([
      ['a status', () => comm.enqueueRaw(() => 4, { arrays: [] }), 'ncclInvalidArgument (4)'],
      ['a throw', () => comm.enqueueRaw((nccl) => nccl.ncclSend(), { arrays: [] }), 'count of'],
      [
        'a second enqueue',
        () => comm.enqueueRaw(() => comm.broadcast(array()), { arrays: [] }),
        'may call only',
      ],
      [
        'the driver',
        () => {
          fake.fakeFail('cuStreamWriteValue32_v2', CUresult.CUDA_ERROR_UNKNOWN, 1, 1);
          comm.broadcast(array());
        },
        'CUDA_ERROR_UNKNOWN',
      ],
    ])('%s in the middle of an enqueue ends that communicator alone', async (_, call, message) => {
      expect(call).toThrow(message);
      expect(comm.failure).toMatchObject(FAILED);
      await comm.dismissFailure();
      await (await joinAsSecondOfThree()).barrier();
    });

    test('a join ends at its time-out, at a signal, or at an error', async () => {
      const never = new Promise(() => {});
      await expect(joinAsSecondOfThree({ id: never, timeoutMs: BRIEF_MS })).rejects.toThrow(
        `${BRIEF_MS} ms of waiting for the id`,
      );
      fake.fakeSetPeers(peers.unconnected);
      await expect(joinAsSecondOfThree({ joinTimeoutMs: BRIEF_MS })).rejects.toMatchObject({
        ...FAILED,
        message: expect.stringContaining('all 3 ranks to connect'),
      });
      await expect(joinAsSecondOfThree({ signal: AbortSignal.timeout(20) })).rejects.toMatchObject({
        name: 'TimeoutError',
      });
      fake.fakeSetPeers(peers.refusing);
      const contexts = [gpu, keep(await createContext({ backend, device: 1 }))];
      await expect(createCommunicators(contexts)).rejects.toMatchObject({
        ...FAILED,
        functionName: 'ncclCommInitRankConfig',
        statusName: 'ncclSystemError',
      });
    });
  });
});
