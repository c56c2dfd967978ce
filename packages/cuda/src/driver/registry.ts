import { HandleRegistry } from '@warpline/core/internal';
import type { ContextState } from '../context-state.ts';
import { rawDriver } from './driver.ts';

/** The driver's functions that release a handle, and when each is due. */
const stages = {
  cuStreamEndCapture: 'interrupt',
  cuStreamQuery: 'idle',
  cuEventDestroy_v2: 'contents',
  cuGraphDestroy: 'contents',
  cuGraphExecDestroy: 'contents',
  cuMemFree_v2: 'contents',
  cuMemFreeHost: 'contents',
  cuMemHostUnregister: 'contents',
  cuModuleUnload: 'contents',
  cuMemPoolDestroy: 'containers',
  cuStreamDestroy_v2: 'containers',
} as const;

/** `cuMemFreeAsync` needs a stream, so what it frees is listed under `cuMemFree_v2`. */
export type DriverRegistry = HandleRegistry<keyof typeof stages | 'cuMemFreeAsync'>;

/** The driver's objects in a context. */
export function driverRegistry(context: ContextState): DriverRegistry {
  const failure = (name: string, status: number): Error => context.failure(name, status);
  return new HandleRegistry(context, { open: rawDriver, stages, failure });
}
