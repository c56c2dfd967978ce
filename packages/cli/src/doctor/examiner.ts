// The process in which the checks run, from the one whose index is its argument.
import { type Finding, factsOfError, type Section } from './finding.ts';
import { libraryChecks } from './libraries.ts';
import { machineChecks } from './machine.ts';
import { modeChecks } from './modes.ts';

/** What it tells its parent. */
export type Progress =
  | { readonly kind: 'started'; readonly section: Section; readonly name: string }
  | { readonly kind: 'found'; readonly section: Section; readonly findings: readonly Finding[] }
  | { readonly kind: 'ended' };

/** Resolves once it is written, so that a crash right after cannot lose it. */
const send = (progress: Progress): Promise<unknown> =>
  new Promise((resolve) => process.send?.(progress, resolve));

const checks = [...machineChecks, ...libraryChecks, ...modeChecks];
for (const { section, name, run } of checks.slice(Number(process.argv[2]))) {
  await send({ kind: 'started', section, name });
  const facts = [await run().catch(factsOfError)].flat();
  const findings = facts.map((each): Finding => ({ name, status: 'ok', ...each }));
  await send({ kind: 'found', section, findings });
}
await send({ kind: 'ended' });
