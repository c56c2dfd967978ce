// Compares cuDNN's engines with the generated sums, bit for bit. The data have so few bits that every
// sum is exact in f32, in any order, and so many that a sum in 16 bits or TF32 is not.
import { readFileSync } from 'node:fs';
import type { Context, DeviceArray, Module } from '@warpline/cuda';
import { Algorithm, type Plan } from '@warpline/cudnn';
import { Dice } from '@warpline/testkit/fuzz';
import type { Rig } from '../gpu/support.ts';
import { type Layer, randomLayer } from './layers.ts';

const GUARD = 1024;
const TYPES = ['f16', 'bf16', 'f32', 'f64', 'i8'];
const LAUNCH = { grid: 264, block: 256 };
const KNOB_SETTINGS = 3;

/** How many elements of each input are not finite. Padding times such a one may be skipped, or be NaN. */
const TRIALS = [
  { specials: {} },
  { specials: { data: 3, bias: 3, residual: 3 } },
  { specials: { data: 1 } },
  { specials: { other: 2 }, onlyFinite: true },
];

export function compileKernels(gpu: Context): Promise<Module> {
  const text = readFileSync(new URL('kernels.cu', import.meta.url), 'utf8');
  return gpu.compile(`#define GUARD ${GUARD}\n${text}`);
}

/** For the two operands. Six standard deviations of a sum stay below 2 ** 23 of its last place. */
function bitsFor({ graph, tf32, terms }: Layer): [number, number] {
  const { dtype } = graph.tensors.data;
  if (dtype === 'f64' || dtype === 'i8') return dtype === 'f64' ? [30, 8] : [7, 7];
  const both = Math.floor(22 - Math.log2(terms) / 2);
  const first = dtype === 'f32' && !tf32 ? 12 : Math.min(dtype === 'bf16' ? 8 : 10, both >> 1);
  return [first, Math.min(first, both - first)];
}

/** The first suggestion, and a few settings of each engine. Those that must be compiled come seldom. */
function sampleOf([first, ...others]: Algorithm[], dice: Dice): Algorithm[] {
  const compiles = dice.oneIn(3);
  const counts = new Map<number, number>();
  const shuffled = others.map((each) => ({ each, key: dice.below(2 ** 30) }));
  return [first, ...shuffled.sort((a, b) => a.key - b.key).map(({ each }) => each)].filter(
    ({ engine, notes }) => {
      counts.set(engine, (counts.get(engine) ?? 0) + 1);
      const most = notes.includes('runtimeCompilation') ? Number(compiles) : KNOB_SETTINGS;
      return engine >= 0 && counts.get(engine) <= most;
    },
  );
}

/** Runs the layer of a seed. It gives how many plans ran, and a line for each that was wrong. */
export async function checkLayer({ gpu, cudnn }: Rig, kernels: Module, seed: number) {
  const layer = randomLayer(seed);
  const { graph, tf32 } = layer;
  const dice = new Dice(~seed);
  const held: Disposable[] = [];
  const hold = <T extends Disposable>(resource: T): T => {
    held.push(resource);
    return resource;
  };
  const guarded = (name: string) => {
    const { dtype, length } = graph.tensors[name];
    const whole = hold(gpu.alloc(dtype, length + 2 * GUARD));
    return { whole, inner: hold(whole.view(GUARD, length)), type: TYPES.indexOf(dtype), length };
  };
  const run = (plan: Plan, inputs: Record<string, DeviceArray>, y): void => {
    y.whole.fill(7);
    y.inner.fill(Number.NaN);
    plan.run({ ...inputs, y: y.inner });
  };
  try {
    const generated = { form: 0, engine: -1, knobs: {}, notes: [] };
    const reference = hold(
      await cudnn.plan(graph, {
        algorithm: Algorithm.ofParts(cudnn.platform, graph.key, [generated]),
      }),
    );
    const [data, other] = dice.oneIn(2) ? bitsFor(layer) : bitsFor(layer).toReversed();
    const names = Object.keys(graph.tensors).filter((name) => name !== 'y');
    const trials = TRIALS.map(({ specials, onlyFinite = false }) => {
      const entries = names.map((name) => {
        const { whole, inner, type, length } = guarded(name);
        const pattern = [{ data, other }[name] ?? 7, dice.below(2 ** 30), specials[name] ?? 0];
        kernels.kernel('fill').launch(LAUNCH, whole, type, length, ...pattern);
        return [name, inner];
      });
      const [inputs, expected] = [Object.fromEntries(entries), guarded('y')];
      run(reference, inputs, expected);
      return { inputs, expected, onlyFinite, wrong: hold(gpu.zeros('u32', 1)) };
    });

    const y = guarded('y');
    const findings: string[] = [];
    let runs = 0;
    for (const algorithm of sampleOf(await cudnn.algorithms(graph, { tf32 }), dice)) {
      // An engine that is suggested need not build, or fit.
      using plan = await cudnn
        .plan(graph, { tf32, algorithm, workspaceLimitBytes: 2 ** 30 })
        .catch((error) => {
          if (!gpu.healthy) throw error;
        });
      if (!plan) continue;
      runs++;
      for (const { inputs, expected, onlyFinite, wrong } of trials) {
        wrong.fill(0);
        run(plan, inputs, y);
        const compare = kernels.kernel('compare');
        compare.launch(LAUNCH, y.whole, expected.whole, y.type, y.length, onlyFinite, wrong);
      }
      const counts = await Promise.all(trials.map(async ({ wrong }) => (await wrong.read())[0]));
      if (counts.some(Boolean))
        findings.push(`${algorithm} is wrong in [${counts}] places of ${layer.description}`);
    }
    return { runs, findings };
  } catch (cause) {
    throw new Error(layer.description, { cause });
  } finally {
    for (const resource of held) resource[Symbol.dispose]();
  }
}
