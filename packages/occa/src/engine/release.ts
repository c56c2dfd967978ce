import type { Backend, NativeCall } from '@warpline/core';
import { bequeath, leavesEstate, type Stage } from '@warpline/core/internal';

/** The freeing of one native object. */
export interface Release {
  /** Frees it now. */
  run(): void;
  /** For an object that has been given away: it then outlives the Worker that made it. */
  disinherit(): void;
}

/** Should this thread be a Worker that ends before `free` has run, another makes the same `call`. */
export function releaseOf(
  backend: Backend,
  stage: Stage,
  call: () => NativeCall,
  free: () => void,
): Release {
  let withdraw = leavesEstate ? bequeath(backend, stage, call()) : undefined;
  function disinherit(): void {
    withdraw?.();
    withdraw = undefined;
  }
  function run(): void {
    disinherit();
    free();
  }
  return { run, disinherit };
}
