export { type CheckedInterface, captureWouldWait } from '@warpline/core/internal';
export type { Surroundings } from './driver/connection.ts';
export { OpaqueArgument } from './kernels/opaque-argument.ts';
export { type Complex, elementCount } from './library/complex.ts';
export { LibraryContext, perContext } from './library/context.ts';
export { reserveOutput, withReservedOutputs } from './library/deferred.ts';
export { enqueue, type Work } from './library/enqueue.ts';
export { sizeClassOf } from './library/first-uses.ts';
export { enqueueGroup, HeldWork } from './library/group.ts';
export { type HandleOpening, HandleState, LibraryHandle, openHandle } from './library/handle.ts';
export {
  freeSpareMemory,
  type HostCopy,
  startHostCopy,
  wrapPinned,
} from './library/host-access.ts';
export { HostResult } from './library/host-result.ts';
export { type KernelLaunch, launchKernel } from './library/launch-kernel.ts';
export { BoundLibrary, Library, type LibraryDefinition, type Owned } from './library/library.ts';
export { createOpaqueArgument, type OpaqueArgumentOptions } from './library/opaque.ts';
export type { CallKinds } from './library/ordered-calls.ts';
export { loadOwnKernels, type OwnKernel } from './library/own-kernels.ts';
export { PlanWorkspace, type PlanWorkspaceOptions } from './library/plan-workspace.ts';
export {
  GRID_STRIDE_THREADS,
  gridStrideLoop,
  launchPtx,
  type PtxKernel,
  ptxOf,
} from './library/ptx-kernels.ts';
export { afterLastUse, watchReports } from './library/reports.ts';
export { ResultGuard } from './library/result-guard.ts';
export { maySplitK, SPLIT_K_TILE } from './library/split-k.ts';
export { LibraryStream } from './library/stream.ts';
export { StreamBinding } from './library/stream-binding.ts';
export { StreamWorkspaces, type Workspace } from './library/stream-workspaces.ts';
export { bindToolkitLibrary, type ToolkitLibrary, toolkitLibraries } from './library/toolkit.ts';
export {
  enqueueTriangularSolve,
  type StridedMatrices,
  type TriangularBlas,
  type TriangularCall,
  type TriangularSolve,
} from './library/triangular.ts';
export { awaitCopies, captureAlone, catchHeldBack, waitForUsers } from './library/tuning.ts';
export { Turns } from './library/turns.ts';
export type { SlicedConversion } from './memory/convert-in-turns.ts';
export { toDeviceArray } from './memory/device-array.ts';
export { checkDeviceArray, checkOnDevice } from './memory/operands.ts';
export { checkNotCapturing } from './streams/capture.ts';
