import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { configDefaults, defineConfig } from 'vitest/config';

/** Files that are long as a whole. Unlike a tag, this list spares `npm test` a process for each. */
const LONG_FILES = [
  // These need a GPU throughout. The rest of cuda's test/gpu also runs on the fake driver.
  '{packages/!(cuda),tools}/test/gpu/**',
  'packages/cuda/test/gpu/{compiling,context,dependent-launch,kernels,linker,memory,source}.test.ts',
  // These start many compilers, processes or Workers.
  'packages/array/test/{bundlers,complex,random-numbers,statistics}.test.ts',
  'packages/array/test/{files/numpy,files/saving,libraries/calls,sparse/*}.test.ts',
  'packages/cuda/test/{compile-concurrency,cuda-12,many-handles,nvcc,signals,standard-headers,variables}.test.ts',
  'packages/cuda/test/gpu/{conversions,ended-workers,exits,forgotten,never-idle,structs,termination,unfinished-copies,workers}.test.ts',
  'packages/cudnn/test/{engines,random-checker}.test.ts',
  'packages/fusion/test/{cpu-sums,routines}.test.ts',
  'packages/kernel/test/{sources,random/divergence}.test.ts',
  'packages/nccl/test/processes.test.ts',
  'packages/occa/test/{cache,cuda-lifetimes,forgotten,heap,libocca-source,random-nests,random-variables,threads,unloading}.test.ts',
  'benchmarks/test/typescript-kernels.test.ts',
  'examples/test/{occa,train,llama/logits,llama/sampler}.test.ts',
  'tools/test/owners.test.ts',
];

// The mode `quick` leaves out what is long. The mode `gpu` fails where there is no GPU.
export default defineConfig(({ mode }) => ({
  test: {
    include: ['{packages/*,examples,tools,benchmarks}/test/**/*.test.ts'],
    tags: [{ name: 'long', description: 'Left out of `npm test`, and run by `npm run test:all`' }],
    ...(mode === 'quick' && {
      exclude: [...configDefaults.exclude, ...LONG_FILES],
      tagsFilter: ['!long'],
    }),
    // Built packages load through Node itself, as they do for users.
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    env: {
      WARPLINE_CACHE_DIR: join(tmpdir(), `warpline-test-cache-${process.getuid?.() ?? 'user'}`),
      ...(mode === 'gpu' && { WARPLINE_TEST_REQUIRE: 'gpu' }),
    },
    // Tests that exhaust the card's memory must have it to themselves.
    fileParallelism: mode !== 'gpu',
    // The extra worker fills the time that tests spend waiting.
    maxWorkers: mode === 'gpu' ? 1 : availableParallelism() + 1,
  },
}));
