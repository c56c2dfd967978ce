import { NativeError, type NativeResult, type RunCalls } from '@warpline/core';
import {
  bindInterface,
  cStringArray,
  fromCString,
  type OpenLibrary,
  type RawInterface,
  statusName,
} from '@warpline/core/internal';
import { nvJitLinkInputType, nvJitLinkResult } from '../generated/nvjitlink-constants.ts';
import { nvJitLinkInterface } from '../generated/nvjitlink-interface.ts';
import type { ImageKind } from '../image-format.ts';

export function bindNvJitLink(library: OpenLibrary): RawInterface<typeof nvJitLinkInterface> {
  // CUDA 12's library exports its functions under versioned names only.
  const symbol = (name: string): bigint | undefined =>
    library.symbol(name) ?? library.symbol(`__${name}_12_0`);
  return bindInterface({ ...library, symbol }, nvJitLinkInterface);
}

const inputTypes = {
  cubin: nvJitLinkInputType.NVJITLINK_INPUT_CUBIN,
  ptx: nvJitLinkInputType.NVJITLINK_INPUT_PTX,
  ltoir: nvJitLinkInputType.NVJITLINK_INPUT_LTOIR,
  fatbin: nvJitLinkInputType.NVJITLINK_INPUT_FATBIN,
  object: nvJitLinkInputType.NVJITLINK_INPUT_OBJECT,
  library: nvJitLinkInputType.NVJITLINK_INPUT_LIBRARY,
};

/** One link, as plain data. */
export interface LinkJob {
  readonly inputs: readonly {
    readonly name: string;
    readonly kind: ImageKind;
    readonly image: Uint8Array;
  }[];
  readonly flags: readonly string[];
  readonly output: 'cubin' | 'ptx';
}

/** What a link gave. The image is empty where the inputs cannot give the output wanted. */
export interface LinkOutput {
  readonly image: Uint8Array;
  readonly log: string;
}

type Part = 'ErrorLog' | 'InfoLog' | 'LinkedCubin' | 'LinkedPtx';

/** One link, from creation to destruction, on one thread as its handle requires. */
export async function runNvJitLink(
  library: OpenLibrary,
  run: RunCalls,
  { inputs, flags, output }: LinkJob,
): Promise<LinkOutput> {
  const raw = bindNvJitLink(library);
  const handleOut = new BigUint64Array(1);
  const [created] = await run([
    raw.nvJitLinkCreate.prepare(handleOut, flags.length, cStringArray(library.backend, flags)),
  ]);
  // A failed creation may still give a handle, with the reason in its log.
  const handle = handleOut[0] as bigint;

  async function read(part: Part): Promise<Uint8Array> {
    const size = new BigUint64Array(1);
    if (handle) await run([raw[`nvJitLinkGet${part}Size`].prepare(handle, size)]);
    const bytes = new Uint8Array(Number(size[0]) + 1);
    if (size[0]) await run([raw[`nvJitLinkGet${part}`].prepare(handle, bytes)]);
    return bytes.subarray(0, -1);
  }

  async function check(functionName: string, result: NativeResult, note = ''): Promise<void> {
    if (result === 0) return;
    const status = result as number;
    const log = note + fromCString(await read('ErrorLog'));
    throw new NativeError({
      functionName,
      status,
      statusName: statusName(nvJitLinkResult, status),
      log,
    });
  }

  try {
    await check('nvJitLinkCreate', created);
    for (const { name, kind, image } of inputs) {
      // Copied because an array that arrived in an IPC message may be misaligned.
      const data = new Uint8Array(image);
      const [added] = await run([
        raw.nvJitLinkAddData.prepare(handle, inputTypes[kind], data, data.length, name),
      ]);
      await check('nvJitLinkAddData', added, `The input is ${name}.\n`);
    }
    const [completed] = await run([raw.nvJitLinkComplete.prepare(handle)]);
    await check('nvJitLinkComplete', completed);
    const log = fromCString(await read('InfoLog')) + fromCString(await read('ErrorLog'));
    return { image: await read(output === 'ptx' ? 'LinkedPtx' : 'LinkedCubin'), log };
  } finally {
    if (handle) await run([raw.nvJitLinkDestroy.prepare(handleOut)]);
  }
}
