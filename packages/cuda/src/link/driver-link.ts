import type { NativeCall, RunCalls } from '@warpline/core';
import { copyFromNative } from '@warpline/core/internal';
import { CUjitInputType } from '@warpline/core/raw';
import type { DriverConnection } from '../driver/connection.ts';
import { nativeImage, type ObjectCode } from '../object-code.ts';
import type { JitSettings } from './jit-options.ts';

export interface DriverInput {
  readonly code: ObjectCode;
  readonly name: string;
  readonly settings: JitSettings;
}

const inputTypes: Readonly<Record<string, number>> = {
  cubin: CUjitInputType.CU_JIT_INPUT_CUBIN,
  ptx: CUjitInputType.CU_JIT_INPUT_PTX,
  fatbin: CUjitInputType.CU_JIT_INPUT_FATBINARY,
  object: CUjitInputType.CU_JIT_INPUT_OBJECT,
  library: CUjitInputType.CU_JIT_INPUT_LIBRARY,
};

/**
 * One link by the driver, from creation to destruction, and the cubin that it made. All of it runs
 * on one thread: a `CUlinkState` that moves between threads corrupts the heap.
 */
export async function runDriverLink(
  context: DriverConnection,
  run: RunCalls,
  settings: JitSettings,
  inputs: readonly DriverInput[],
): Promise<Uint8Array> {
  const { raw, backend } = context;
  const held = { destroy: raw.cuLinkDestroy.prepare(0n).address, handle: new BigUint64Array(1) };
  async function check(functionName: string, call: NativeCall, note = ''): Promise<void> {
    const [status] = await run([call], held);
    if (status === 0) return;
    const log = note + settings.errorLog;
    throw context.failure(functionName, status as number, { log, code: 'LINK_FAILED' });
  }

  const added = inputs.map((input) => ({ ...input, image: nativeImage(input.code) }));
  const out = new BigUint64Array(2);
  await check('cuCtxSetCurrent', raw.cuCtxSetCurrent.prepare(context.native));
  await check('cuLinkCreate_v2', raw.cuLinkCreate_v2.prepare(...settings.arguments, held.handle));
  const link = held.handle[0] as bigint;
  try {
    for (const { code, name, image, settings: own } of added) {
      const type = inputTypes[code.kind] as number;
      const call = raw.cuLinkAddData_v2.prepare(
        link,
        type,
        image,
        image.length,
        name,
        ...own.arguments,
      );
      await check('cuLinkAddData_v2', call, `The input is ${name}.\n`);
    }
    await check('cuLinkComplete', raw.cuLinkComplete.prepare(link, out, out.subarray(1)));
    return copyFromNative(backend, out[0] as bigint, new Uint8Array(Number(out[1])));
  } finally {
    await run([raw.cuLinkDestroy.prepare(link)]);
    // Keeps `added` reachable until here, since the driver may still use its images and options.
    added.length = 0;
  }
}
