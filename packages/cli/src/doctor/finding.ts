import { LoadError, WarplineError } from '@warpline/core';
import { messageOf } from '@warpline/core/internal';

export type Section = 'backends' | 'gpus' | 'libraries' | 'modes';

/** What a check learned of one thing. */
export interface Finding {
  readonly name: string;
  /** `missing` is not installed, which is no fault. `failed` is there and does not work. */
  readonly status: 'ok' | 'missing' | 'failed';
  readonly version?: string | undefined;
  readonly path?: string | undefined;
  /** Of a GPU. */
  readonly ordinal?: number;
  readonly arch?: string;
  readonly totalBytes?: number;
  /** More about it, or what is wrong. */
  readonly detail?: string | undefined;
  /** How to get it. */
  readonly remedy?: string | undefined;
  /** Where it was looked for, or why it did not load from there. */
  readonly searched?: readonly string[] | undefined;
}

/** A finding, by default `ok` and under the name of its check. */
export type Facts = Partial<Finding>;

export interface Check {
  readonly section: Section;
  readonly name: string;
  /** What it throws counts as missing where {@link isAbsence} says so, and else as failed. */
  run(): Promise<Facts | Facts[]>;
}

export function isAbsence(error: unknown): boolean {
  return error instanceof WarplineError && ['LOAD_FAILED', 'NO_DEVICE'].includes(error.code);
}

/** A `LoadError`'s message is the problem, the places that were tried, and the remedy. */
export function partsOf(message: string): Facts {
  const lines = message.split('\n');
  return { detail: lines[0], remedy: lines.at(-1) };
}

export function factsOfError(error: unknown): Facts {
  const status = isAbsence(error) ? 'missing' : 'failed';
  if (!(error instanceof LoadError)) return { status, detail: messageOf(error) };
  return { status, ...partsOf(error.message), searched: error.searched };
}

/** Runs what follows once a thing is known to be there, so that any error is a failure. */
export async function oncePresent(
  known: Facts,
  work: () => Promise<Facts> | Facts,
): Promise<Facts> {
  try {
    return { ...known, ...(await work()) };
  } catch (error) {
    return { ...known, ...factsOfError(error), status: 'failed' };
  }
}
