// Builds the addon in a clone. Where this machine cannot, says so and leaves the work to the FFI
// backend, unless `--required` is given: a tarball must not go out without the binary.
import { fileURLToPath } from 'node:url';
import { compileAddon, obstacle } from './toolchain.mjs';

const reason = obstacle();
if (!reason) {
  process.exitCode = compileAddon(fileURLToPath(new URL('..', import.meta.url))) ? 0 : 1;
} else if (process.argv.includes('--required')) {
  console.error(`The N-API addon cannot be built, because ${reason}.`);
  process.exitCode = 1;
} else {
  console.log(`The N-API addon is not built, because ${reason}. Going on with the FFI backend.`);
}
