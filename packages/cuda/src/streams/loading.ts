// The loads that work needs on its way to the device.
import { cString } from '@warpline/core/internal';
import { CUlimit } from '@warpline/core/raw';
import type { DriverConnection } from '../driver/connection.ts';
import { capturing } from './capture.ts';
import { isClear, type Load, LoadBarrier, type LoadStatus } from './load-barrier.ts';

/** That of the running capture. It stands before the whole capture, which cannot be made in parts. */
export const captureBarrier: { current: LoadBarrier | undefined } = { current: undefined };

/**
 * Call just before adding, with `inOrder`, a step that needs `load`. On a busy device this holds that
 * step back. Where the result gives no status, the step must do the loading itself.
 */
export function awaitLoad(context: DriverConnection, load: Load): LoadStatus {
  if (capturing.current) return captureBarrier.current?.add(context, load) ?? (() => undefined);
  if (!load.isSlow && isClear(context)) return () => undefined;
  const barrier = new LoadBarrier();
  const status = barrier.add(context, load);
  barrier.close();
  return status;
}

/** A context that can keep a module until its end. */
export interface KeepingContext extends DriverConnection {
  atEnd(action: () => void): void;
}

/**
 * Loads a module of one kernel, which lasts as long as the context. The result gives its `CUfunction`
 * to any later step of `inOrder`. `onFailure` hears that it never will.
 */
export function loadInOrder(
  context: KeepingContext,
  ptx: string,
  name: string,
  onFailure: () => void,
): () => bigint {
  const entry = context.registry.reserve('cuModuleUnload');
  const module = entry.handleSlot ?? new BigUint64Array(new ArrayBuffer(8));
  const kernel = new BigUint64Array(1);
  const args = [module, cString(ptx), 0, null, null] as const;
  const statusOf = awaitLoad(context, { call: context.direct.cuModuleLoadDataEx.prepare(...args) });
  context.atEnd(() => {
    context.makeCurrent();
    if (entry.handle !== 0n) entry.release(context.direct.cuModuleUnload.unchecked, entry.handle);
  });
  context.inOrder((cu) => {
    try {
      entry.fill((out) => {
        if (statusOf() !== 0) cu.cuModuleLoadDataEx(...args);
        out.set(module);
      });
      cu.cuModuleGetFunction(kernel, entry.handle, name);
    } catch (error) {
      onFailure();
      throw error;
    }
  });
  return () => kernel[0] as bigint;
}

/** The driver's own limit at the start, up to which no kernel needs more memory for its stacks. */
export const USUAL_STACK_BYTES = 1024;

/** The largest stack that has been asked for in each context. */
const stackBytes = new WeakMap<DriverConnection, number>();

/**
 * Call before a launch whose threads each need a stack of `byteLength`. For a larger one than any before,
 * the driver would wait for the whole device, and then allocate for all the threads that it can hold.
 */
export function reserveStack(context: DriverConnection, byteLength: number): void {
  const { direct } = context;
  if (byteLength <= (stackBytes.get(context) ?? 0)) return;
  stackBytes.set(context, byteLength);
  const limit = new BigUint64Array(1);
  context.cu.cuCtxGetLimit(limit, CUlimit.CU_LIMIT_STACK_SIZE);
  if (byteLength <= Number(limit[0])) return;
  // If this is not made, or fails, the launch tries the same.
  const call = direct.cuCtxSetLimit.prepare(CUlimit.CU_LIMIT_STACK_SIZE, byteLength);
  awaitLoad(context, { call, isSynchronizing: true });
}
