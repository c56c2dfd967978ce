import { LoadError } from '@warpline/core';
import { findNccl } from '@warpline/nccl/raw';
import { importBackend, type Requirement } from '@warpline/testkit/vitest';

function isInstalled(backend): boolean {
  try {
    return Boolean(findNccl(backend));
  } catch (error) {
    if (error instanceof LoadError) return false;
    throw error;
  }
}

export const needsNccl: Requirement = {
  missing: isInstalled(await importBackend('ffi')) ? undefined : 'NCCL',
};
