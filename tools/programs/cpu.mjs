// Tries what differs between platforms in CPU kernels, in the modes that follow the backend's name.
// It needs longs.okl beside it, and a temporary folder of its own.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { Worker } from 'node:worker_threads';
import { createDevice } from '@warpline/occa';

const [backend, ...modes] = process.argv.slice(2);
const librariesInTemporaryFolder = () =>
  readdirSync(tmpdir(), { recursive: true }).filter((name) => /\.(dll|so)$/.test(name));

// Wine, unlike 64-bit Windows, keeps exception handlers in a list that it orders by stack address. On
// koffi's own stack the last of them, which ends the process, then comes before a kernel's `catch`.
const canThrow = process.platform !== 'win32' || backend !== 'ffi';

const SUMS = `@kernel void sums(const int n, const int step, const double *x, double *total) {
  for (int b = 0; b < n / 64; ++b; @outer) {
    @shared double part[64];
    @exclusive double own;
    for (int t = 0; t < 64; t += step; @inner) own = part[t] = x[64 * b + t];
    for (int t = 0; t < 64; t += step; @inner) { @atomic *total += own * part[63 - t]; }
  }
}`;

for (const mode of modes) {
  const device = await createDevice({ mode });
  assert.equal(device.backend.name, backend);

  const longs = await device.buildKernel({ file: 'longs.okl' });
  const [y, first] = [device.zeros('i64', 10), 2n ** 33n];
  assert.equal(y.address % 128n, 0n);
  longs.run(first, { tag: 1, value: -(2n ** 50n) }, y);
  assert.deepEqual(
    [...y.readSync()],
    [
      ...[first + 2n ** 40n, 10n ** 10n, 1n - 2n ** 50n, 2n * first + 3_000_000_000n],
      ...[2n ** 63n - 1n, 2n ** 56n - 1n, 24n, 2n ** 31n, 10n ** 10n + 3n, 2n * first + 1n],
    ],
  );
  longs.dispose();

  // Each round loads the library anew, under OpenMP's threads, which have caught its exceptions.
  const data = Float64Array.from({ length: 4096 }, (_, index) => index % 13);
  const expected = data.reduce((sum, value, index) => sum + value * data[index ^ 63], 0);
  const x = device.from(data);
  for (let round = 0; round < 10; round++) {
    const [sums, total] = [await device.buildKernel({ source: SUMS }), device.zeros('f64', 1)];
    const pending = sums.runAsync(x.length, 1, x, total);
    assert.equal(total.readSync()[0], expected);
    await pending;
    if (canThrow)
      await assert.rejects(sums.runAsync(x.length, 0, x, total), /never takes it to its bound/);
    sums.dispose();
  }

  // In C, `long` is the platform's.
  const native = await device.buildKernel({
    name: 'store',
    okl: { enabled: false },
    compiler_language: 'C',
    source: 'void store(long a, unsigned long int b, double *y) { *y = a + 0.5 * b + sizeof a; }',
  });
  native.run(-100, 6, x);
  assert.equal(x.readSync()[0], process.platform === 'win32' ? -93 : -89);
  native.dispose();

  const wrong = SUMS.replace('x[64 * b + t]', 'missing(t)');
  await assert.rejects(device.buildKernel({ source: wrong }), ({ diagnostics }) => {
    assert.equal(diagnostics[0].line, 5);
    return true;
  });
  await device[Symbol.asyncDispose]();
}
assert.deepEqual(librariesInTemporaryFolder(), []);

// This kernel is still loaded when its thread ends. The next process must find its file gone.
const inWorker = `import('@warpline/occa').then(async ({ createDevice }) => {
  const device = await createDevice({ mode: 'Serial' });
  await device.buildKernel({ source: ${JSON.stringify(SUMS)} });
})`;
await new Promise((resolve, reject) =>
  new Worker(inWorker, { eval: true }).on('exit', resolve).on('error', reject),
);
console.log(`ran ${modes.join(' and ')} kernels through ${backend}`);
