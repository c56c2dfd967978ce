// Faults, exits and Workers, with a library's work under way. stage.js says what a subject is.
import { fakeDriverPath, runScript } from '@warpline/testkit';
import { assertCleanExits, endings, exitRepeats } from '@warpline/testkit/safety';
import type { BackendName } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';

interface Settings {
  readonly subjectUrl: URL;
  readonly backendName: BackendName;
  readonly where: 'gpu' | 'stand-in';
}

const QUIET = { status: 0, stdout: '', stderr: '' };
const CHILD = new URL('child.js', import.meta.url);

const calling = (name: string, ...args: unknown[]) =>
  `await (await import(${JSON.stringify(CHILD)})).${name}(...${JSON.stringify(args)});`;

const optionsFor = ({ where }: Settings) =>
  where === 'gpu' ? {} : { env: { WARPLINE_LIBRARY_PATH: fakeDriverPath() } };

export function testFaultsAndWorkers(settings: Settings): void {
  const run = (name: string, ...args: unknown[]) =>
    runScript(calling(name, settings, ...args), optionsFor(settings));

  test.concurrent.each(['call', 'promise'])(
    'after a fault that a %s notices, all that is pending or follows cites it, and disposal is quiet',
    async (noticedBy) => expect(await run('fault', noticedBy)).toEqual(QUIET),
  );

  test.concurrent('Workers are terminated in the middle of their work', async () => {
    expect(await run('terminateWorkers')).toEqual(QUIET);
  });

  // Tracking moves background calls to a thread on which the real libraries have no context.
  test.concurrent.runIf(settings.where !== 'gpu')(
    "a terminated Worker's handles, descriptors and programs are destroyed",
    async () => expect(await run('destroyLibraryObjects')).toEqual(QUIET),
  );
}

export function testExits(settings: Settings): void {
  const repeats = settings.where === 'gpu' ? exitRepeats : 1;
  test.concurrent.each(endings)(
    '%s ends a process in the middle of its work',
    { timeout: 900_000 },
    (ending) =>
      assertCleanExits(calling('getBusy', settings), ending, { ...optionsFor(settings), repeats }),
  );
}
