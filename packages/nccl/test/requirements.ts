import { LoadError } from '@warpline/core';
import { findNccl } from '@warpline/nccl/internal';
import { importBackend, type Requirement } from '@warpline/testkit/vitest';

/** What a child needs to load NCCL, by the advice of the error here. Undefined if nothing helps. */
function findEnvironment(backend): Record<string, string> | undefined {
  try {
    findNccl(backend);
    return {};
  } catch (error) {
    if (!(error instanceof LoadError)) throw error;
    const advised = /LD_PRELOAD=(.*?), or/.exec(error.message)?.[1];
    return advised ? { LD_PRELOAD: advised } : undefined;
  }
}

const found = findEnvironment(await importBackend('ffi'));

export const needsNccl: Requirement = { missing: found ? undefined : 'NCCL' };

/** For children that use the real NCCL. It keeps them to loopback. */
export const ncclEnvironment = { ...found, NCCL_SOCKET_IFNAME: 'lo', NCCL_IB_DISABLE: '1' };
