import { delimiter, join } from 'node:path';
import { type Backend, type ErrorCode, NativeError } from '@warpline/core';
import {
  bindInterface,
  type CheckedInterface,
  checkStatuses,
  fromCString,
  type HandleOwner,
  HandleRegistry,
  openLibrary,
  outWord,
  perBackend,
  type RawInterface,
  statusName,
} from '@warpline/core/internal';
import * as constants from '../../generated/opencl-constants.ts';
import { openClInterface } from '../../generated/opencl-interface.ts';

type Table = typeof openClInterface;

/** OpenCL's functions through one backend. */
export interface OpenCl {
  readonly raw: RawInterface<Table>;
  /** For the functions that return a status: any but success is thrown. */
  readonly cl: CheckedInterface<Table>;
}

const FILE_NAMES: Readonly<Record<string, string>> = {
  win32: 'OpenCL.dll',
  darwin: '/System/Library/Frameworks/OpenCL.framework/OpenCL',
};

export const INSTALL_ADVICE =
  "Install a driver's OpenCL, or PoCL for the CPU: `apt install pocl-opencl-icd`.";

export function openClFailure(functionName: string, status: number, log?: string): NativeError {
  const exhausted = [constants.CL_MEM_OBJECT_ALLOCATION_FAILURE, constants.CL_OUT_OF_HOST_MEMORY];
  const code: ErrorCode = exhausted.includes(status) ? 'OUT_OF_MEMORY' : 'NATIVE_FAILURE';
  return new NativeError(
    { functionName, status, statusName: statusName(constants, status), log },
    code,
  );
}

/** Whether a call failed for want of memory. */
export function isExhaustion(error: unknown): boolean {
  return error instanceof NativeError && error.code === 'OUT_OF_MEMORY';
}

export const openClOf = perBackend((backend: Backend): OpenCl => {
  const name = FILE_NAMES[process.platform] ?? 'libOpenCL.so.1';
  const folders = process.env.WARPLINE_LIBRARY_PATH?.split(delimiter).filter(Boolean) ?? [];
  const candidates = [...folders.map((folder) => join(folder, name)), name];
  const raw = bindInterface(
    openLibrary(backend, 'OpenCL', candidates, INSTALL_ADVICE),
    openClInterface,
  );
  return { raw, cl: checkStatuses(raw, openClFailure) };
});

const STAGES = {
  clReleaseEvent: 'contents',
  clReleaseKernel: 'contents',
  clReleaseMemObject: 'contents',
  clReleaseProgram: 'containers',
  clReleaseCommandQueue: 'containers',
} as const;

/** Tracks the OpenCL objects that one context has created or retained. */
export type OpenClRegistry = HandleRegistry<keyof typeof STAGES>;

export function openClRegistry(owner: HandleOwner): OpenClRegistry {
  const open = (backend: Backend): OpenCl['raw'] => openClOf(backend).raw;
  return new HandleRegistry(owner, { open, stages: STAGES, failure: openClFailure });
}

/** A function that returns its result, and reports its status through its last argument. */
type Creation = (status: Int32Array) => bigint;

/**
 * Adapts a `Creation` to write through `out`. No JavaScript call, at which a Worker could be
 * terminated, comes between creating the object and storing its handle.
 */
export function writing(functionName: string, call: Creation): (out: BigUint64Array) => void {
  return (out) => {
    const status = new Int32Array(1);
    out[0] = call(status);
    if (status[0] !== 0) throw openClFailure(functionName, status[0] as number);
  };
}

/** The last three arguments of every `clGet...Info` function. */
export type Query = (
  size: number,
  value: ArrayBufferView | null,
  needed: BigUint64Array | null,
) => void;

/** An integer of up to 64 bits. */
export function queryNumber(query: Query): number {
  return Number(outWord((out) => query(8, out, null)));
}

export function queryBytes(query: Query): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(Number(outWord((needed) => query(0, null, needed))));
  if (bytes.length > 0) query(bytes.length, bytes, null);
  return bytes;
}

export function queryText(query: Query): string {
  return fromCString(queryBytes(query)).trim();
}
