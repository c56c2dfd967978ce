// One rank of a check of every operation. Each rank can work out what all the others hold.
import assert from 'node:assert/strict';
import { createContext } from '@warpline/cuda';
import { LibraryContext } from '@warpline/cuda/library';
import { createCommunicator, group } from '@warpline/nccl';
import { ncclDataType_t } from '@warpline/nccl/raw';
import { assertSameBytes, randomBytes, randomFloats, seededRandom } from '@warpline/testkit';

const gpu = await createContext();
const comm = await createCommunicator(gpu, { idFile: 'job.id', timeoutMs: 60_000 });
const { rank, size } = comm;
const ranks = Array.from({ length: size }, (_, index) => index);
const [next, previous] = [(rank + 1) % size, (rank + size - 1) % size];
const passed = (name) => console.log(name);
let seeds = 0;

/** What each rank holds, in order of rank. */
const forAll = (make) => ranks.map(() => make(++seeds));
const partOf = (host, index) =>
  host.subarray((index * host.length) / size, ((index + 1) * host.length) / size);
const ownPart = (array) => array.view((rank * array.length) / size, array.length / size);

/** Small enough for every result to be exact in every type. */
function integers(dtype, length) {
  const lowest = dtype.startsWith('u') ? 0 : -7;
  return forAll((seed) => {
    const random = seededRandom(seed);
    return new Float64Array(length).map(() => lowest + Math.floor(15 * random()));
  });
}

const sum = (values) => values.reduce((total, value) => total + value);
const reductions = {
  sum,
  product: (values) => values.reduce((total, value) => total * value),
  min: (values) => Math.min(...values),
  max: (values) => Math.max(...values),
  mean: (values, dtype) => (/^[iu]/.test(dtype) ? Math.trunc : Number)(sum(values) / size),
};
const combined = (held, op = 'sum', dtype = 'f32') =>
  held[0].map((_, index) =>
    reductions[op](
      held.map((host) => host[index]),
      dtype,
    ),
  );

/** Zeros of either sign are equal. */
async function expectValues(array, expected, what) {
  const actual = await array.read({ as: 'f64' });
  assert.equal(actual.length, expected.length, what);
  const at = actual.findIndex((value, index) => value !== expected[index]);
  assert.equal(at, -1, `${what}: element ${at} is ${actual[at]}, not ${expected[at]}`);
}

for (const dtype of ['i8', 'u8', 'i32', 'u32', 'i64', 'u64', 'f16', 'bf16', 'f32', 'f64']) {
  const checks = [];
  for (const [index, op] of Object.keys(reductions).entries()) {
    const held = integers(dtype, 333 * size);
    const expected = combined(held, op, dtype);
    const source = gpu.from(held[rank], { dtype });
    const [everywhere, atRoot] = [0, 1].map(() => gpu.zeros(dtype, source.length));
    const scattered = gpu.zeros(dtype, 333);
    const root = index % size;
    comm.allReduce(source, everywhere, { op });
    comm.reduce(source, atRoot, { op, root });
    comm.reduceScatter(source, scattered, { op });
    const what = `${op} of ${dtype}`;
    checks.push(
      expectValues(everywhere, expected, `allReduce, ${what}`),
      expectValues(atRoot, rank === root ? expected : expected.map(() => 0), `reduce, ${what}`),
      expectValues(scattered, partOf(expected, rank), `reduceScatter, ${what}`),
      expectValues(source, held[rank], `the source, ${what}`),
    );
  }
  await Promise.all(checks);
}
passed('reductions');

{
  // Large enough for NCCL to go through its buffers many times. A sum of two has one rounding.
  const held = forAll((seed) => randomFloats(1_000_003 * size, seed));
  const expected = combined(held);
  const [all, one, scattered] = [0, 1, 2].map(() => gpu.from(held[rank]));
  comm.allReduce(all, all);
  comm.reduce(one, rank === 0 ? one : undefined);
  comm.reduceScatter(scattered, ownPart(scattered));
  assertSameBytes(await all.read(), expected);
  assertSameBytes(await one.read(), rank === 0 ? expected : held[rank]);
  assertSameBytes(await ownPart(scattered).read(), partOf(expected, rank));
  comm.allGather(ownPart(scattered), scattered);
  assertSameBytes(await scattered.read(), expected);
  passed('in place');
}

