// A GPU may be newer than the NVRTC that is installed. Its driver can still finish PTX for an older one.
import type { Backend } from '@warpline/core';
import { gpuCapabilities } from '@warpline/core/internal';
import { capabilityOf, supportedCapabilities } from './nvrtc.ts';
import type { Job } from './options.ts';

/** The newest GPU that every NVRTC of a major version knows. Asking NVRTC would mean loading it. */
const ALWAYS_KNOWN: Readonly<Record<number, number>> = { 12: 90, 13: 121 };

/** The job as one for PTX, if it is for a GPU in use that the NVRTC of `cudaMajor` has no cubin for. */
export function adaptToGpu(job: Job, backend: Backend, cudaMajor: number): Job {
  const capability = capabilityOf(job.arch);
  if (job.arch !== `sm_${capability}`) return job;
  if (capability <= (ALWAYS_KNOWN[cudaMajor] ?? 0)) return job;
  if (!gpuCapabilities(backend).includes(capability)) return job;
  const best = Math.max(...supportedCapabilities(backend).filter((each) => each <= capability));
  return best === capability ? job : { ...job, arch: `compute_${best}`, output: 'ptx' };
}
