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

const calling = (file: string, name: string, ...args: unknown[]) =>
  `await (await import(${JSON.stringify(new URL(file, import.meta.url))})).${name}(...${JSON.stringify(args)});`;

const optionsFor = ({ where }: Settings) =>
  where === 'gpu' ? {} : { env: { WARPLINE_LIBRARY_PATH: fakeDriverPath() } };

export function testFaultsAndWorkers(settings: Settings): void {
  const runFrom =
    (file: string) =>
    (name: string, ...args: unknown[]) =>
      runScript(calling(file, name, settings, ...args), optionsFor(settings));
  const [run, withWorkers] = [runFrom('child.js'), runFrom('workers-child.js')];

  test.concurrent.each(['call', 'promise'])(
    'after a fault that a %s notices, all that is pending or follows cites it, and disposal is quiet',
    async (noticedBy) => expect(await run('fault', noticedBy)).toEqual(QUIET),
  );

  test.concurrent('Workers are terminated in the middle of their work', async () => {
    expect(await withWorkers('terminateWorkers')).toEqual(QUIET);
  });

  test.concurrent.each(['disposal', 'a disposal that it waits for', 'a dead Worker'])(
    "a Worker's capture is not spoiled by what this thread releases after %s",
    async (cause) => expect(await withWorkers('releaseUnderCapture', cause)).toEqual(QUIET),
  );

  // Tracking moves background calls to a thread on which the real libraries have no context.
  test.concurrent.runIf(settings.where !== 'gpu')(
    "a terminated Worker's handles, descriptors and programs are destroyed",
    async () => expect(await withWorkers('destroyLibraryObjects')).toEqual(QUIET),
  );
}

export function testExits(settings: Settings): void {
  const repeats = settings.where === 'gpu' ? exitRepeats : 1;
  test.concurrent.each(endings)(
    '%s ends a process in the middle of its work',
    { timeout: 900_000 },
    (ending) =>
      assertCleanExits(calling('child.js', 'getBusy', settings), ending, {
        ...optionsFor(settings),
        repeats,
      }),
  );
}
