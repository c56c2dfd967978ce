import { withHelpers } from '../../scalars/helpers.ts';
import { cType } from '../../scalars/types.ts';
import { type GpuSchedule, scheduleForGpu } from '../../schedule/gpu.ts';
import { needsWideIndices } from '../../schedule/index-width.ts';
import type { LoopNest } from '../../schedule/loop-nest.ts';
import { Arguments, KERNEL_NAME, type KernelArgument, type KernelCode } from '../arguments.ts';
import { type Divider, indented, reciprocalOf, ScalarText } from '../scalar-text.ts';
import { contractionBody } from './contraction.ts';
import { CHUNK, COMBINE_COLUMNS, COMBINE_ROW } from './device-code.ts';
import { pointwiseBody, stencilBody, tiledBody } from './pointwise.ts';
import { reductionBody } from './reduction.ts';

/** What NVRTC needs to keep IEEE results: it must not fuse a product with a sum. */
export const CUDA_FLAGS = ['--fmad=false'];

/** The kernel takes one struct, in which each argument has this many bytes. */
export const ARGUMENT_BYTES = 8;

/** A CUDA kernel with the shape of its launch. It has no dynamic shared memory. */
export interface CudaLaunch extends KernelCode {
  readonly schedule: Pick<GpuSchedule, 'grid' | 'block'>;
}

export interface CudaKernelCode extends CudaLaunch {
  readonly schedule: GpuSchedule;
}

/** Divides by a multiplication and a shift, for dividends with a clear top bit. */
function multiplyingDivider(list: Arguments): Divider {
  const isWide = list.indexType === 'u64';
  return (divisor) => {
    const reciprocal = reciprocalOf(divisor, isWide ? 64 : 32);
    const multiplier = list.index(reciprocal.multiplier);
    const bits = list.scalar('u32', reciprocal.shift);
    const high = isWide ? '__umul64hi' : '__umulhi';
    return (dividend) => `((${high}(${dividend}, ${multiplier}) + ${dividend}) >> ${bits})`;
  };
}

function member(argument: KernelArgument): string {
  const type = 'value' in argument ? cType(argument.dtype) : 'void*';
  return `alignas(${ARGUMENT_BYTES}) ${type} ${argument.name};`;
}

/** The `__global__` function around `body`, and the struct that it takes as `args`. */
export function entryPoint(
  list: readonly KernelArgument[],
  launchBounds: number | string,
  body: readonly string[],
): string[] {
  return [
    'struct Arguments {',
    ...list.map(member),
    '};',
    `extern "C" __global__ void __launch_bounds__(${launchBounds}) ${KERNEL_NAME}(const Arguments args) {`,
    ...body,
    '}',
  ];
}

function bodyOf(text: ScalarText, nest: LoopNest, schedule: GpuSchedule): string[] {
  if (schedule.kind === 'tiles') return tiledBody(text, nest, schedule);
  if (schedule.kind === 'stencil') return stencilBody(text, nest, schedule);
  if (schedule.kind === 'contraction') return contractionBody(text, nest, schedule);
  return (schedule.kind === 'pointwise' ? pointwiseBody : reductionBody)(text, nest, schedule);
}

/** CUDA C++ that needs no header. `isWide` forces the 64-bit indices that large arrays get anyway. */
export function emitCuda(nest: LoopNest, isWide = needsWideIndices(nest)): CudaKernelCode {
  const schedule = scheduleForGpu(nest);
  const vectorAxis =
    schedule.kind === 'pointwise' && schedule.width > 1 ? schedule.axis : undefined;
  const list = new Arguments(isWide ? 'u64' : 'u32', 'args.');
  const text = new ScalarText(list, multiplyingDivider(list), vectorAxis);
  const body = bodyOf(text, nest, schedule);
  const [x, y] = schedule.block;
  const mostThreads = schedule.kind === 'rows' ? schedule.mostThreads : x * y;
  const kernel = indented([
    `typedef ${cType(list.indexType)} Index;`,
    ...entryPoint(list.list, mostThreads, body),
  ]);
  const templates = [
    kernel.includes('Chunk<') ? CHUNK : '',
    schedule.kind === 'rows' ? COMBINE_ROW : schedule.kind === 'columns' ? COMBINE_COLUMNS : '',
  ];
  return {
    source: withHelpers(templates.join('') + kernel, 'cuda', text.helpers),
    arguments: list.list,
    schedule,
  };
}
