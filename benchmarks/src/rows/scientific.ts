import type { Row } from '../harness/row.ts';
import { FASTEST_PEER } from '../report/results.ts';
import { inPython, onBothBackends, same } from './contenders.ts';

/** The trial, its title, the side or length of its arrays, and the calls in a round. */
const CASES = [
  ['fft', 'FFT, 1,024 c64', 1024, 1000],
  ['fft2', '2-D FFT, 4096² c64', 4096, 30],
  ['solve', 'Solve, 4096² f64', 4096, 2],
  ['cholesky', 'Cholesky, 4096² f64', 4096, 10],
  ['svd', 'SVD, 1024² f64', 1024, 1],
  ['eigh', 'Symmetric eigenproblem, 1024² f64', 1024, 2],
  ['csr', 'CSR Laplacian times a vector, 2²² rows, f64', 2048, 50],
  ['normal', 'Normal random numbers, 2²⁶ f32', 2 ** 26, 50],
] as const;

export const scientificRows: readonly Row[] = CASES.map(([id, step, size, count]) => {
  const settings = { size, count };
  const peer = (name: 'CuPy' | 'PyTorch', variant = '', more = {}) =>
    inPython(
      name,
      id,
      { ...settings, ...more },
      { variant, script: 'scientific_peer', process: `scientific ${name}`, args: [name] },
    );
  const others = id === 'normal' ? [peer('CuPy', 'Generator', { source: 'generator_normal' })] : [];
  return {
    // The steps of a series have the same contenders.
    ...(id === 'normal'
      ? { id: 'scientific-normal', title: step }
      : { id: `scientific/${id}`, title: 'Transforms, solvers and sparse matrices', step }),
    unit: 'µs',
    target: { relation: '≤', bounds: same(1.05), against: FASTEST_PEER },
    method:
      'Each caller runs one function of its array library with the default options, call after call and with no ' +
      "CUDA graph. Warpline's call builds the expression, awaits `np.evaluate` and disposes the result before. " +
      (id === 'normal'
        ? 'The numbers are checked by their first four moments.'
        : 'Dense matrices are random, a solve has one right-hand side, and factors are checked by their product with a vector.'),
    // The rounds of the small FFT are short and all on the host, so they vary most.
    rounds: id === 'fft' ? 96 : 12,
    // V8 takes some thousands of calls to compile the code of a call, which only a small one feels.
    warmUps: id === 'fft' ? 10 : 1,
    contenders: [
      ...onBothBackends('scientific', id, settings),
      peer('CuPy'),
      ...others,
      peer('PyTorch'),
    ],
  };
});
