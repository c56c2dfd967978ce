import type { Backend } from '@warpline/core';
import { checkString, runScoped } from '@warpline/core/internal';
import { activeNvtx } from './nvtx.ts';

/** A named span of time in a profiler. It may outlast an `await`, and overlap others. */
export interface ProfilerRange extends Disposable {
  /** Ends the range. It may be called again. */
  dispose(): void;
}

function rangeEndedBy(dispose: () => void): ProfilerRange {
  return { dispose, [Symbol.dispose]: dispose };
}

const UNOBSERVED = Object.freeze(rangeEndedBy(() => {}));

export function startRange(backend: Backend, name: string): ProfilerRange {
  checkString(name, 'name');
  const nvtx = activeNvtx(backend);
  if (!nvtx) return UNOBSERVED;
  let id: bigint | undefined = nvtx.nvtxRangeStartA(name);
  return rangeEndedBy(() => {
    if (id !== undefined) nvtx.nvtxRangeEnd(id);
    id = undefined;
  });
}

/** NVTX keeps these ranges on a stack for each thread, so they cannot span an `await`. */
export function withRange<R>(backend: Backend, name: string, work: () => R): R {
  checkString(name, 'name');
  const nvtx = activeNvtx(backend);
  nvtx?.nvtxRangePushA(name);
  try {
    return runScoped('withRange', work);
  } finally {
    nvtx?.nvtxRangePop();
  }
}

/** Marks one of Warpline's own slow steps. */
export function startStep(backend: Backend, step: string): ProfilerRange {
  return startRange(backend, `warpline: ${step}`);
}
