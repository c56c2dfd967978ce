// The sizes of a kernel's parameters as its image states them. Drivers before CUDA 12.4 do not tell.
import { WarplineError } from '@warpline/core';
import { elfSections } from '../image-format.ts';
import { cubinAttributes, readImages } from '../image-parts.ts';
import type { ObjectCode } from '../object-code.ts';
import { ptxEntries } from '../ptx.ts';

/** Each has the parameter's ordinal at byte 4. The second is for kernels with over 4 KiB of parameters. */
const EIATTR_KPARAM_INFO = 0x17;
const EIATTR_KPARAM_INFO_V2 = 0x45;

function sizesInCubin(bytes: Buffer, symbol: string): number[] | undefined {
  const section = elfSections(bytes).find(({ name }) => name === `.nv.info.${symbol}`);
  if (!section) return undefined;
  const sizes: number[] = [];
  for (const { id, data } of cubinAttributes(section.data)) {
    if (id === EIATTR_KPARAM_INFO) sizes[data.readUInt16LE(4)] = data.readUInt32LE(8) >>> 18;
    if (id === EIATTR_KPARAM_INFO_V2) sizes[data.readUInt16LE(4)] = data.readUInt16LE(8);
  }
  return Array.from(sizes, (size) => size ?? 0);
}

function sizesInPtx(bytes: Buffer, symbol: string): number[] | undefined {
  const entry = ptxEntries(bytes.toString('latin1')).find((each) => each.symbol === symbol);
  return entry?.parameters.map(({ byteLength }) => byteLength);
}

/** Throws `UNSUPPORTED` where no image that has the kernel can be read. */
export function parameterSizes(code: ObjectCode, symbol: string): number[] {
  const sizes = readImages(code, {
    ptx: (bytes) => sizesInPtx(bytes, symbol),
    cubin: (bytes) => sizesInCubin(bytes, symbol),
  }).find(Boolean);
  if (sizes) return sizes;
  throw new WarplineError(
    'UNSUPPORTED',
    `The parameters of ${symbol} cannot be read from ${code.name}, and drivers before CUDA 12.4 do not ` +
      'tell them. If it is a compressed fatbin, build it with `nvcc --no-compress`. Or update the driver.',
  );
}
