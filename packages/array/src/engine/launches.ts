// The kernels of a program's steps, and where each finds its buffers.
import { alignUp } from '@warpline/core/library';
import {
  type BufferId,
  type CudaLaunch,
  emitCuda,
  type Location,
  type Node,
  type Program,
  routineOf,
  type Step,
} from '@warpline/fusion';

/** The scratch memory of scans, sorts and scatters follows the program's own workspace. */
export const SCRATCH_ALIGNMENT = 256;

/** `slot` is a position among a run's inputs and then its outputs, or -1 for its workspace. */
export interface Place {
  readonly slot: number;
  readonly byteOffset: number;
}

export function placeOf({ workspace }: Program, { buffer, byteOffset }: Location): Place {
  if (typeof buffer === 'string') return { slot: Number(buffer), byteOffset };
  return { slot: -1, byteOffset: (workspace.offsets.get(buffer) as number) + byteOffset };
}

/** Where the buffers that the kernels of a step name lie. */
export function placesOf(program: Program, step: Step): (buffer: BufferId) => Place {
  const places = new Map<BufferId, Place>();
  if (step.kind === 'kernel') {
    for (const buffer of [...step.reads, ...step.writes]) {
      places.set(buffer, placeOf(program, { buffer, byteOffset: 0 }));
    }
  } else {
    for (const [at, location] of step.locations.entries())
      places.set(at, placeOf(program, location));
    const byteOffset = alignUp(program.workspace.byteLength, SCRATCH_ALIGNMENT);
    places.set('scratch', { slot: -1, byteOffset });
  }
  return (buffer) => places.get(buffer) as Place;
}

export interface CudaLaunches {
  readonly scratchBytes: number;
  readonly launches: readonly {
    readonly code: CudaLaunch;
    placeOf(buffer: BufferId): Place;
  }[];
}

/** A step that calls a library has none. */
export function cudaLaunches(program: Program, step: Step): CudaLaunches {
  const { scratchBytes = 0, kernels = [] } =
    step.kind === 'kernel'
      ? { kernels: [emitCuda(step.nest)] }
      : (routineOf(step.nodes[0] as Node)?.cuda() ?? {});
  const places = placesOf(program, step);
  return { scratchBytes, launches: kernels.map((code) => ({ code, placeOf: places })) };
}
