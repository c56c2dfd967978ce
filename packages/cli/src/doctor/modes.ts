// The checks that build an OKL kernel in each mode, run it and compare its result.
import { randomInt } from 'node:crypto';
import { createDevice, type DeviceMode, type DeviceOptions } from '@warpline/occa';
import { findLibocca } from '@warpline/occa/raw';
import { type Check, isAbsence, oncePresent } from './finding.ts';

const SOURCE = `@kernel void axpy(const int n, const int a, const int *x, int *y) {
  for (int i = 0; i < n; ++i; @tile(64, @outer, @inner)) y[i] += a * x[i];
}`;

/** Several groups, the last of them partly filled. */
const LENGTH = 1000;
const FACTOR = 3;

const randomInts = (): Int32Array => Int32Array.from({ length: LENGTH }, () => randomInt(1, 1e6));

function mode(name: string, options: DeviceOptions): Check {
  return {
    section: 'modes',
    name,
    async run() {
      using device = await createDevice(options);
      return await oncePresent({}, async () => {
        using axpy = await device.buildKernel({ source: SOURCE });
        const [x, y] = [randomInts(), randomInts()];
        using input = device.from(x);
        using output = device.from(y);
        await axpy.runAsync(LENGTH, FACTOR, input, output);
        const actual = await output.read();
        const wrong = y.filter((old, i) => actual[i] !== old + FACTOR * (x[i] as number)).length;
        if (wrong > 0) throw new Error(`A kernel got ${wrong} of ${LENGTH} elements wrong.`);
        return { detail: `ran a kernel on ${device.name}` };
      });
    },
  };
}

const BUILT_IN = ['Serial', 'OpenMP', 'CUDA', 'OpenCL'] as const;

function hasLibocca(): boolean {
  try {
    return Boolean(findLibocca());
  } catch {
    // The check of the library says why.
    return false;
  }
}

/** An installed libocca is listed with the modes that it has. Every build has `Serial`. */
function liboccaMode(name: DeviceMode): Check {
  const check = mode(`libocca ${name}`, { engine: 'libocca', mode: name });
  const omitIfAbsent = (error: unknown): [] => {
    if (name !== 'Serial' && isAbsence(error)) return [];
    throw error;
  };
  return { ...check, run: async () => (hasLibocca() ? check.run().catch(omitIfAbsent) : []) };
}

export const modeChecks: readonly Check[] = [
  ...BUILT_IN.map((name) => mode(name, { mode: name })),
  ...([...BUILT_IN, 'HIP', 'SYCL', 'Metal'] as const).map(liboccaMode),
];
