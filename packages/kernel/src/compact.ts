// Arrays with axes may have any strides and 2⁴⁰ elements, and such indices cost a stencil more than its
// own work. So a kernel that takes one is compiled twice. Its compact form has 32-bit indices, and serves
// the launches whose arrays and grid are small enough and whose last axes are contiguous.
import type { LaunchConfig } from '@warpline/cuda';
import { integers, type Range } from './analysis/range.ts';
import type { Limits } from './analysis/ranges.ts';
import type { KernelSource } from './lower.ts';
import { type Declared, type DeclaredMemory, extentNames, slotsOf } from './parameters.ts';
import { LARGEST_BLOCK } from './shape.ts';

/** Half of what an int holds, so that an index plus the step of a grid-stride loop fits too. */
const MOST = 2 ** 30;

type Signature = Pick<KernelSource, 'parameters' | 'block'>;

function arraysOf(declared: Declared): DeclaredMemory[] {
  if ('members' in declared) return declared.members.flatMap(([, member]) => arraysOf(member));
  return declared.kind === 'memory' ? [declared] : [];
}

function extentBounds(array: DeclaredMemory): [string, Range][] {
  const { rank } = array;
  return extentNames(array).map((name, at) => {
    if (at <= rank) return [name, integers(0, MOST)];
    return [name, at === 2 * rank ? integers(1, 1) : integers(-MOST, MOST)];
  });
}

const mostBlocks = ({ block }: Signature): number => Math.floor(MOST / (block ?? LARGEST_BLOCK)[0]);

/** What the compact form takes for granted, if the kernel has one. */
export function compactLimits(kernel: Signature): Limits | undefined {
  const arrays = arraysOf(kernel.parameters);
  if (arrays.every(({ rank }) => rank === 0)) return undefined;
  const inputs = new Map([
    ...arrays.flatMap(extentBounds),
    ['blockIdx.x', integers(0, mostBlocks(kernel) - 1)],
    ['gridDim.x', integers(1, mostBlocks(kernel))],
  ]);
  return { inputs, mostElements: MOST };
}

/** Prepares the test of whether a launch is within `limits`. `values` has one for each slot. */
export function compactTest(
  kernel: Signature,
  { inputs, mostElements }: Limits,
): (config: LaunchConfig, values: readonly unknown[]) => boolean {
  const slots = slotsOf(kernel.parameters);
  const bounds = slots.map(({ name }) => inputs.get(name));
  const blocks = mostBlocks(kernel);
  const threads = blocks * (kernel.block?.[0] ?? 1);
  return (config, values) => {
    // These size their grids by `occupancy` or by the cluster, which know only the general form.
    if (config?.cooperative || config?.cluster) return false;
    const given = config?.grid ?? config?.threads;
    const x = Array.isArray(given) ? given[0] : given;
    if (!(x <= (config?.grid === undefined ? threads : blocks))) return false;
    return slots.every(({ isPointer }, at) => {
      if (isPointer) return (values[at] as ArrayLike<unknown>).length <= mostElements;
      const [range, value] = [bounds[at], values[at] as number];
      return !range || (value >= range.least && value <= range.greatest);
    });
  };
}
