import { spawn } from 'node:child_process';
import { ROUND_LIMIT_MS } from './lab.ts';
import type { Command } from './server.ts';

export interface ProgramOutput {
  readonly text: string;
  /** From just before the process was started until it had printed a whole line. */
  readonly secondsToLine: number;
  /** Until it had ended. */
  readonly seconds: number;
}

export interface ProgramOptions {
  readonly timeoutMs?: number;
  /** Spares the wait for a slow exit, by ending the process once it has printed a line. */
  readonly endsAtLine?: boolean;
}

/** Runs a program in a new process. Rejects with its last words if it fails. */
export function runProgram(
  { program, args, env }: Command,
  { timeoutMs = ROUND_LIMIT_MS, endsAtLine = false }: ProgramOptions = {},
): Promise<ProgramOutput> {
  const start = performance.now();
  const elapsed = (): number => (performance.now() - start) / 1000;
  const child = spawn(program, args, {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  // The timer of spawn's own `timeout` keeps Node alive to its end where the program is missing.
  const timer = setTimeout(() => child.kill('SIGKILL'), timeoutMs).unref();
  let [text, complaints, secondsToLine] = ['', '', 0];
  child.stdout.setEncoding('utf8').on('data', (chunk: string) => {
    text += chunk;
    if (secondsToLine > 0 || !chunk.includes('\n')) return;
    secondsToLine = elapsed();
    if (endsAtLine) child.kill('SIGKILL');
  });
  child.stderr.setEncoding('utf8').on('data', (chunk: string) => {
    complaints += chunk;
  });
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (code, signal) => {
      clearTimeout(timer);
      if (code === 0 || (endsAtLine && secondsToLine > 0)) {
        resolve({ text, secondsToLine, seconds: elapsed() });
        return;
      }
      const gist = complaints.split('\n').findLast((line) => /error:/i.test(line));
      const ending = `It ended with ${signal ?? code}${gist ? `: ${gist.trim()}` : ''}`;
      reject(new Error(`${ending}\n${complaints}`));
    });
  });
}
