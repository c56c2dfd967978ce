// TypeScript kernels beside their twins in CUDA C++, on the same memory.
import { assertSame, smallIntegers } from '../checks.ts';
import type { Trial } from '../harness/row.ts';
import { inBenchmarks } from '../paths.ts';
import { BLOCK, type Problem, type ProblemName, problems, type Sizes } from '../problems.ts';
import { kernels } from '../typescript-kernels.ts';
import { lazily, sharedContext } from './gpu.ts';
import { serve } from './serve.ts';
import { timed } from './timed.ts';

interface Settings {
  readonly name: ProblemName;
  readonly sizes: Sizes;
  readonly count: number;
}

interface Launchable {
  launch(shape: Problem['shape'], ...args: never[]): void;
}

const twins = lazily(async () =>
  (await sharedContext()).compile({ file: inBenchmarks('kernels/twins.cu') }),
);

/** Remembers what `make` gave for equal arguments. */
function remembered<A, R>(make: (argument: A) => R): (argument: A) => R {
  const made = new Map<string, R>();
  return (argument) => {
    const key = JSON.stringify(argument);
    if (!made.has(key)) made.set(key, make(argument));
    return made.get(key) as R;
  };
}

const valuesOf = remembered(smallIntegers);
const hostBytes = remembered((byteLength: number) => new ArrayBuffer(byteLength));

const pose = remembered(async ({ name, sizes, count }: Settings) => {
  const gpu = await sharedContext();
  const problem = problems[name](valuesOf(sizes.rows * sizes.columns), sizes, count);
  const output = gpu.zeros(problem.output.dtype, problem.output.length);
  const Host = output.dtype === 'f32' ? Float32Array : Uint32Array;
  const actual = new Host(hostBytes(output.byteLength));
  return { problem, input: gpu.from(problem.input), output, actual };
});

async function kernelTrial(
  settings: Settings,
  kernel: Launchable,
  args: readonly unknown[],
): Promise<Trial> {
  const { stream } = await sharedContext();
  const { problem, output, actual } = await pose(settings);
  return timed({
    count: settings.count,
    run(count) {
      for (let done = 0; done < count; done++) kernel.launch(problem.shape, ...(args as never[]));
      stream.synchronizeSync();
    },
    poison: () => output.fill(0),
    async check() {
      await output.readInto(actual);
      problem.check(actual);
    },
  });
}

const inTypeScript = (checked: boolean) => async (settings: Settings) => {
  const kernel = await kernels[settings.name](checked).build(await sharedContext());
  const { problem, input, output } = await pose(settings);
  return kernelTrial(settings, kernel, problem.inTypeScript(input, output));
};

const ONE_BLOCK = { grid: 1, block: BLOCK };

const small = lazily(async () => {
  const gpu = await sharedContext();
  const values = smallIntegers(BLOCK);
  return { stream: gpu.stream, values, x: gpu.from(values), y: gpu.zeros('f32', BLOCK) };
});

async function launchTrial(count: number, run: (count: number) => void): Promise<Trial> {
  const { values, y } = await small();
  const expected = values.map((value) => 2 * count * value);
  return timed({
    count,
    run,
    poison: () => y.fill(0),
    check: async () => assertSame(await y.read(), expected),
  });
}

await serve({
  unchecked: inTypeScript(false),
  checked: inTypeScript(true),

  async twin(settings: Settings) {
    const kernel = (await twins()).kernel(settings.name);
    const { problem, input, output } = await pose(settings);
    return kernelTrial(settings, kernel, [...problem.scalars, input, output]);
  },

  // These two have a loop each, so that V8 compiles each call for its own kernel.
  async launch({ count }: Pick<Settings, 'count'>) {
    const saxpy = await kernels.saxpy(true).build(await sharedContext());
    const { stream, x, y } = await small();
    return launchTrial(count, (count) => {
      for (let done = 0; done < count; done++) saxpy.launch(ONE_BLOCK, 2, x, y);
      stream.synchronizeSync();
    });
  },

  async 'launch of a twin'({ count }: Pick<Settings, 'count'>) {
    const saxpy = (await twins()).kernel('saxpy');
    const { stream, x, y } = await small();
    return launchTrial(count, (count) => {
      for (let done = 0; done < count; done++) saxpy.launch(ONE_BLOCK, BLOCK, 2, x, y);
      stream.synchronizeSync();
    });
  },
});
