import { test } from 'vitest';
import { expectToPass } from './child.ts';
import { describeModes } from './modes.ts';
import { scratch } from './scratch.ts';
import { storing } from './storing.ts';

const PRELUDE = `
  const { readFileSync } = await import('node:fs');
  const loaded = () =>
    new Set(readFileSync('/proc/self/maps', 'utf8').match(/\\S+kernel\\.so/g)).size;
  const x = device.zeros('u32', 4);`;

/** Compiles a few libraries, and then gives copies of them that are padded, and differ in their last bytes. */
const QUICK_COMPILER = `#!/bin/sh
case "$*" in *--version*) exec c++ "$@";; esac
for word; do
  case "$word" in *.cpp) source=$word;; esac
  [ "$last" = -o ] && output=$word
  last=$word
done
kept=$0.$(grep -o 'variant[0-9]*' "$source" | head -1)
[ -f "$kept" ] || { c++ "$@" && cp "$output" "$kept"; } || exit
{ cat "$kept"; head -c 65536 /dev/zero; echo "$output"; } > "$output"
`;

describeModes(
  'Building and disposing kernels',
  (bench) => {
    test.runIf(process.platform === 'linux')(
      'leaves mappings and memory flat, however full the cache',
      () => {
        const path = scratch({ cxx: QUICK_COMPILER });
        const script = `${PRELUDE}
        const { writeFileSync } = await import('node:fs');
        const y = device.zeros('i32', 1);
        async function build(from, to) {
          for (let index = from; index < to; index++) {
            const kernel = await device.buildKernel({
              source: 'const int variant' + (index % 2) + ' = ' + index + ';' + ${JSON.stringify(storing('VALUE'))},
              defines: { VALUE: index % 2 },
              compiler: ${JSON.stringify(path('cxx'))},
            });
            kernel.run(y);
            assert.equal(y.readSync()[0], index % 2);
            kernel.dispose();
          }
          const mappings = readFileSync('/proc/self/maps', 'utf8').split('\\n').length;
          return { mappings, megabytes: process.resourceUsage().maxRSS / 1024 };
        }
        churn.dispose();
        const early = await build(0, 20);
        for (let index = 0; index < 20000; index++) {
          const name = index.toString(16).padStart(64, '0') + '.entry';
          writeFileSync(process.env.WARPLINE_CACHE_DIR + '/' + name, '');
        }
        // Enough for the cache to be swept.
        const late = await build(20, 100);
        const figures = JSON.stringify({ early, late });
        assert.equal(loaded(), 0);
        assert.ok(late.mappings < early.mappings + 150, figures);
        assert.ok(late.megabytes < early.megabytes + 40, figures);`;
        // V8's young generation would otherwise grow by 32 MB in the first few hundred builds.
        const env = { WARPLINE_CACHE_DIR: path('cache'), NODE_OPTIONS: '--max-semi-space-size=1' };
        return expectToPass(bench, script, env);
      },
    );
  },
  ['Serial'],
);

describeModes(
  'A disposed kernel',
  (bench) => {
    const onLinux = test.runIf(process.platform === 'linux');

    onLinux('is unloaded once no other of its source is left', () =>
      expectToPass(
        bench,
        `${PRELUDE}
        const source = ${JSON.stringify(storing('7'))};
        const y = device.zeros('i32', 1);
        for (let round = 0; round < 20; round++) {
          const [one, other] = await Promise.all([0, 1].map(() => device.buildKernel({ source })));
          assert.equal(loaded(), 2);
          one.dispose();
          y.fill(0);
          other.run(y);
          assert.equal(y.readSync()[0], 7);
          other.dispose();
          assert.equal(loaded(), 1);
        }
        churn.dispose();
        assert.equal(loaded(), 0);
        // OpenMP's threads are still there, and need their library.
        await sleep(20);`,
      ),
    );

    onLinux('is unloaded by the next Worker, where a Worker has ended without disposing it', () =>
      expectToPass(
        bench,
        `${PRELUDE}
        const [{ once }, { Worker }] = [await import('node:events'), await import('node:worker_threads')];
        const building = \`import('@warpline/occa').then(async ({ createDevice }) => {
          const device = await createDevice(\${JSON.stringify(options)});
          await device.buildKernel({ source: \${JSON.stringify(CHURN)} });
        })\`;
        for (let round = 0; round < 4; round++)
          await once(new Worker(building, { eval: true, execArgv: [] }), 'exit');
        assert.ok(loaded() <= 2, loaded() + ' are loaded');`,
      ),
    );

    onLinux('stays loaded for runs that are queued, or that a blocking call overtook', () =>
      expectToPass(
        bench,
        `${PRELUDE}
        churn.dispose();
        for (let round = 0; round < 20; round++) {
          const kernel = await device.buildKernel({ source: CHURN });
          x.fill(0);
          const runs = [1, 2].map((add) => kernel.runAsync(1000, add, x));
          kernel.dispose();
          if (round % 2) await Promise.all(runs);
          assert.equal(x.readSync()[0], churned(0, [1000, 1], [1000, 2]));
          await Promise.all(runs);
        }
        for (let waits = 0; loaded() > 0 && waits < 2000; waits++) await sleep(5);
        assert.equal(loaded(), 0);`,
      ),
    );
  },
  ['Serial', 'OpenMP'],
);
