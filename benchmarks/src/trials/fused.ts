import type { DeviceArray } from '@warpline/cuda';
import { assertNear } from '../checks.ts';
import { type Expression, expressions, graphOf, type Operands } from '../expressions.ts';
import type { Trial } from '../harness/row.ts';
import { sharedCudnn } from './cudnn.ts';
import { sharedContext } from './gpu.ts';
import { randomF32, randomIndex, readRun } from './operands.ts';
import { serve } from './serve.ts';
import { timed } from './timed.ts';

type Settings = Operands & { readonly count: number; readonly limit: number };
type Arrays = Record<string, DeviceArray<'f32'>>;

/** The first and the last run of the result and six at random, from the inputs as they are now. */
async function exactRuns(
  expression: Expression,
  inputs: Arrays,
  runs: number,
  { size, constants }: Operands,
): Promise<{ run: number; exact: ArrayLike<number> }[]> {
  const copies: Record<string, Float32Array> = {};
  for (const [name, array] of Object.entries(inputs)) copies[name] = await array.read();
  const sample = new Set([0, runs - 1, ...Array.from({ length: 6 }, () => randomIndex(runs))]);
  return [...sample].map((run) => ({
    run,
    exact: expression.exact(copies, { run, size }, constants),
  }));
}

async function fused(expression: Expression, settings: Settings): Promise<Trial> {
  const { size, ranges, count, limit } = settings;
  const gpu = await sharedContext();
  const graph = graphOf(expression, settings);
  const plan = await (await sharedCudnn()).plan(graph);
  const inputs: Arrays = {};
  for (const [name, [low, high]] of Object.entries(ranges)) {
    inputs[name] = await randomF32(size * size, low, high);
  }
  const y = gpu.alloc('f32', graph.tensors.y.length);
  const expected = await exactRuns(expression, inputs, Math.ceil(y.length / size), settings);
  const recorded = gpu.capture(() => plan.run({ ...inputs, y }));
  return timed({
    count,
    run(count) {
      for (let done = 0; done < count; done++) recorded.launch();
      gpu.stream.synchronizeSync();
    },
    poison: () => y.fill(Number.NaN),
    async check() {
      for (const { run, exact } of expected) {
        assertNear(await readRun(y, run, Math.min(size, y.length)), exact, limit);
      }
    },
  });
}

await serve(
  Object.fromEntries(
    Object.entries(expressions).map(([name, expression]) => [
      name,
      (settings: Settings) => fused(expression, settings),
    ]),
  ),
);
