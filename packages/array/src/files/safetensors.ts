// The safetensors format: a 64-bit length, a JSON header of that length, then the tensors' bytes.
import { ArgumentError } from '@warpline/core';
import { alignUp, describe, showShape } from '@warpline/core/library';
import { ARRAY_DTYPES, type ArrayDType, elementBytes } from '../dtypes.ts';
import type { ArrayType } from '../graph/node.ts';
import {
  byteLengthOf,
  checkStoredShape,
  isCounts,
  type Member,
  type OutgoingArray,
  readBytes,
  type StoredArray,
} from './contents.ts';
import { badFile, cutShort, unsupported } from './faults.ts';
import type { InputFile } from './input-file.ts';

export const LENGTH_BYTES = 8;
const METADATA = '__metadata__';
/** The limit of the format's own reader. */
const MOST_HEADER_BYTES = 100_000_000;

/** The format spells the types as arrays do, in capitals. It has no complex doubles. */
const DTYPES = new Map(
  ARRAY_DTYPES.filter((dtype) => dtype !== 'c128').map((dtype) => [dtype.toUpperCase(), dtype]),
);

interface Entry {
  readonly name: string;
  readonly dtype: string;
  readonly shape: number[];
  /** Where its bytes lie, counted from the end of the header. */
  readonly start: number;
  readonly end: number;
}

function parseJson(bytes: Buffer): Record<string, unknown> {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch {
    throw badFile('the header is not JSON: it is damaged');
  }
}

function parseEntry([name, value]: [string, unknown]): Entry {
  const { dtype, shape, data_offsets: offsets } = (value ?? {}) as Record<string, unknown>;
  if (typeof dtype === 'string' && isCounts(shape) && isCounts(offsets) && offsets.length === 2) {
    const [start, end] = offsets as [number, number];
    if (start <= end) return { name, dtype, shape, start, end };
  }
  throw badFile(`the header's entry for ${JSON.stringify(name)} is malformed`);
}

/** The format has each byte after the header belong to exactly one tensor. */
function checkTiling(entries: readonly Entry[], dataBytes: number): void {
  let covered = 0;
  for (const { name, start, end } of entries) {
    if (start !== covered) {
      const fault = start < covered ? 'overlap those of another tensor' : 'follow a gap';
      throw badFile(`the bytes of ${JSON.stringify(name)} ${fault}: it is damaged`);
    }
    covered = end;
  }
  if (covered > dataBytes) throw cutShort("the tensors' data", covered, dataBytes);
  if (covered < dataBytes) {
    throw badFile(`its last ${dataBytes - covered} bytes belong to no tensor: it is damaged`);
  }
}

function typeOf({ dtype: code, shape, start, end }: Entry): ArrayType {
  const dtype = DTYPES.get(code);
  if (!dtype) {
    const cure = 'The option names can leave it out';
    throw unsupported(`the elements are ${describe(code)}, which arrays cannot hold. ${cure}`);
  }
  checkStoredShape(shape);
  const byteLength = byteLengthOf(dtype, shape);
  if (byteLength === end - start) return { dtype, shape };
  const type = `${dtype} ${showShape(shape)}`;
  throw badFile(`${type} needs ${byteLength} bytes, but the header gives it ${end - start}`);
}

/** The tensors, in the order of their bytes. */
export async function listSafetensors(file: InputFile): Promise<Map<string, Member>> {
  const source = file.range(0);
  const length = (await readBytes(source, LENGTH_BYTES)).readBigUInt64LE();
  if (length > source.remaining) throw cutShort('the header', length, source.remaining);
  if (length > MOST_HEADER_BYTES) throw badFile(`the header is too long, at ${length} bytes`);
  const entries = Object.entries(parseJson(await readBytes(source, Number(length))))
    .filter(([name]) => name !== METADATA)
    .map(parseEntry)
    .sort((a, b) => a.start - b.start || a.end - b.end);
  checkTiling(entries, source.remaining);
  const base = LENGTH_BYTES + Number(length);
  const open = (entry: Entry): StoredArray => ({
    ...typeOf(entry),
    data: file.range(base + entry.start, base + entry.end),
  });
  return new Map<string, Member>(
    entries.map((entry) => [entry.name, (consume) => consume(open(entry))]),
  );
}

/** Refuses a name or a type that the format lacks. */
export function checkTensor(name: string, dtype: ArrayDType, argument: string): void {
  if (name === METADATA) {
    throw new ArgumentError('Each name', `other than ${METADATA}, which is reserved`, 'just that');
  }
  if (DTYPES.has(dtype.toUpperCase())) return;
  const expected = "of a type that safetensors has (use astype('c64'), or a .npz file)";
  throw new ArgumentError(argument, expected, dtype);
}

export async function* writeSafetensors(
  arrays: ReadonlyMap<string, OutgoingArray>,
  metadata: Readonly<Record<string, string>> | undefined,
): AsyncGenerator<Uint8Array> {
  // With the widest elements first, each tensor is aligned for readers that map the file.
  const ordered = [...arrays].sort(([, a], [, b]) => elementBytes(b.dtype) - elementBytes(a.dtype));
  let end = 0;
  const entries = ordered.map(([name, { dtype, shape }]) => {
    const start = end;
    end += byteLengthOf(dtype, shape);
    return [name, { dtype: dtype.toUpperCase(), shape, data_offsets: [start, end] }];
  });
  const json = JSON.stringify(Object.fromEntries([[METADATA, metadata], ...entries]));
  const length = alignUp(Buffer.byteLength(json), LENGTH_BYTES);
  if (length > MOST_HEADER_BYTES) throw badFile(`the header is too long, at ${length} bytes`);
  const header = Buffer.alloc(LENGTH_BYTES + length, ' ');
  header.writeBigUInt64LE(BigInt(length));
  header.write(json, LENGTH_BYTES);
  yield header;
  for (const [, array] of ordered) yield* array.chunks();
}
