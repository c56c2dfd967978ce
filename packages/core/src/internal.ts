// What Warpline's own packages share. It is no public interface: any release may change it.

export * from './aborting.ts';
export * from './bytecode.ts';
export * from './cache.ts';
export { cacheDirectory } from './cache-folder.ts';
export * from './checks.ts';
export * from './cleanup/capture-lock.ts';
export { CleanupEntry, isWorker } from './cleanup/cleanup-entry.ts';
export { HANDLE, HANDLE_ADDRESS } from './cleanup/cleanup-list.ts';
export * from './cleanup/device-users.ts';
export * from './cleanup/ended-workers.ts';
export * from './cleanup/handle-registry.ts';
export * from './cleanup/leftovers.ts';
export { type Conversion, checkHolds, planHostArray, toHostArray } from './convert.ts';
export { debug } from './debug.ts';
export { checkDType, dtypeOf, holds, hostArrayTypes, isDType } from './dtype.ts';
export { describe, howToInstall, messageOf } from './errors.ts';
export * from './extent.ts';
export * from './factory-made.ts';
export * from './files.ts';
export * from './index.ts';
export * from './inspection.ts';
export * from './layout.ts';
export * from './libraries/driver.ts';
export {
  installCommand,
  type LibrarySpec,
  type LocatedLibrary,
  OLDEST_CAPABILITY_OF_CUDA_13,
} from './libraries/locator.ts';
export * from './libraries/open.ts';
export {
  installDirectory,
  installedDirectories,
  searchDirectories,
  thisHost,
} from './libraries/search-paths.ts';
export * from './libraries/specs.ts';
export * from './libraries/toolkit.ts';
export * from './macros.ts';
export * from './member-types.ts';
export * from './memory/early-collector.ts';
export * from './memory/foreign.ts';
export * from './memory/lending.ts';
export { deviceArrayOf } from './memory/memory.ts';
export * from './memory/memory-base.ts';
export * from './memory/native-buffer.ts';
export * from './memory/ranges.ts';
export { minifloatOf, minifloats } from './minifloat.ts';
export * from './native/bind-interface.ts';
export * from './native/c-data.ts';
export * from './native/checked-interface.ts';
export * from './native/select-backend.ts';
export * from './native/signature.ts';
export * from './native/thread-pool.ts';
export * from './ownership.ts';
export * from './parameters.ts';
export * from './scalars.ts';
export * from './turns.ts';
export * from './uncloneable.ts';
