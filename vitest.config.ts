import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

export default defineConfig(({ mode }) => ({
  test: {
    include: ['{packages/*,examples,tools,benchmarks}/test/**/*.test.ts'],
    // Built packages load through Node itself, as they do for users.
    server: { deps: { external: [/\/dist\//] } },
    tags: [{ name: 'long', description: 'Left out of `npm test`, and run by `npm run test:all`' }],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    env: {
      WARPLINE_CACHE_DIR: join(tmpdir(), `warpline-test-cache-${process.getuid?.() ?? 'user'}`),
      ...(mode === 'gpu' && { WARPLINE_TEST_REQUIRE: 'gpu' }),
    },
    // Tests that exhaust the card's memory must have it to themselves.
    fileParallelism: mode !== 'gpu',
  },
}));
