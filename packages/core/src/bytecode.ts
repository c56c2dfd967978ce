// Keeps V8's bytecode for the joined modules of core and cuda in the disk cache. Parsing them, and compiling
// each function at its first call, is a third of what Warpline adds to a start. Node's own compile cache needs
// Node 22, and is a setting of the whole process. scripts/chunk-as-script.mjs writes the callers.
/// <reference lib="es2024.arraybuffer" />
import {
  closeSync,
  fstatSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { cacheDirectory, isPrivate, openEntry } from './cache-folder.ts';
import { checkNotBundled } from './native/bundlers.ts';

/** V8 does not notice damage to bytecode. The cache's usual SHA-256 would need node:crypto, which is slow to load. */
const crc32 = (data: string | Uint8Array): number =>
  process.getBuiltinModule('node:zlib').crc32(data);

/** They end an entry. */
const CHECKSUM_BYTES = 4;
/** An entry is replaced only by one that is this much larger, so that the rewriting soon ends. */
const LEAST_GROWTH = 1.02;

/** V8 tells sources apart by their length alone. It refuses bytecode that was made under other flags. */
function keyOf(source: Buffer): string {
  const { execPath, version, arch, execArgv, env } = process;
  const flags = execArgv.filter((argument) => argument.startsWith('--'));
  const runtime = [execPath, version, arch, flags, env.NODE_OPTIONS].join();
  const parts = [crc32(source), source.length, crc32(runtime)];
  return parts
    .map((part) => part.toString(16).padStart(8, '0'))
    .join('')
    .padStart(64, '0');
}

/** Far more than a script or its bytecode takes. */
const LARGEST_FILE_BYTES = 2 ** 24;
/** Shrinking it gives its pages back at once, where dropped buffers would add a megabyte to the import. */
const scratch = new ArrayBuffer(0, { maxByteLength: LARGEST_FILE_BYTES });

/** A file's bytes, until the next call. */
function readBriefly(file: number): Buffer {
  scratch.resize(fstatSync(file).size);
  const bytes = Buffer.from(scratch, 0, scratch.byteLength);
  return bytes.subarray(0, readSync(file, bytes, 0, bytes.length, 0));
}

function readSource(url: URL): Buffer {
  const file = openSync(url, 'r');
  try {
    return readBriefly(file);
  } finally {
    closeSync(file);
  }
}

/** Anything missing, damaged or untrusted is a miss. */
function readBytecode(key: string): Buffer | undefined {
  try {
    const directory = cacheDirectory();
    using entry = isPrivate(statSync(directory)) ? openEntry(directory, key) : undefined;
    if (!entry) return undefined;
    const bytes = readBriefly(entry.file);
    const bytecode = bytes.subarray(0, -CHECKSUM_BYTES);
    return bytes.readUInt32LE(bytecode.length) === crc32(bytecode) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

/** Stores it atomically, and throws if it cannot. */
function writeBytecode(key: string, bytecode: Buffer): void {
  const directory = cacheDirectory();
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  if (!isPrivate(statSync(directory))) return;
  const entry = Buffer.concat([bytecode, Buffer.alloc(CHECKSUM_BYTES)]);
  entry.writeUInt32LE(crc32(bytecode), bytecode.length);
  const part = join(directory, `${key}.${crypto.randomUUID()}.part`);
  try {
    writeFileSync(part, entry, { mode: 0o600, flag: 'wx' });
    renameSync(part, join(directory, `${key}.entry`));
  } finally {
    rmSync(part, { force: true });
  }
}

interface Loaded {
  readonly script: Script;
  readonly key: string;
  /** Whether V8 refused the stored bytecode, as it does under other flags. */
  readonly wasRejected: boolean;
}

const loaded: Loaded[] = [];

/** The value of the script called `name` that lies beside the module at `url`. It writes nothing. */
export function runWithBytecode(url: string, name: string): unknown {
  checkNotBundled();
  const file = new URL(name, url);
  const bytes = readSource(file);
  const source = bytes.toString();
  // A test runner may import a package into a realm of its own, and a `Script` would run outside that.
  if (!(Script instanceof Function)) return new Function(`return ${source}`)();
  const key = keyOf(bytes);
  const script = new Script(source, { filename: file.href, cachedData: readBytecode(key) });
  scratch.resize(0);
  loaded.push({ script, key, wasRejected: script.cachedDataRejected === true });
  return script.runInThisContext();
}

function saveBytecode(): void {
  for (const { script, key, wasRejected } of loaded) {
    try {
      const bytecode = script.createCachedData();
      // Another process may have stored more since this one began.
      const storedBytes = wasRejected ? 0 : (readBytecode(key)?.length ?? 0);
      if (bytecode.length > LEAST_GROWTH * storedBytes) writeBytecode(key, bytecode);
    } catch {
      // The next start is only slower.
    }
  }
}

/** Stands for V8's version and flags. */
const versionTag = (): number => process.getBuiltinModule('node:v8').cachedDataVersionTag();

let willSave = false;

/** Has the process store its bytecode as it exits, if that is more than the cache has. Call it on the main thread. */
export function saveBytecodeAtExit(): void {
  if (willSave) return;
  willSave = true;
  const tag = versionTag();
  // After a change of flags, no new process would accept it.
  process.once('exit', () => versionTag() === tag && saveBytecode());
}
