// Only device code can set the value that a conditional node tests. This kernel copies it from an
// array. It is PTX, which the driver compiles, so that conditionals need no NVRTC.
import type { Driver } from '../driver/driver.ts';
import { type KeepingContext, loadInOrder } from '../streams/loading.ts';

const PTX = `.version 8.0
.target sm_50
.address_size 64
.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);
.visible .entry setConditional(.param .u64 handle, .param .u64 source, .param .u64 size) {
  .reg .pred %isByte;
  .reg .b32 %value;
  .reg .b64 %handle, %source, %size;
  ld.param.u64 %handle, [handle];
  ld.param.u64 %source, [source];
  ld.param.u64 %size, [size];
  setp.eq.u64 %isByte, %size, 1;
  @%isByte ld.u8 %value, [%source];
  @!%isByte ld.u32 %value, [%source];
  {
    .param .b64 first;
    .param .b32 second;
    st.param.b64 [first], %handle;
    st.param.b32 [second], %value;
    call.uni cudaGraphSetConditional, (first, second);
  }
  ret;
}`;

const kernels = new WeakMap<KeepingContext, () => bigint>();

/**
 * Gives a function for a step of `inOrder`, which enqueues setting a conditional's `handle` to the
 * element at `source`, with no bookkeeping.
 */
export function conditionalSetter(
  context: KeepingContext,
  { address, byteLength }: { readonly address: bigint; readonly byteLength: number },
): (cu: Driver, handle: bigint, stream: bigint) => void {
  const kernel =
    kernels.get(context) ??
    loadInOrder(context, PTX, 'setConditional', () => kernels.delete(context));
  kernels.set(context, kernel);
  return (cu, handle, stream) => {
    // Three pointers, and then the three values that they point to.
    const words = BigUint64Array.of(0n, 0n, 0n, handle, address, BigInt(byteLength));
    const values = context.backend.addressOf(words) + 24n;
    words.set([values, values + 8n, values + 16n]);
    cu.cuLaunchKernel(kernel(), 1, 1, 1, 1, 1, 1, 0, stream, words, null);
  };
}
