import { mkdir, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Diagnostic } from '@warpline/core';
import { messageOf } from '@warpline/core/internal';

/** The command could not do its work. The process ends with status 1. */
export class Failure extends Error {}

/** The value of `--out` that means standard output. */
export const STDOUT = '-';

/** Rows in aligned columns, each ending in a newline. */
export function table(rows: readonly (readonly string[])[]): string {
  // A row's last cell may run on, so it widens no column.
  const width = (column: number): number =>
    Math.max(...rows.map((row) => (column < row.length - 1 ? (row[column] as string).length : 0)));
  const line = (row: readonly string[]): string =>
    row.map((cell, column) => cell.padEnd(width(column))).join('  ');
  return rows.map((row) => `${line(row).trimEnd()}\n`).join('');
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  const unit = ['B', 'KiB', 'MiB', 'GiB', 'TiB'][power];
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${unit}`;
}

export function count(amount: number, singular: string, plural = `${singular}s`): string {
  return `${amount} ${amount === 1 ? singular : plural}`;
}

/** Prints a compiler's warnings to standard error. */
export function printWarnings(warnings: readonly Diagnostic[]): void {
  for (const { file, line, column, message } of warnings) {
    const place = [file, line, column].filter((part) => part !== undefined).join(':');
    console.error(`${place && `${place}: `}warning: ${message}`);
  }
}

/** Writes a result and the folders above it, but never over the source that it was made from. */
export async function writeResult(
  path: string,
  content: string | Uint8Array,
  source: string,
): Promise<void> {
  const identify = (file: string) => stat(file, { bigint: true }).catch(() => undefined);
  const [from, to] = await Promise.all([identify(source), identify(path)]);
  if (to?.isFile() && to.dev === from?.dev && to.ino === from.ino)
    throw new Failure(`${path} is the source itself. Name another file with --out.`);
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content);
  } catch (error) {
    throw new Failure(`Cannot write ${path}: ${messageOf(error)}`);
  }
}
