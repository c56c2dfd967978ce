// All of `np.fft` but cuFFT itself, on the CPU.
import { describeWith, needs } from '@warpline/testkit/vitest';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { type Arrays, createArrays } from '../../src/index.ts';
import { callLibrariesOnHost } from '../libraries/on-host.ts';
import { hostCufft } from './host-cufft.ts';
import { checkRandomCalls } from './random-calls.ts';

const SEED = Number(process.env.WARPLINE_TEST_SEED ?? 1);
const CASES = Number(process.env.WARPLINE_TEST_CASES ?? 16);

describeWith('np.fft on the CPU', [needs.compiler, needs.numpy], () => {
  let np: Arrays;
  beforeAll(async () => {
    np = await createArrays({ device: 'cpu' });
  });
  afterEach(() => void vi.restoreAllMocks());
  afterAll(() => np.dispose());

  test('agrees with NumPy, around transforms written in JavaScript', {
    timeout: 600_000,
    tags: 'long',
  }, () => {
    callLibrariesOnHost({ cuFFT: hostCufft });
    return checkRandomCalls(np as never, 1_000_000 * SEED, CASES, [11, 16]);
  });

  test('a transform says what it needs', () => {
    expect(() => np.fft.rfft(np.ones([4]))).toThrow(
      expect.objectContaining({
        code: 'LOAD_FAILED',
        message: expect.stringMatching(/np.fft.rfft needs an NVIDIA GPU.*libcufft/s),
      }),
    );
  });

  test('bad arguments are refused at the call', () => {
    const [x, z] = [np.ones([3, 1]), np.ones([3], { dtype: 'c64' })];
    const refusals: [() => unknown, RegExp][] = [
      [() => np.fft.fft([1, 2] as never), /x must be an array/],
      [() => np.fft.fft(np.asarray(1)), /an array with an axis/],
      [() => np.fft.fft(np.ones([0])), /1 element or more along axis 0/],
      [() => np.fft.fft(x, { n: 0 }), /n must be/],
      [() => np.fft.fft(x, { n: 2 ** 52 }), /the result must be/],
      [() => np.fft.fft(x, { axis: 2 }), /axis must be/],
      [() => np.fft.fft(x, { norm: 'unitary' as never }), /norm must be one of/],
      [() => np.fft.fft(x, { s: [2] } as never), /options/],
      [() => np.fft.irfft(x), /2 elements or more along axis 1/],
      [() => np.fft.rfft(z as never), /np.fft.rfft must be a real array/],
      [() => np.fft.fft2(z), /2 axes or more/],
      [() => np.fft.fftn(x, { axes: [1, -1] }), /distinct axes/],
      [() => np.fft.fftn(x, { s: [2], axes: [0, 1] }), /a length for each of 2 axes/],
      [() => np.fft.rfftn(x, { axes: [] }), /axes must be one or more/],
      [() => np.fft.fftfreq(0), /n must be/],
      [() => np.fft.fftfreq(4, { d: 0 }), /d must be a finite number other than 0/],
      [() => np.fft.rfftfreq(4, { dtype: 'i32' as never }), /dtype must be one of/],
    ];
    for (const [call, message] of refusals) expect(call).toThrow(message);
  });

  test('a length of -1 is the default, and an empty axis can be padded', async () => {
    callLibrariesOnHost({ cuFFT: hostCufft });
    expect(np.fft.fftn(np.ones([3, 5]), { s: [-1, 2] }).shape).toEqual([3, 2]);
    expect(np.fft.irfftn(np.ones([3, 5]), { s: [2, -1] }).shape).toEqual([2, 8]);
    expect([...(await np.fft.rfft(np.ones([0]), { n: 2 }).read())]).toEqual([0, 0, 0, 0]);
  });

  test('frequencies and shifts need no GPU', async () => {
    expect(await np.fft.fftfreq(4).toArray()).toEqual([0, 0.25, -0.5, -0.25]);
    expect(await np.fft.fftfreq(5, { d: 0.1 }).toArray()).toEqual([0, 2, 4, -4, -2]);
    expect(await np.fft.rfftfreq(5, { d: 0.1, dtype: 'f32' }).read()).toEqual(
      Float32Array.of(0, 2, 4),
    );
    const x = np.arange(6).reshape([2, 3]);
    expect([...(await np.fft.fftshift(x).read())].map(Number)).toEqual([5, 3, 4, 2, 0, 1]);
    expect([...(await np.fft.ifftshift(x, { axes: 1 }).read())].map(Number)).toEqual([
      1, 2, 0, 4, 5, 3,
    ]);
    expect(await np.fft.fftshift(np.asarray(7)).item()).toBe(7);
  });
});
