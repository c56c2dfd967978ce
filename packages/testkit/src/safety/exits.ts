import assert from 'node:assert/strict';
import { availableParallelism } from 'node:os';
import { type ChildOptions, runScript } from '../child.ts';

/** The ways in which a process ends, and the status that each must give. */
const ENDINGS = {
  returning: { code: '', status: 0 },
  'process.exit': { code: 'process.exit(7);', status: 7 },
  'an uncaught throw': { code: `throw new Error('on purpose');`, status: 1 },
  SIGTERM: {
    code: `process.kill(process.pid, 'SIGTERM'); await new Promise((wake) => setTimeout(wake, 9e4));`,
    status: 'SIGTERM',
  },
} as const;

export type Ending = keyof typeof ENDINGS;
export const endings = Object.keys(ENDINGS) as Ending[];

/** How often each ending is tried: `WARPLINE_TEST_EXITS`, else 50 on a GPU and 2 elsewhere. */
export const exitRepeats: number = Number(
  process.env.WARPLINE_TEST_EXITS ?? (process.env.WARPLINE_TEST_REQUIRE === 'gpu' ? 50 : 2),
);

/**
 * Runs `setUp`, the source of a module that leaves work in flight, in `repeats` processes, and ends
 * each a little later than the last. Asserts the status, and that nothing else is printed.
 */
export async function assertCleanExits(
  setUp: string,
  ending: Ending,
  { repeats = exitRepeats, ...options }: ChildOptions & { readonly repeats?: number } = {},
): Promise<void> {
  const { code, status } = ENDINGS[ending];
  let started = 0;
  async function runSome(): Promise<void> {
    while (started < repeats) {
      const turn = started++ % 5;
      const pause = turn ? `await new Promise((wake) => setTimeout(wake, ${turn ** 2}));` : '';
      const outcome = await runScript(
        `${setUp}\n${pause}\n(await import('node:fs')).writeSync(1, 'ending');\n${code}`,
        options,
      );
      assert.deepEqual([outcome.status, outcome.stdout], [status, 'ending'], outcome.stderr);
      const expected = ending === 'an uncaught throw' ? /Error: on purpose/ : /^$/;
      assert.match(outcome.stderr, expected);
    }
  }
  await Promise.all(Array.from({ length: Math.min(availableParallelism(), 8) }, runSome));
}
