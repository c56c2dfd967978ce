// The checks that build an OKL kernel in each mode, run it and compare its result.
import { randomInt } from 'node:crypto';
import { createDevice, type DeviceOptions } from '@warpline/occa';
import { type Check, oncePresent } from './finding.ts';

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

export const modeChecks: readonly Check[] = (['Serial', 'OpenMP', 'CUDA', 'OpenCL'] as const).map(
  (name) => mode(name, { mode: name }),
);
