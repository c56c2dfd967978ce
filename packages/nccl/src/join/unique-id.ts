import { types } from 'node:util';
import { ArgumentError, type Backend, type BackendChoice } from '@warpline/core';
import { checkOptions, describe } from '@warpline/core/library';
import { resolveBackend } from '@warpline/cuda/raw';
import { NCCL_UNIQUE_ID_BYTES } from '../generated/nccl-constants.ts';
import { failedCall, ncclFailure, rawNccl } from '../native/library.ts';

export async function makeUniqueId(backend: Backend): Promise<Uint8Array> {
  const nccl = rawNccl(backend);
  const id = new Uint8Array(NCCL_UNIQUE_ID_BYTES);
  const [status] = await backend.run([nccl.ncclGetUniqueId.prepare(id)]);
  if (status !== 0) throw ncclFailure(failedCall(nccl, 'ncclGetUniqueId', status as number));
  return id;
}

/**
 * The 128 bytes by which ranks find each other, for you to pass to all of them. They name a socket
 * that this process now listens on, so it must live until all have joined. An id serves one join.
 */
export async function createUniqueId(
  options: { readonly backend?: BackendChoice | undefined } = {},
): Promise<Uint8Array> {
  checkOptions(options, 'options', ['backend']);
  return makeUniqueId(await resolveBackend(options.backend));
}

/** A copy of `value`, if that can be an id. */
export function checkUniqueId(value: unknown): Uint8Array {
  const expected = `the ${NCCL_UNIQUE_ID_BYTES} bytes from createUniqueId()`;
  if (!types.isUint8Array(value) || value.length !== NCCL_UNIQUE_ID_BYTES) {
    throw new ArgumentError('id', expected, describe(value));
  }
  if (value.every((byte) => byte === 0)) throw new ArgumentError('id', expected, 'only zeros');
  return Uint8Array.from(value);
}
