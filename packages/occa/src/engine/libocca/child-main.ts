// The body of the process that `inChild` starts.
import { NativeError } from '@warpline/core';
import { messageOf, outWord } from '@warpline/core/internal';
import { resolveBackend } from '../../backends.ts';
import type { ChildRequest } from './child.ts';
import { Shim } from './shim.ts';

/** Large, because a failure's message includes the compiler's whole output. */
const LONGEST_REASON_BYTES = 2 ** 20;

const { backend: name, shim: path, build }: ChildRequest = JSON.parse(process.argv[2] as string);
try {
  const backend = await resolveBackend(name === 'napi' ? name : 'ffi');
  const shim = new Shim(backend, backend.open(path), LONGEST_REASON_BYTES);
  if (build) {
    const device = outWord((out) => shim.call('open', ...build.device, out));
    outWord((out) => shim.call('build', device, ...build.kernel, null, 0, out));
  }
} catch (error) {
  process.stderr.write(`${error instanceof NativeError ? error.log : messageOf(error)}\n`);
  process.exitCode = 1;
}
