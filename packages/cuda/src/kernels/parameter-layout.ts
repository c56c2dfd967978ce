import { CUresult } from '@warpline/core/raw';
import type { DriverConnection } from '../driver/connection.ts';

/** Where a parameter lies in the buffer that a kernel is launched with. */
export interface ParameterPlace {
  readonly byteOffset: number;
  readonly byteLength: number;
}

/** The driver knows each parameter's place and size, though not its type. It needs CUDA 12.4. */
export function parameterLayout(context: DriverConnection, kernel: bigint): ParameterPlace[] {
  const places: ParameterPlace[] = [];
  const out = new BigUint64Array(2);
  context.makeCurrent();
  for (;;) {
    const status = context.raw.cuFuncGetParamInfo(kernel, places.length, out, out.subarray(1));
    if (status === CUresult.CUDA_ERROR_INVALID_VALUE) return places;
    if (status !== 0) throw context.failure('cuFuncGetParamInfo', status);
    places.push({ byteOffset: Number(out[0]), byteLength: Number(out[1]) });
  }
}