for (const [dtype, byteLength] of [
  ['f8e4m3', 1],
  ['i16', 4098],
  ['f64', 5_000_008],
  ['f32', 0],
]) {
  const held = forAll((seed) => randomBytes(byteLength, seed));
  const own = () => gpu.from(held[rank]).as(dtype);
  const bytesOf = (array) => array.as('u8').read();
  for (const root of ranks) {
    const array = own();
    comm.broadcast(array, { root });
    assertSameBytes(await bytesOf(array), held[root]);
  }
  const gathered = gpu.zeros('u8', size * byteLength).as(dtype);
  comm.allGather(own(), gathered);
  assertSameBytes(await bytesOf(gathered), Buffer.concat(held));

  const [fromPrevious, fromItself] = [0, 1].map(() => gpu.zeros('u8', byteLength).as(dtype));
  group(() => {
    comm.send(own(), next);
    comm.receive(fromPrevious, previous);
    comm.send(own(), rank);
    comm.receive(fromItself, rank);
  });
  assertSameBytes(await bytesOf(fromPrevious), held[previous]);
  assertSameBytes(await bytesOf(fromItself), held[rank]);

  const relayed = own();
  if (rank > 0) comm.receive(relayed, previous);
  if (rank < size - 1) comm.send(relayed, next);
  assertSameBytes(await bytesOf(relayed), held[0]);
}
passed('moves');

{
  const streams = [gpu.createStream(), gpu.createStream()];
  const held = [0, 1, 2, 3].map(() => integers('f32', 5000));
  const arrays = held.map((each) => gpu.from(each[rank], { dtype: 'f32' }));
  const add = (index, options) => comm.allReduce(arrays[index], arrays[index], options);
  add(0, { stream: streams[0] });
  gpu.withStream(streams[1], () => add(1));
  group(() => [add(2, { stream: streams[0] }), add(3, { stream: streams[1] })]);
  for (const stream of streams) stream.dispose();
  for (const [index, array] of arrays.entries()) {
    await expectValues(array, combined(held[index]), `array ${index}`);
  }
  passed('streams');
}

{
  // Plain numbers are converted in turns, so the write is unfinished.
  const many = gpu.alloc('f32', 2 ** 23);
  const writing = many.write(new Array(many.length).fill(rank + 1));
  const total = gpu.zeros('f32', many.length);
  comm.allReduce(many, total);
  many.dispose();
  assert.ok(LibraryContext.of(gpu).isHoldingBack);
  assert.deepEqual(new Set(await total.read()), new Set([(size * (size + 1)) / 2]));
  await writing;
  passed('held back');
}

{
  const held = forAll((seed) => randomBytes(1000, seed));
  const [source, target] = [gpu.from(held[rank]), gpu.zeros('u8', 1000 * size)];
  comm.enqueueRaw(
    (nccl, ...where) =>
      nccl.ncclAllGather(source.address, target.address, 1000, ncclDataType_t.ncclUint8, ...where),
    { arrays: [source, target] },
  );
  assertSameBytes(await target.read(), Buffer.concat(held));
  await comm.barrier();
  await comm.barrier();
  passed('raw and barriers');
}

{
  // Rank 0 gives up all that it has before the others have even begun, on the other backend.
  const held = forAll((seed) => randomFloats(100_000, seed));
  const [source, target] = [gpu.from(held[rank]), gpu.zeros('f32', 100_000)];
  const [stream, elsewhere] = [gpu.createStream(), gpu.createStream()];
  await gpu.useBackend(process.argv[2]);
  if (rank > 0) await new Promise((wake) => setTimeout(wake, 300));
  comm.allReduce(source, target, { stream });
  for (const each of [source, stream, comm, source, stream, comm]) each.dispose();
  // These would take the source's memory, if that were free.
  for (let count = 0; count < 8; count++) gpu.zeros('f32', 100_000, { stream: elsewhere });
  gpu.dispose();
  await comm[Symbol.asyncDispose]();
  assertSameBytes(await target.read(), combined(held));
  passed('ownership');
}
