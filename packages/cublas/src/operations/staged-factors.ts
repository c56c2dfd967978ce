// When cuBLAS sees a `beta` of 1 and a result in place, it rounds the product to the result's type
// and has the memory system add it, which rounds again. It cannot see factors on the device.
import type { Call } from '../native/call.ts';
import type { Operand } from '../operands.ts';
import type { Product } from './product.ts';

/** The bits of an f32 1. */
const ONE = 0x3f80_0000;
/** Past the scales of `matmul`, and aligned as cuBLASLt wants. */
const [BETA_OFFSET, ALPHA_OFFSET] = [64n, 80n];

const bitsOf = (f32: Uint8Array): number =>
  new DataView(f32.buffer, f32.byteOffset).getUint32(0, true);

/** Whether `alpha` and `beta` must lie on the device, for a 16-bit result to be rounded only once. */
export function needsStagedFactors(
  { result, beta }: Product,
  addend: Operand | undefined,
): boolean {
  return result.elementBytes === 2 && addend?.address === result.address && bitsOf(beta) === ONE;
}

/** Writes those of such a product to the stream's workspace, and gives their addresses. */
export function stageFactors(
  { stream, workspace }: Call,
  { alpha }: Product,
): [alpha: bigint, beta: bigint] {
  const write = (offset: bigint, bits: number): bigint => {
    const address = workspace.stagingAddress + offset;
    stream.context.driver.cuMemsetD32Async(address, bits, 1, stream.native);
    return address;
  };
  const one = write(BETA_OFFSET, ONE);
  return [bitsOf(alpha) === ONE ? one : write(ALPHA_OFFSET, bitsOf(alpha)), one];
}
