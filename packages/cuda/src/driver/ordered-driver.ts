// The driver as a context uses it: each call keeps its order with those in the backlog.
import type { NativeArgument, NativeResult } from '@warpline/core';
import { mapLazily } from '@warpline/core/internal';
import { CUresult } from '@warpline/core/raw';
import { backlog } from './backlog.ts';
import type { RawDriver } from './driver.ts';

/** These only enqueue, and their arguments stay valid: a struct among them is made for the one call. */
const CAN_WAIT = /^cu(Mem(cpy|set|Prefetch)\w*Async|EventRecord|StreamWaitEvent|StreamWriteValue)/;
const QUERIES = /^cu(Stream|Event)Query$/;
/** These wait for enqueued work, enqueue in some other way, or change what a waiting call would do. */
const CANNOT_WAIT =
  /Synchronize|Launch|Memcpy|Memset|FreeAsync|Capture|FuncSet|Graph|Stream(Wait|Batch|Add|Attach)/;

type Call = (...args: NativeArgument[]) => NativeResult;

/** `callLater` is given each call that can wait, and answers for its failure. */
export function orderedDriver(
  raw: RawDriver,
  callLater: (name: string, call: () => NativeResult, handles: readonly unknown[]) => void,
): RawDriver {
  function ordered(name: string, call: Call): Call {
    return (...args) => {
      if (!backlog.isActive) return call(...args);
      if (CAN_WAIT.test(name)) {
        callLater(name, () => call(...args), args);
        return 0;
      }
      if (!QUERIES.test(name)) backlog.flush();
      else if (backlog.names(args[0])) return CUresult.CUDA_ERROR_NOT_READY;
      return call(...args);
    };
  }
  return mapLazily(raw, (name) => {
    const direct = raw[name as keyof RawDriver];
    const isOrdered = [CAN_WAIT, QUERIES, CANNOT_WAIT].some((names) => names.test(name));
    if (!isOrdered || !direct.available) return direct;
    const unchecked = ordered(name, direct.unchecked);
    return Object.assign(ordered(name, direct as unknown as Call), direct, { unchecked });
  });
}
