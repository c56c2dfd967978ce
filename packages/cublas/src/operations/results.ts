// The three ways to get a reduction's result: into a device array, awaited, or blocking.
import { convert, type DType, type Memory, type WaitOptions } from '@warpline/core';
import { checkSignal, hostArrayTypes } from '@warpline/core/internal';
import type { StreamOptions } from '@warpline/cuda';
import { checkNotCapturing, type StreamState } from '@warpline/cuda/internal';
import type { Call, CublasState } from '../cublas-state.ts';
import { decrementKernel, type IndexType } from '../kernels/decrement.ts';
import { checkApart, checkExactOperand } from '../operands.ts';
import { isWithinSpan } from '../shapes/pieces.ts';
import { enqueueLongReduction } from './long-reduction.ts';
import type { CheckReduction, Reduction } from './reductions.ts';

export type ResultOptions = StreamOptions & WaitOptions & { readonly out?: Memory | undefined };

/** A result on its way to the host. `value` may be called once `fence` has been reached. */
interface Pending {
  readonly fence: ReturnType<StreamState['fence']>;
  value(): number;
}

function isEmpty({ inputs: [x] }: Reduction): boolean {
  return x.region.lines === 0;
}

function enqueue(call: Call, reduction: Reduction, result: bigint, resultType: DType): void {
  const isShort = reduction.inputs.every(({ region }) => isWithinSpan(region));
  if (isShort) reduction.enqueue(call, result, resultType);
  else enqueueLongReduction(call, reduction, result, resultType);
}

export function reduceOnDevice(
  state: CublasState,
  check: CheckReduction,
  options: ResultOptions,
): void {
  const reduction = check(['out']);
  const out = checkExactOperand(options.out, 'out', reduction.resultTypes);
  checkApart(out, reduction.inputs);
  const { context, launcher } = state.shared;
  const { address, array, elementBytes } = out;
  const { stream } = options;
  state.enqueue({ stream, reads: reduction.inputs, writes: [out], scalars: 'device' }, (call) => {
    if (isEmpty(reduction))
      context.cu.cuMemsetD8Async(address, 0, elementBytes, call.stream.native);
    else enqueue(call, reduction, address, array.dtype);
    if (reduction.name === 'iamax') {
      launcher.launch(call.stream, decrementKernel(array.dtype as IndexType), 1, { address });
    }
  });
}

function sendToHost(state: CublasState, reduction: Reduction, options: StreamOptions): Pending {
  checkNotCapturing('Returning a result to the host, rather than into `out`,');
  const { context, resultSlots } = state.shared;
  const [dtype] = reduction.resultTypes;
  const result = new hostArrayTypes[dtype](1);
  const work = { stream: options.stream, reads: reduction.inputs, writes: [] };
  const { slot, stream } = state.enqueue({ ...work, scalars: 'device' }, (call) => {
    // After a failure the slot is not given back, since work that writes to it may be under way.
    const borrowed = resultSlots.borrow();
    if (isEmpty(reduction)) borrowed.bytes.fill(0);
    else enqueue(call, reduction, borrowed.address, dtype);
    return { slot: borrowed, stream: call.stream };
  });
  const fence = stream.fence();
  context.refCount.retain();
  fence.onSettled(() => {
    new Uint8Array(result.buffer).set(slot.bytes.subarray(0, result.byteLength));
    resultSlots.giveBack(slot);
    context.refCount.release();
  });
  const base = reduction.name === 'iamax' ? 1 : 0;
  return { fence, value: () => (convert(result, 'f64', { from: dtype })[0] as number) - base };
}

export async function reduceToHost(
  state: CublasState,
  check: CheckReduction,
  options: ResultOptions,
): Promise<number> {
  const reduction = check(['signal']);
  checkSignal(options.signal);
  const { fence, value } = sendToHost(state, reduction, options);
  await fence.wait(options.signal);
  return value();
}

export function reduceToHostSync(
  state: CublasState,
  check: CheckReduction,
  options: StreamOptions,
): number {
  const { fence, value } = sendToHost(state, check([]), options);
  fence.waitSync();
  return value();
}
