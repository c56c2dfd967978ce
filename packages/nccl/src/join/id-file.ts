// Passes the id through a shared file system, so that nothing an earlier run left there is believed.
// Clocks cannot tell: they differ between machines, and a job may be restarted at once. Instead:
//
//   1. Each rank but 0 writes a random challenge to `<path>.<rank>`.
//   2. Rank 0 writes the id to `<path>` with the challenges that it sees, anew when they change.
//   3. A rank that finds its own challenge there takes the id, and writes that back as its receipt.
//   4. With all receipts in, rank 0 removes the files.
import { randomUUID } from 'node:crypto';
import { opendir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { ArgumentError, WarplineError } from '@warpline/core';
import { messageOf } from '@warpline/core/library';
import { NCCL_UNIQUE_ID_BYTES } from '../generated/nccl-constants.ts';
import type { Deadline } from './deadline.ts';

/** The contents of the id file or of a rank's file. Any field may be missing from what was read. */
interface Note {
  readonly challenge?: string;
  readonly challenges?: readonly (string | null | undefined)[];
  readonly size?: number;
  /** In hexadecimal. */
  readonly id?: string;
}

const HEADING = 'warpline nccl id 1\n';
/** Room for the challenges of the most ranks that there can be. */
const LARGEST_NOTE_BYTES = 64 * 2 ** 20;
const PAUSE_MS = 20;
const MOST_RANKS_NAMED = 8;

const pathOfRank = (path: string, rank: number): string => `${path}.${rank}`;

function unusable(path: string, cause: unknown): WarplineError {
  const problem = `Cannot use ${path} to pass the id: ${messageOf(cause)}`;
  return new WarplineError('FILE_UNREADABLE', problem, { cause });
}

/** Empty where the file is missing, and undefined where it is a device, a folder or too large. */
async function readSmallFile(path: string): Promise<Buffer | undefined> {
  try {
    const stats = await stat(path);
    return stats.isFile() && stats.size <= LARGEST_NOTE_BYTES ? await readFile(path) : undefined;
  } catch (error) {
    // NFS answers ESTALE for a file that is replaced while it is read.
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ESTALE') return Buffer.alloc(0);
    throw unusable(path, error);
  }
}

/**
 * Whether the bytes are a `Note`, even a truncated one, or the bare id that other programs write.
 */
function mayBeOverwritten(bytes: Buffer): boolean {
  const start = bytes.toString('latin1', 0, HEADING.length);
  return HEADING.startsWith(start) || bytes.length === NCCL_UNIQUE_ID_BYTES;
}

/** Empty where the file is missing or damaged. Throws where it is somebody else's. */
async function readNote(path: string): Promise<Note> {
  const bytes = await readSmallFile(path);
  if (!bytes || !mayBeOverwritten(bytes)) {
    throw new ArgumentError('idFile', 'a path that may be overwritten', `other data at ${path}`);
  }
  try {
    return JSON.parse(bytes.toString('utf8', HEADING.length)) ?? {};
  } catch {
    return {};
  }
}

async function writeNote(path: string, note: Note): Promise<void> {
  const part = `${path}.${randomUUID()}.part`;
  try {
    await writeFile(part, HEADING + JSON.stringify(note), { mode: 0o600 });
    await rename(part, path);
  } catch (error) {
    await removeNote(part);
    throw unusable(path, error);
  }
}

/** A file that stays behind does no harm. */
async function removeNote(path: string): Promise<void> {
  await rm(path).catch(() => {});
}

/** Opening the folder makes an NFS client ask again about files that it remembers as missing. */
async function lookAgain(path: string, deadline: Deadline): Promise<void> {
  await deadline.pause(PAUSE_MS);
  await opendir(dirname(path)).then(
    (folder) => folder.close(),
    () => {},
  );
}

function nameRanks(ranks: readonly number[]): string {
  const more = ranks.length - MOST_RANKS_NAMED;
  const list = ranks.slice(0, MOST_RANKS_NAMED).join(', ');
  return `${ranks.length === 1 ? 'rank' : 'ranks'} ${list}${more > 0 ? ` and ${more} more` : ''}`;
}

/** Rank 0's side of the exchange. Resolves when every other rank has taken the id. */
export async function offerId(
  path: string,
  size: number,
  bytes: Uint8Array,
  deadline: Deadline,
): Promise<void> {
  const id = Buffer.from(bytes).toString('hex');
  const others = Array.from({ length: size - 1 }, (_, index) => index + 1);
  const challenges: (string | undefined)[] = [];
  let missing = others;
  await readNote(path);
  try {
    await writeNote(path, { size, id, challenges });
    while (missing.length > 0) {
      deadline.awaited = `${nameRanks(missing)} of ${size} to come to ${path}`;
      await lookAgain(path, deadline);
      const stillMissing: number[] = [];
      let hasNews = false;
      for (const rank of missing) {
        deadline.throwIfOver();
        const note = await readNote(pathOfRank(path, rank));
        if (note.id !== id) stillMissing.push(rank);
        hasNews ||= note.challenge !== challenges[rank];
        challenges[rank] = note.challenge;
      }
      missing = stillMissing;
      if (hasNews) await writeNote(path, { size, id, challenges });
    }
    await Promise.all(others.map((rank) => removeNote(pathOfRank(path, rank))));
  } finally {
    await removeNote(path);
  }
}

/** The other ranks' side of the exchange. */
export async function takeId(
  path: string,
  rank: number,
  size: number,
  deadline: Deadline,
): Promise<Uint8Array> {
  const own = pathOfRank(path, rank);
  const challenge = randomUUID();
  deadline.awaited = `rank 0 to answer rank ${rank} of ${size} in ${path}`;
  await readNote(own);
  try {
    await writeNote(own, { challenge });
    let answer: Note;
    do {
      await lookAgain(path, deadline);
      answer = await readNote(path);
    } while (answer.challenges?.[rank] !== challenge);
    const { id = '' } = answer;
    if (answer.size !== size) {
      throw new ArgumentError('size', `${answer.size}, as it is on rank 0`, `${size}`);
    }
    await writeNote(own, { challenge, id });
    return Buffer.from(id, 'hex');
  } catch (error) {
    await removeNote(own);
    throw error;
  }
}
