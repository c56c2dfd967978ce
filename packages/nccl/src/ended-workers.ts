// A terminated Worker takes its watchdog with it, so another thread must abort its communicators.
import { CleanupEntry, HANDLE } from '@warpline/core/internal';
import type { LibraryContext } from '@warpline/cuda/library';
import { rawDriver } from '@warpline/cuda/raw';
import { rawNccl } from './native/library.ts';

export type { CleanupEntry };

/** The entry for a communicator that is about to be made. The watchdog zeroes its handle on closing it. */
export function abortWhenEnded({ backend, native }: LibraryContext): CleanupEntry {
  return new CleanupEntry(backend, () => ({
    stage: 'abort',
    enter: rawDriver(backend).cuCtxSetCurrent.prepare(native),
    call: rawNccl(backend).ncclCommAbort.prepare(HANDLE),
  }));
}
