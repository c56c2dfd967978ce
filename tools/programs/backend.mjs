// Runs the C kernel of saxpy.so through the backend that is named, on a background thread.
import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { bindInterface, openLibrary } from '@warpline/core/raw';

const backend = (await import(`@warpline/backend-${process.argv[2]}`)).loadBackend();
const { saxpy } = bindInterface(openLibrary(backend, 'The kernel', [resolve('saxpy.so')]), {
  saxpy: { result: 'void', parameters: ['i32', 'f64', 'pointer', 'pointer'] },
});
const [x, y] = [1, 2].map(() => Float64Array.from({ length: 100 }, Math.random));
const expected = y.map((value, at) => value + 2 * x[at]);
await backend.run([saxpy.prepare(y.length, 2, x, y)]);
assert.deepEqual(y, expected);
console.log(`ran a C kernel through ${backend.name}`);
