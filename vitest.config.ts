import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { configDefaults, defineConfig } from 'vitest/config';

/** Files that are long as a whole. Unlike a tag, this list spares `npm test` a process for each. */
const LONG_FILES = [
  // These need a GPU throughout. Most of cuda's also run on the fake driver.
  'packages/!(cuda)/test/gpu/**',
  'packages/array/test/{bundlers,complex,statistics,files/numpy,sparse/on-host}.test.ts',
  'packages/cuda/test/{compile-concurrency,cuda-12,many-handles,nvcc,signals,standard-headers}.test.ts',
  'packages/cuda/test/gpu/{conversions,ended-workers,exits,never-idle,termination,unfinished-copies,workers}.test.ts',
  'packages/cudnn/test/{engines,random-checker}.test.ts',
  'packages/fusion/test/cpu-sums.test.ts',
  'packages/kernel/test/random/divergence.test.ts',
  'packages/nccl/test/processes.test.ts',
  'packages/occa/test/{cache,forgotten,heap,random-nests,threads,unloading}.test.ts',
  'examples/test/{occa,train,llama/logits,llama/sampler}.test.ts',
  'tools/test/{owners.test.ts,gpu/**}',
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
    // By default one core is left to vitest itself, which needs little of it.
    maxWorkers: mode === 'gpu' ? 1 : availableParallelism(),
  },
}));
