// What passes between `link` and the process in which nvJitLink runs.
import type { ErrorCode, NativeFailure } from '@warpline/core';
import type { LinkJob, LinkOutput } from './nvjitlink.ts';

export interface LinkRequest extends LinkJob {
  /** Undefined selects the first backend that loads. */
  readonly backend: 'napi' | 'ffi' | undefined;
  readonly libraryPath: string;
}

export type LinkReply =
  | { readonly linked: LinkOutput }
  | { readonly refused: NativeFailure }
  | { readonly unloadable: readonly string[] }
  | { readonly failed: { readonly code: ErrorCode; readonly message: string } };

export interface LinkMessage {
  readonly linkReply: LinkReply;
}

/**
 * Written to stderr after each link. Stderr may lag behind the reply, so the parent waits for this.
 */
export const END_OF_CONSOLE = '\0end of link\0';
