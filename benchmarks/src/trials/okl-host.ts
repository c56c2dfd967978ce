// What OKL costs on the host: a launch in Serial mode, and a translation.
import { readFileSync } from 'node:fs';
import { bindInterface } from '@warpline/core/raw';
import { createDevice, type Translation, translate } from '@warpline/occa';
import { assertSame, smallIntegers } from '../checks.ts';
import type { Trial } from '../harness/row.ts';
import { assertHoldsKernels, inLibocca } from '../libocca.ts';
import { loadNative } from '../native.ts';
import { inBenchmarks } from '../paths.ts';
import { platform, serve } from './serve.ts';
import { timed } from './timed.ts';

const N = 4;
const SAXPY = inBenchmarks('kernels/saxpy.okl');
const [x, y] = [smallIntegers(N), new Float32Array(N)];

function saxpyTrial(count: number, run: (count: number) => void): Trial {
  const expected = x.map((value) => 2 * count * value);
  return timed({ count, run, poison: () => y.fill(0), check: () => assertSame(y, expected) });
}

await serve({
  async 'libocca-launch'({ count }: { count: number }) {
    const device = await createDevice({ mode: 'Serial' });
    const saxpy = await device.buildKernel({ file: SAXPY });
    const [from, to] = [device.wrap(x), device.wrap(y)];
    return saxpyTrial(count, (count) => {
      for (let done = 0; done < count; done++) saxpy.run(N, 2, from, to);
    });
  },

  async 'libocca-launch from C'({ count, cache }: { count: number; cache: string }) {
    process.env.OCCA_CACHE_DIR = cache;
    const { backend } = await createDevice({ mode: 'Serial' });
    const [include, lib] = [inLibocca('include'), inLibocca('lib')];
    const flags = ['-O2', `-I${include}`, `-L${lib}`, `-Wl,-rpath,${lib}`, '-locca'];
    const library = await loadNative(backend, 'occa_launch.c', flags);
    const { buildSaxpy, launchSaxpy } = bindInterface(library, {
      buildSaxpy: { result: 'void', parameters: ['string', 'i32', 'pointer', 'pointer'] },
      launchSaxpy: { result: 'void', parameters: ['i32', 'i32', 'f32'] },
    });
    buildSaxpy(SAXPY, N, x, y);
    const header = readFileSync(inLibocca('include/occa/defines/occa.hpp'), 'utf8');
    platform.libocca = /OCCA_VERSION_STR\s+"(.*)"/.exec(header)?.[1] ?? 'unknown';
    return saxpyTrial(count, (count) => launchSaxpy(count, N, 2));
  },

  'libocca-translate'({ file, count }: { file: string; count: number }) {
    let result: Translation = { code: '', kernels: [], warnings: [] };
    return timed({
      count,
      run(count) {
        for (let done = 0; done < count; done++) result = translate({ file, mode: 'CUDA' });
      },
      check: () => assertHoldsKernels(result.code, result.kernels),
    });
  },
});
