// A server that makes and drops a pinned array, a managed array and a module for each request, beside
// streams that are never idle. Now and then it also does what would have the driver wait for the whole
// device: see `chores`. It fails if the event loop pauses for over 50 ms, or if memory grows.
// The argument is how many seconds it runs for.
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { createCublas } from '@warpline/cublas';
import { compile, createContext, type ObjectCode } from '@warpline/cuda';
import { createCufft } from '@warpline/cufft';
import { assertSame } from '../checks.ts';

const SECONDS = Number(process.argv[2] ?? 180);
const CLIENTS = 8;
const MOST_ELEMENTS = 2 ** 20;
/** Each busy stream has two such kernels enqueued, so a call that waits for the device shows. */
const SPIN_NANOSECONDS = 100_000_000n;
const MiB = 2 ** 20;
const LARGE_ELEMENTS = 2 ** 27;
/** The bits of an f32 1. */
const ONE = 0x3f80_0000;
const UPKEEP_MS = 500;
const MOST_SIDE = 512;
const LONGEST_PAUSE_MS = 50;
/** What the pools and the garbage collector may move the usual use of memory by. */
const MOST_GROWTH_MIB = 64;
/** The pools must have filled within the first third of a run whose memory is judged. */
const LEAST_SECONDS = 90;

const SPIN = `__global__ void spin(unsigned long long nanoseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < nanoseconds);
}`;
const DEEP = `__global__ void deep(int* x) {
  volatile int stack[512];
  for (int i = 0; i < 512; i++) stack[i] = i + 1;
  *x = stack[*x & 511];
}`;
const adding = (term: number): string => `__global__ void add(int n, int* x) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] += ${term};
}`;

if (!(SECONDS > 0)) throw new Error(`Expected a number of seconds, and not ${process.argv[2]}`);
await using gpu = await createContext();
using spinning = await gpu.compile(SPIN + DEEP);
const spin = spinning.kernel('spin');
const images = await Promise.all(
  Array.from({ length: CLIENTS }, (_, term) => compile(adding(term), { arch: gpu.device.arch })),
);
let requests = 0;

async function serve(term: number): Promise<void> {
  const length = Math.ceil(MOST_ELEMENTS ** Math.random());
  const value = requests++;
  using stream = gpu.createStream();
  using module = await gpu.load(images[term] as ObjectCode);
  using host = gpu.pinned('i32', length);
  using x = gpu.managed('i32', length);
  await x.write(host.fill(value), { stream });
  module.kernel('add').launch({ threads: length, stream }, length, x);
  await x.readInto(host, { stream });
  // All are equal if each is equal to the next. An array to compare with would be garbage.
  assertSame(host.subarray(0, 1), Int32Array.of(value + term));
  assertSame(host.subarray(1), host.subarray(0, -1));
}

const terms = [...images.keys()];
/** A module with a variable is never reused, so the driver loads and unloads this each time. */
const counting = await compile(
  `__device__ int count; __global__ void next(int* x) { *x = ++count; }`,
  {
    arch: gpu.device.arch,
  },
);
const large = new Int32Array(LARGE_ELEMENTS).fill(ONE);
using largeOnDevice = await gpu.upload(large);
using blas = await createCublas(gpu);
using fft = await createCufft(gpu);
using ones = gpu.from(new Float32Array(MOST_SIDE ** 2).fill(1));
const end = performance.now() + 1000 * SECONDS;

async function keepBusy(): Promise<void> {
  using stream = gpu.createStream();
  const enqueue = (): void => spin.launch({ threads: 1, stream }, SPIN_NANOSECONDS);
  for (enqueue(); performance.now() < end; ) {
    using reached = gpu.createEvent().record(stream);
    enqueue();
    await reached.synchronize();
  }
}

/** Library work that no wait can slow down. */
async function callUnawaited(): Promise<void> {
  using stream = gpu.createStream();
  using sum = gpu.zeros('f32', ones.length, { stream });
  let count = 0;
  for (; performance.now() < end; count++, await sleep(5)) blas.axpy(1, ones, sum, { stream });
  assertSame(await sum.read({ length: 1, stream }), Float32Array.of(count));
}

async function client(term: number): Promise<void> {
  while (performance.now() < end) await serve(term);
}

const randomSide = (): number => Math.ceil(MOST_SIDE * Math.random());

