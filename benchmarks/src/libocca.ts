import assert from 'node:assert/strict';
import { join, resolve } from 'node:path';

/** A path within the installed libocca. */
export function inLibocca(path: string): string {
  const { OCCA_DIR } = process.env;
  if (!OCCA_DIR) throw new Error('OCCA_DIR does not name an installed libocca');
  return join(resolve(OCCA_DIR), path);
}

/** The two translators name and shape their kernels differently, but neither may leave one out. */
export function assertHoldsKernels(code: string, kernels: readonly { name: string }[]): void {
  assert.ok(kernels.length > 0, 'The file has no kernel');
  for (const { name } of kernels) {
    assert.match(code, new RegExp(`__global__[^;{]*${name}`), `The kernel ${name} is missing`);
  }
}
