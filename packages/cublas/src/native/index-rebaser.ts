import { cString, outWord } from '@warpline/core/internal';
import type { ContextState, StreamState } from '@warpline/cuda/internal';

export type IndexType = 'i32' | 'i64';

function decrementKernel(bits: 32 | 64): string {
  return `
.visible .entry decrement_i${bits}(.param .u64 index) {
  .reg .u64 %address;
  .reg .s${bits} %value;
  ld.param.u64 %address, [index];
  ld.s${bits} %value, [%address];
  sub.s${bits} %value, %value, 1;
  st.s${bits} [%address], %value;
  ret;
}`;
}

/** PTX that every supported driver can compile, so that the package does not need NVRTC. */
export const DECREMENT_PTX: string = `.version 7.0
.target sm_50
.address_size 64
${decrementKernel(32)}
${decrementKernel(64)}
`;

/** BLAS counts from 1. This makes an index that stays on the device count from 0. */
export class IndexRebaser {
  readonly #context: ContextState;
  /** A kernel's argument, and after it the list of one pointer that leads to it. */
  readonly #arguments = new BigUint64Array(2);
  #module: bigint | undefined;

  constructor(context: ContextState) {
    this.#context = context;
  }

  enqueue(stream: StreamState, address: bigint, dtype: IndexType): void {
    const { cu, backend } = this.#context;
    this.#module ??= this.#load();
    const module = this.#module;
    const kernel = outWord((out) => cu.cuModuleGetFunction(out, module, `decrement_${dtype}`));
    this.#arguments.set([address, backend.addressOf(this.#arguments)]);
    const pointers = this.#arguments.subarray(1);
    cu.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream.native, pointers, null);
  }

  #load(): bigint {
    const context = this.#context;
    const image = cString(DECREMENT_PTX);
    const module = context.estate.create('cuModuleUnload', (out) =>
      context.cu.cuModuleLoadDataEx(out, image, 0, null, null),
    );
    context.atEnd(() => context.estate.release('cuModuleUnload', module));
    return module;
  }
}
