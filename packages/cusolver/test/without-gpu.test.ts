// Argument checks and the choice of routines, on the fake driver and libraries that compute nothing.
import { type Context, createContext } from '@warpline/cuda';
import { type Cusolver, createCusolver } from '@warpline/cusolver';
import { cusolverInterface, cusolverStatus_t, rawCusolver } from '@warpline/cusolver/raw';
import { fakeDriverControls, fakeDriverPath, hasCCompiler, runScript } from '@warpline/testkit';
import { describeBackends, importBackend, needs } from '@warpline/testkit/vitest';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { standInFor } from './stand-in.js';

if (hasCCompiler()) vi.stubEnv('WARPLINE_LIBRARY_PATH', fakeDriverPath());

test('importing the package loads nothing native', async () => {
  const outcome = await runScript(
    `await Promise.all([import('@warpline/cusolver'), import('@warpline/cusolver/raw')]);
     const { sharedObjects } = process.report.getReport();
     console.log(sharedObjects.filter((path) => /libcu|\\.node$/.test(path)).length);`,
    { cwd: new URL('.', import.meta.url) },
  );
  expect(outcome).toEqual({ status: 0, stdout: '0\n', stderr: '' });
});

describeBackends('without a GPU', [needs.compiler, needs.cusolver, needs.nvrtc], (name) => {
  let standIn: ReturnType<typeof standInFor>;
  let gpu: Context;
  let solver: Cusolver;
  let owned: { dispose(): void }[];

  const keep = (resource) => {
    owned.push(resource);
    return resource;
  };
  const array = (length: number, dtype = 'f32') => keep(gpu.alloc(dtype, length));
  const routines = (): string[] =>
    standIn.calls.map((call) => call.name).filter((each) => !/Create|Set|bufferSize/.test(each));

  beforeEach(async () => {
    standIn = standInFor(await importBackend(name));
    owned = [];
    gpu = keep(await createContext({ backend: standIn.backend }));
    solver = keep(await createCusolver(gpu));
  });

  afterEach(async () => {
    for (const resource of owned) resource.dispose();
    const { fakeLiveObjects } = fakeDriverControls(await importBackend(name));
    await vi.waitFor(() => expect(fakeLiveObjects()).toBe(0), { interval: 1, timeout: 10_000 });
  });

  test('the real library answers through its table', async () => {
    const raw = rawCusolver(await importBackend(name));
    expect(Object.keys(raw)).toEqual(Object.keys(cusolverInterface));
    const version = new Int32Array(1);
    expect(raw.cusolverGetVersion(version)).toBe(0);
    expect(version[0]).toBeGreaterThanOrEqual(11_000);
  });

  const solve = (options, a = array(4), b = array(2), x = array(2)) =>
    solver.solve(a, b, x, { n: 2, ...options });

  test.each([
    [/^a must be a device array of f64 or f32/, () => solve({}, array(4, 'f16'))],
    [/^b must be a device array of f32/, () => solve({}, array(4), array(2, 'f64'))],
    [/^a must be an array of at least 9 /, () => solve({ n: 3 })],
    [/^a must be an array of at least 4 .* one of 2/, () => solve({ complex: true })],
    [/^a must be at an address/, () => solve({ complex: true }, keep(array(9).view(1)))],
    [/^a must be an array of at least 8 /, () => solve({ batchCount: 2 })],
    [/^b must be an array of at least 4 /, () => solve({ nrhs: 2 })],
    [/^x must be an array of at least 2 /, () => solve({}, array(4), array(2), array(1))],
    [/^a must be .* span at most/, () => solve({ n: 2 ** 15 + 1 })],
    [/^n must be/, () => solve({ n: undefined })],
    [/^lda must be/, () => solve({ lda: 1 })],
    [/^strideB must be/, () => solve({ strideB: -1 })],
    [/^layout must be/, () => solve({ layout: 'F' })],
    [/options.* m\b|'m'/, () => solve({ m: 2 })],
    [/results/, () => solver.svd(array(4), { S: array(2) }, { n: 2 })],
    [/^s must be a device array/, () => solver.svd(array(4), { u: array(4) }, { n: 2 })],
    [/^values .* at least 2 /, () => solver.eig(array(4), { values: array(2) }, { n: 2 })],
    [
      /^m must be at least n/,
      () => solver.leastSquares(array(2), array(1), array(2), { m: 1, n: 2 }),
    ],
    [/^r must be apart from q/, (q = array(4)) => solver.qr(q, { q, r: q }, { n: 2 })],
    [
      /^x must be apart from factor/,
      async (l = array(4)) => solver.choleskySolve(l, l, l, { n: 2 }),
    ],
    [
      /^permutation must be an array of at least 2 /,
      () => solver.lu(array(4), { factors: array(4), permutation: array(1, 'i32') }, { n: 2 }),
    ],
  ])('%s is said before any call of a library', async (message, call) => {
    const error = { code: 'INVALID_ARGUMENT', message: expect.stringMatching(message) };
    await expect(call()).rejects.toMatchObject(error);
    expect(routines()).toEqual([]);
  });

  test('a factorization is refused inside a capture', async () => {
    const a = array(4);
    let factoring: Promise<void> | undefined;
    keep(
      gpu.capture(() => {
        factoring = solver.cholesky(a, a, { n: 2 });
        a.fill(0);
      }),
    );
    await expect(factoring).rejects.toMatchObject({ code: 'INVALID_STATE' });
  });

  test('a large batch of small matrices takes one call for each step', async () => {
    const options = { n: 8, batchCount: 1000 };
    const [a, out, other] = [array(64_000), array(64_000), array(64_000)];
    await solver.solve(a, a, out, { ...options, nrhs: 8 });
    standIn.calls.length = 0;
    await solver.solve(a, a, out, { ...options, nrhs: 8 });
    await solver.cholesky(a, out, options);
    await solver.qr(a, { q: out, r: other }, options);
    await solver.svd(a, { u: out, s: other }, options);
    await solver.svd(a, { u: out, s: other }, { ...options, m: 64, n: 1 });
    await solver.eigh(a, { values: out }, options);
    expect(routines()).toEqual([
      ...['cublasSgetrfBatched', ...Array(6).fill('cublasStrsmBatched')],
      ...['cusolverDnSpotrfBatched', 'cusolverDnSgesvdjBatched'],
      ...['cusolverDnSgesvdjBatched', 'cusolverDnXsyevBatched'],
    ]);
  });

  test("each of cuBLAS's routines is first called with the handle of the background threads", async () => {
    const a = array(100 * 100);
    await solver.solve(a, a, a, { n: 100, nrhs: 2 });
    await solver.solve(a, a, a, { n: 4, batchCount: 9 });
    const firstHandles = new Map(
      standIn.calls
        .filter(({ name }) => /^cublasS[gt]/.test(name))
        .map(({ name, args }) => [name, args[0]] as const)
        .reverse(),
    );
    const [, background] = standIn.calls.filter(({ name }) => name === 'cublasCreate_v2');
    expect([...firstHandles.values()]).toEqual(Array(5).fill(background.args[0][0]));
  });

  test('a failing routine is named, and frees its output for other work', async () => {
    standIn.failures.set('cusolverDnXpotrf', cusolverStatus_t.CUSOLVER_STATUS_ALLOC_FAILED);
    const a = array(4);
    const error = { code: 'OUT_OF_MEMORY', functionName: 'cusolverDnXpotrf' };
    await expect(solver.cholesky(a, a, { n: 2 })).rejects.toMatchObject(error);
    standIn.failures.clear();
    await solver.cholesky(a, a, { n: 2 });
  });

  test('a positive info of an iteration is an error that names the matrix', async () => {
    standIn.infos.set('cusolverDnSgesvdjBatched', { argument: -3, values: [0, 3] });
    const decomposing = solver.svd(array(8), { s: array(4) }, { n: 2, batchCount: 2 });
    await expect(decomposing).rejects.toMatchObject({
      code: 'NOT_CONVERGED',
      message: expect.stringMatching(/^The matrix at index 1 of the batch .* did not converge/),
    });
  });

  test("eigenvalues that do not converge are sought by Jacobi's method, and then given up", async () => {
    for (const routine of ['cusolverDnXsyevd', 'cusolverDnSsyevj'])
      standIn.infos.set(routine, { argument: routine.endsWith('d') ? -1 : -2, values: [1] });
    const decomposing = solver.eigh(array(4), { values: array(2) }, { n: 2 });
    await expect(decomposing).rejects.toMatchObject({ code: 'NOT_CONVERGED' });
    expect(routines()).toEqual(['cusolverDnXsyevd', 'cusolverDnSsyevj']);
  });

  test('a complex factor is aligned for cuBLAS', async () => {
    const [l, x] = [array(8, 'f64'), array(8, 'f64')];
    for (let round = 0; round < 8; round++) {
      Buffer.allocUnsafe(8);
      solver.choleskySolve(l, l, x, { n: 2, nrhs: 2, complex: true });
    }
    await gpu.synchronize();
    const factors = standIn.calls
      .filter((call) => /trsm/.test(call.name))
      .map(({ args }) => args[7]);
    expect(new Set(factors.map((each) => gpu.backend.addressOf(each) % 16n))).toEqual(
      new Set([0n]),
    );
  });
});
