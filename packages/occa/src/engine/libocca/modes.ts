import type { DeviceMode } from '../../modes.ts';

/** What libocca 2.0 does in one mode. */
export interface ModeTraits {
  /** Its own name for the mode. */
  readonly name: string;
  /** Whether kernels are blocking calls on the host's memory. */
  readonly onHost: boolean;
  /** Whether memory has addresses rather than handles. */
  readonly hasAddresses: boolean;
  /** The kinds of memory that the host can touch too. It silently ignores a request for another. */
  readonly kinds: readonly ('pinned' | 'unified')[];
}

const BOTH = ['pinned', 'unified'] as const;

export const TRAITS: Readonly<Record<DeviceMode, ModeTraits>> = {
  Serial: { name: 'Serial', onHost: true, hasAddresses: true, kinds: BOTH },
  OpenMP: { name: 'OpenMP', onHost: true, hasAddresses: true, kinds: BOTH },
  CUDA: { name: 'CUDA', onHost: false, hasAddresses: true, kinds: BOTH },
  HIP: { name: 'HIP', onHost: false, hasAddresses: true, kinds: ['pinned'] },
  SYCL: { name: 'dpcpp', onHost: false, hasAddresses: true, kinds: BOTH },
  OpenCL: { name: 'OpenCL', onHost: false, hasAddresses: false, kinds: ['pinned'] },
  Metal: { name: 'Metal', onHost: false, hasAddresses: false, kinds: [] },
};