const chores = [
  async function loadNewCode(): Promise<void> {
    using module = await gpu.load(counting);
    using x = gpu.alloc('i32', 1);
    module.kernel('next').launch({ threads: 1 }, x);
    assertSame(await x.read(), Int32Array.of(1));
  },
  async function endContext(): Promise<void> {
    using other = await createContext();
    using host = other.pinned('i32', MOST_ELEMENTS);
    using x = other.zeros('i32', MOST_ELEMENTS);
    await x.readInto(host);
  },
  async function useFirstConditional(): Promise<void> {
    using other = await createContext();
    using x = await other.upload(Int32Array.of(1));
    using graph = other.capture(() => other.ifThen(x, () => x.fill(2)));
    graph.launch();
    assertSame(await x.read(), Int32Array.of(2));
  },
  async function multiplyNewShapes(): Promise<void> {
    for (const routine of ['gemm', 'matmul'] as const) {
      const [m, n, k] = [randomSide(), randomSide(), randomSide()];
      using c = gpu.alloc('f32', m * n);
      if (routine === 'gemm') blas.gemm(ones, ones, c, { m, n, k });
      else blas.matmul(ones, ones, c, { m, n, k });
      assertSame(await c.read(), new Float32Array(m * n).fill(k));
    }
  },
  async function runNewPlan(): Promise<void> {
    const length = 2 ** Math.ceil(10 * Math.random());
    using plan = await fft.plan({ shape: [length], dtype: 'f32', type: 'complex' });
    using spectrum = gpu.alloc('f32', plan.outputLength);
    plan.run(ones, spectrum);
    assertSame(await spectrum.read({ length: 1 }), Float32Array.of(length));
  },
  async function useLargeStack(): Promise<void> {
    using x = gpu.zeros('i32', 1);
    spinning.kernel('deep').launch({ threads: 1 }, x);
    assertSame(await x.read(), Int32Array.of(1));
  },
  async function workOnUnfinishedWrite(): Promise<void> {
    using module = await gpu.load(images[1] as ObjectCode);
    const writing = largeOnDevice.write(large);
    const add = (): void =>
      module.kernel('add').launch({ threads: LARGE_ELEMENTS }, LARGE_ELEMENTS, largeOnDevice);
    using floats = largeOnDevice.as('f32');
    blas.scal(1, floats);
    add();
    using graph = gpu.capture(add);
    graph.launch();
    await writing;
    assertSame(await largeOnDevice.read({ offset: LARGE_ELEMENTS - 1 }), Int32Array.of(ONE + 2));
  },
];

/** The names of the chores that have been under way since the last report. */
const recentChores = new Set<string>();

async function upkeep(): Promise<void> {
  for (let turn = 0; performance.now() < end; turn++) {
    const chore = chores[turn % chores.length] as () => Promise<void>;
    await sleep(UPKEEP_MS);
    recentChores.add(chore.name);
    await chore();
    recentChores.add(chore.name);
  }
}

const SAMPLES = 30;

/**
 * From the second third of the samples to the last. Each third counts with its third lowest, since a chore
 * takes memory for a moment, and another process on the device may end a moment sooner.
 */
function growthOf(samples: readonly number[]): number {
  const [middle, last] = [1, 2].map(
    (third) =>
      samples.slice((third * SAMPLES) / 3, ((third + 1) * SAMPLES) / 3).sort((a, b) => a - b)[2],
  );
  return (last as number) - (middle as number);
}

/** Prints figures as it goes, and gives whether pauses were short and memory flat. */
async function report(): Promise<boolean> {
  const pauses = monitorEventLoopDelay({ resolution: 1 });
  pauses.enable();
  const { freeBytes } = gpu.memoryInfo();
  const [resident, onDevice]: [number[], number[]] = [[], []];
  let longestMs = 0;
  for (let sample = 1; sample <= SAMPLES; sample++) {
    await sleep((1000 * SECONDS) / SAMPLES);
    const pauseMs = pauses.max / 1e6;
    pauses.reset();
    longestMs = Math.max(longestMs, pauseMs);
    resident.push(Math.round(process.memoryUsage.rss() / MiB));
    onDevice.push(Math.round((freeBytes - gpu.memoryInfo().freeBytes) / MiB));
    const suspects = pauseMs > LONGEST_PAUSE_MS ? ` (${[...recentChores].join(', ')})` : '';
    recentChores.clear();
    const figures = [
      `${requests} requests`,
      `longest pause ${pauseMs.toFixed(1)} ms${suspects}`,
      `resident ${resident.at(-1)} MiB`,
      `taken from the device by all processes ${onDevice.at(-1)} MiB`,
    ];
    console.log(`${((sample * SECONDS) / SAMPLES).toFixed(1)} s: ${figures.join(', ')}`);
  }
  const verdict = (isMet: boolean): string => (isMet ? 'met' : 'MISSED');
  const isQuick = longestMs <= LONGEST_PAUSE_MS;
  console.log(
    `Pauses, ${verdict(isQuick)}: the longest took ${longestMs.toFixed(1)} ms, of ${LONGEST_PAUSE_MS} allowed.`,
  );
  const growths = [growthOf(resident), growthOf(onDevice)];
  const isFlat = Math.max(...growths) <= MOST_GROWTH_MIB;
  const isJudged = SECONDS >= LEAST_SECONDS;
  console.log(
    `Memory, ${isJudged ? verdict(isFlat) : `not judged in under ${LEAST_SECONDS} s`}: from the second third to the last it grew by ` +
      `${growths[0]} MiB on the host and ${growths[1]} MiB on the device, of ${MOST_GROWTH_MIB} allowed.`,
  );
  return isQuick && (isFlat || !isJudged);
}

const loads = [keepBusy(), keepBusy(), callUnawaited(), upkeep(), ...terms.map(client)];
const [isMet] = await Promise.all([report(), ...loads]);
if (!isMet) process.exitCode = 1;
