import { createHash } from 'node:crypto';
import { types } from 'node:util';
import { ArgumentError, WarplineError } from '@warpline/core';
import { describe } from '@warpline/core/library';
import type { AlgorithmData, PartData, Platform } from './algorithm-data.ts';
import { KNOB_NAMES } from './planning/engines.ts';

// docs/cudnn.md describes this format. Any change to it needs a new version.
const MAGIC = 'WLCUDNNA';
const VERSIONS = [1, 2];
const PREFIX_BYTES = 20;
const CHECKSUM_BYTES = 32;

const PLATFORM_WORDS: Readonly<Record<keyof Platform, string>> = {
  cudnnVersion: 'cuDNN version',
  deviceName: 'GPU',
  arch: 'GPU architecture',
  multiprocessors: 'number of multiprocessors',
  driverVersion: 'driver version',
};

const checksum = (bytes: Uint8Array): Buffer => createHash('sha256').update(bytes).digest();

/** The oldest version that can hold an algorithm. Version 1 has one part, for the whole graph. */
export function versionFor({ form, others }: AlgorithmData): number {
  return typeof form === 'string' || others ? 2 : 1;
}

export function encodeAlgorithm(
  data: AlgorithmData,
  compiled: Uint8Array = new Uint8Array(),
  version = 1,
): Uint8Array {
  const header = Buffer.from(JSON.stringify(data));
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.write(MAGIC);
  prefix.writeUInt32LE(version, 8);
  prefix.writeUInt32LE(header.length, 12);
  prefix.writeUInt32LE(compiled.length, 16);
  const body = Buffer.concat([prefix, header, compiled]);
  return new Uint8Array(Buffer.concat([body, checksum(body)]));
}

function damaged(reason: string): WarplineError {
  return new WarplineError('INVALID_IMAGE', `The saved algorithm cannot be restored: ${reason}.`);
}

const isText = (value: unknown): boolean => typeof value === 'string';

function isPart({ form, engine, knobs, notes }: PartData): boolean {
  return (
    (isText(form) || Number.isSafeInteger(form)) &&
    [engine, ...Object.values(knobs)].every(Number.isSafeInteger) &&
    Object.keys(knobs).every((name) => KNOB_NAMES.includes(name)) &&
    Array.isArray(notes) &&
    notes.every(isText)
  );
}

function parseHeader(text: string, planBytes: number): AlgorithmData {
  try {
    const data: AlgorithmData = JSON.parse(text);
    const { platform, graphKey, others = [] } = data;
    const { cudnnVersion, deviceName, arch, multiprocessors, driverVersion } = platform;
    const lengths = others.map((part) => part.planBytes);
    const isWhole =
      [cudnnVersion, deviceName, arch, graphKey].every(isText) &&
      [multiprocessors, driverVersion, ...lengths].every(Number.isSafeInteger) &&
      [data, ...others].every(isPart) &&
      lengths.every((length) => length >= 0) &&
      lengths.reduce((total, length) => total + length, 0) <= planBytes;
    if (isWhole) return data;
  } catch {
    // Reported below, as any other malformed header is.
  }
  throw damaged('its header is malformed');
}

/** Checks saved bytes throughout before any of them can reach cuDNN. */
export function decodeAlgorithm(
  saved: Uint8Array,
): [AlgorithmData, compiled: Uint8Array | undefined] {
  if (!types.isUint8Array(saved)) throw new ArgumentError('saved', 'a Uint8Array', describe(saved));
  const bytes = Buffer.from(saved);
  if (bytes.length < PREFIX_BYTES || bytes.toString('latin1', 0, MAGIC.length) !== MAGIC) {
    throw damaged('these bytes do not begin as one does');
  }
  const version = bytes.readUInt32LE(8);
  if (!VERSIONS.includes(version)) {
    const problem = `The saved algorithm has format version ${version}, and this release reads ${VERSIONS.join(' and ')}`;
    throw new WarplineError('UNSUPPORTED', `${problem}. Tune again, or update Warpline.`);
  }
  const headerEnd = PREFIX_BYTES + bytes.readUInt32LE(12);
  const end = headerEnd + bytes.readUInt32LE(16);
  if (bytes.length !== end + CHECKSUM_BYTES) {
    throw damaged(
      `it is damaged, with ${bytes.length} bytes where it says ${end + CHECKSUM_BYTES}`,
    );
  }
  if (!checksum(bytes.subarray(0, end)).equals(bytes.subarray(end))) {
    throw damaged('it is damaged, and fails its checksum');
  }
  const data = parseHeader(bytes.toString('utf8', PREFIX_BYTES, headerEnd), end - headerEnd);
  return [data, end > headerEnd ? bytes.subarray(headerEnd, end) : undefined];
}

/** Refuses an algorithm from elsewhere, naming each difference. */
export function checkPlatform(theirs: Platform, ours: Platform): void {
  const differences = (Object.keys(PLATFORM_WORDS) as (keyof Platform)[])
    .filter((key) => theirs[key] !== ours[key])
    .map((key) => `another ${PLATFORM_WORDS[key]} (${theirs[key]}, and here it is ${ours[key]})`);
  if (differences.length > 0) {
    throw new WarplineError(
      'UNSUPPORTED',
      `The algorithm is for ${differences.join(' and ')}. Tune again here.`,
    );
  }
}
