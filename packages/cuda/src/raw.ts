export type { NativeCall, Pointer } from '@warpline/core';
export * from '@warpline/core/internal/driver';
export type {
  Declaration,
  InterfaceTable,
  OpenLibrary,
  RawFunction,
  RawInterface,
} from '@warpline/core/raw';
export { bindInterface, openLibrary } from '@warpline/core/raw';
export { resolveBackend } from './backends.ts';
export { rawNvrtc } from './compile/nvrtc.ts';
export { type RawDriver, rawDriver } from './driver/driver.ts';
export * from './generated/nvjitlink-constants.ts';
export { nvJitLinkInterface } from './generated/nvjitlink-interface.ts';
export * from './generated/nvrtc-constants.ts';
export { nvrtcInterface } from './generated/nvrtc-interface.ts';
export { rawNvJitLink } from './link/link.ts';
