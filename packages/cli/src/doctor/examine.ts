import { fork } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '@warpline/core/internal';
import { Failure } from '../output.ts';
import type { Progress } from './examiner.ts';
import type { Finding, Section } from './finding.ts';

export type Findings = Record<Section, Finding[]>;

export interface ExamineOptions {
  readonly backend: string | undefined;
  /** How long one check may take. */
  readonly timeoutSeconds: number;
}

/** Starting up is no check, and is not held to their limit. */
const START_SECONDS = 60;

/** Runs checks from `first` on. Gives the one to go on with, where a check ended the process. */
function runExaminer(
  first: number,
  findings: Findings,
  env: NodeJS.ProcessEnv,
  timeoutSeconds: number,
): Promise<number | undefined> {
  const child = fork(new URL('./examiner.js', import.meta.url), [`${first}`], {
    env,
    // What a library prints must not get into the JSON.
    stdio: ['ignore', process.stderr, process.stderr, 'ipc'],
  });
  let next = first;
  let latest: Progress | undefined;
  let timedOut = false;
  const allow = (seconds: number): NodeJS.Timeout =>
    setTimeout(() => {
      timedOut = child.kill('SIGKILL');
    }, 1000 * seconds);
  let timer = allow(START_SECONDS);
  child.on('message', (progress: Progress) => {
    // Under `node --watch`, Node sends messages of its own.
    if (!progress.kind) return;
    latest = progress;
    clearTimeout(timer);
    timer = allow(timeoutSeconds);
    if (progress.kind === 'started') next++;
    else if (progress.kind === 'found') findings[progress.section].push(...progress.findings);
    else child.kill('SIGKILL');
  });
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (status, signal) => {
      clearTimeout(timer);
      const how = signal ?? `status ${status}`;
      if (!latest) return reject(new Failure(`The checks could not start: ${how}.`));
      if (latest.kind === 'started') {
        const detail = timedOut
          ? `It gave no answer in ${timeoutSeconds} s.`
          : `It ended the process with ${how}.`;
        findings[latest.section].push({ name: latest.name, status: 'failed', detail });
      }
      resolve(latest.kind === 'ended' ? undefined : next);
    });
  });
}

/** Runs every check in another process, since a broken driver may crash or hang the one it is in. */
export async function examine({ backend, timeoutSeconds }: ExamineOptions): Promise<Findings> {
  const findings: Findings = { backends: [], gpus: [], libraries: [], modes: [] };
  // An empty cache, so that each compiler has to work today.
  const cache = await mkdtemp(join(tmpdir(), 'warpline-doctor-')).catch((error) => {
    throw new Failure(`Cannot make a temporary folder: ${messageOf(error)}`);
  });
  const env = { ...process.env, WARPLINE_CACHE_DIR: cache, WARPLINE_BACKEND: backend };
  try {
    for (let next: number | undefined = 0; next !== undefined; )
      next = await runExaminer(next, findings, env, timeoutSeconds);
    return findings;
  } finally {
    await rm(cache, { recursive: true, force: true });
  }
}
