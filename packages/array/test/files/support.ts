import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdtempSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Arrays, createArrays } from '@warpline/array';
import type { Device } from '@warpline/occa';
import { pythonPath } from '@warpline/testkit';
import { afterAll, beforeAll, expect } from 'vitest';

export let np: Arrays;
export let folder: string;

/** Gives the enclosing suite `np` on the CPU, and a folder. */
export function useArraysAndFolder(): void {
  beforeAll(async () => {
    folder = realpathSync(mkdtempSync(join(tmpdir(), 'array files ')));
    np = await createArrays({ device: 'cpu' });
  });
  afterAll(() => {
    np.dispose();
    rmSync(folder, { recursive: true });
  });
}

export const at = (name: string): string => join(folder, name);

export function written(name: string, bytes: Uint8Array | string): string {
  writeFileSync(at(name), bytes);
  return at(name);
}

/** Runs a program in the folder with NumPy as `np`, and gives the JSON that it prints. */
export function python(program: string) {
  const source = `import io, json, zipfile\nimport numpy as np\n${program}`;
  const output = execFileSync(pythonPath, ['-W', 'ignore', '-c', source], {
    cwd: folder,
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  });
  return output && JSON.parse(output);
}

export const bytesOf = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Buffer =>
  Buffer.from(buffer, byteOffset, byteLength);

export function npyFile(header: string, data: Uint8Array = Buffer.alloc(0)): Buffer {
  const length = bytesOf(Uint16Array.of(header.length));
  return Buffer.concat([
    Buffer.from('\x93NUMPY\x01\0', 'latin1'),
    length,
    Buffer.from(header),
    data,
  ]);
}

export function safetensorsFile(header: unknown, data: Uint8Array, padding = 0): Buffer {
  const json = Buffer.from(JSON.stringify(header) + ' '.repeat(padding));
  return Buffer.concat([bytesOf(BigUint64Array.of(BigInt(json.length))), json, data]);
}

export const allocatedBytes = (): number => (np.device as Device).allocatedBytes;

/** The files of the folder that this process has open, where the system tells. */
export function openFiles(): string[] {
  if (!existsSync('/proc/self/fd')) return [];
  return readdirSync('/proc/self/fd').flatMap((descriptor) => {
    try {
      const path = readlinkSync(`/proc/self/fd/${descriptor}`);
      return path.startsWith(folder) ? path : [];
    } catch {
      return [];
    }
  });
}

/** Loading must fail with a message that names the file and `cause`, and leave nothing behind. */
export async function expectRefusal(path: string, cause: RegExp, code = 'FILE_UNREADABLE') {
  const before = allocatedBytes();
  const error = await np.load(path).catch((thrown) => thrown);
  expect(error).toMatchObject({ code, message: expect.stringMatching(cause) });
  expect(error.message).toContain(`Cannot load ${path}: `);
  // Arrays that earlier tests have dropped may be collected meanwhile.
  expect(allocatedBytes()).toBeLessThanOrEqual(before);
  expect(openFiles()).toEqual([]);
}
