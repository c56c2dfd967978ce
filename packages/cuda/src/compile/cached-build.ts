// Gives a job's code from the disk cache, or else from its compiler.
import type { Backend } from '@warpline/core';
import {
  cacheKey,
  locateToolkitLibrary,
  lookAheadFor,
  nvrtcSpec,
  readCache,
  writeCache,
} from '@warpline/core/internal';
import { ObjectCode, type ObjectCodeParts } from '../object-code.ts';
import { startStep } from '../profiling/ranges.ts';
import {
  type Dependencies,
  fileIdentity,
  findDependencies,
  withReadableHeaders,
} from './includes.ts';
import { adaptToGpu } from './newer-gpus.ts';
import { capabilityOf } from './nvrtc.ts';
import type { CompileOptions, Job } from './options.ts';
import { PROBES } from './signature-probe.ts';
import { STANDARD_HEADERS_DIGEST, standardIncludePath } from './standard-headers.ts';
import { standInsFor, toolkitIncludePaths } from './toolkit-headers.ts';

/** Part of every key. Raise it when an entry's layout or meaning changes. */
const ENTRY_VERSION = 7;

interface Built {
  readonly parts: ObjectCodeParts;
  /** The headers that were read, where the compiler tells and a scan of the source cannot. */
  readonly headerPaths: readonly string[];
}

interface Compiler {
  /** What it will build. */
  readonly job: Job;
  /** All about it that affects a result. */
  readonly identity: unknown;
  /** The folders of its own headers, where they are known before it runs. */
  readonly includePaths: readonly string[];
  build(dependencies: Dependencies): Promise<Built>;
}

/** With `anyOutput`, the job may become one for PTX. */
function nvrtcFor(asked: Job, backend: Backend, anyOutput: boolean): Compiler {
  const nvrtc = locateToolkitLibrary(backend, nvrtcSpec, capabilityOf(asked.arch));
  const job = anyOutput ? adaptToGpu(asked, backend, nvrtc.cudaMajor) : asked;
  const includePaths = toolkitIncludePaths(nvrtc);
  return {
    job,
    identity: [PROBES, STANDARD_HEADERS_DIGEST, fileIdentity(nvrtc.path), includePaths],
    includePaths,
    async build(dependencies) {
      const { NvrtcBuild } = await import('./builds.ts');
      const readable = await withReadableHeaders(job, dependencies);
      const standIns = await standInsFor(includePaths, dependencies.foreignNames);
      const complete = {
        ...readable,
        headers: { ...standIns.headers, ...readable.headers },
        flags: standIns.flags.filter((flag) => !job.flags.includes(flag)).concat(job.flags),
        // Debian has CUDA's headers in /usr/include, where the host's would hide the standard ones.
        includePaths: [...job.includePaths, standardIncludePath(), ...includePaths],
      };
      const build = new NvrtcBuild(backend, complete, nvrtc.cudaMajor, dependencies.texts);
      return { parts: await build.run(), headerPaths: [] };
    },
  };
}

async function nvccFor(job: Job): Promise<Compiler> {
  const { buildWithNvcc, checkNvccFlags, locateNvcc, NVCC_VARIABLES } = await import('./builds.ts');
  checkNvccFlags(job.flags);
  const nvcc = locateNvcc();
  return {
    job,
    // The folder counts because a flag may hold a relative path.
    identity: [
      fileIdentity(nvcc),
      NVCC_VARIABLES.map((name) => process.env[name]),
      job.flags.length > 0 && process.cwd(),
    ],
    includePaths: [],
    build: (dependencies) => buildWithNvcc(nvcc, job, dependencies),
  };
}

const versionOf = (paths: readonly string[]): string => JSON.stringify(paths.map(fileIdentity));

/** One line of JSON, then the image. */
function toEntry({ parts: { bytes, ...rest }, headerPaths }: Built): Uint8Array {
  const head = JSON.stringify([rest, headerPaths, versionOf(headerPaths)]);
  return Buffer.concat([Buffer.from(`${head}\n`), bytes]);
}

/** Gives undefined where one of the entry's headers has changed. */
function fromEntry(entry: Buffer): ObjectCodeParts | undefined {
  const end = entry.indexOf('\n');
  const [rest, headerPaths, version] = JSON.parse(entry.toString('utf8', 0, end));
  if (version !== versionOf(headerPaths)) return undefined;
  return { ...rest, bytes: new Uint8Array(entry.subarray(end + 1)) };
}

/** Finds all that a job for NVRTC would most likely read, and uses none of it. */
export async function lookAhead(job: Job): Promise<void> {
  const nvrtc = lookAheadFor(nvrtcSpec);
  await findDependencies(job, nvrtc ? toolkitIncludePaths(nvrtc) : []);
}

export async function cachedBuild(
  asked: Job,
  backend: Backend,
  options: Pick<CompileOptions, 'cache' | 'output'>,
): Promise<ObjectCode> {
  using _step = startStep(backend, `compile ${asked.name}`);
  const compiler = await (asked.compiler === 'nvcc'
    ? nvccFor(asked)
    : nvrtcFor(asked, backend, options.output === undefined));
  const { job } = compiler;
  const dependencies = await findDependencies(job, compiler.includePaths);
  const { fingerprint } = dependencies;
  const key =
    fingerprint !== undefined &&
    options.cache !== false &&
    cacheKey(ENTRY_VERSION, compiler.identity, job, fingerprint);
  const entry = key && (await readCache(key));
  const cached = entry && fromEntry(entry);
  if (cached) return new ObjectCode(cached);

  const built = await compiler.build(dependencies);
  // A header that changed during the compile would be stored under its old content's key.
  if (key && (await findDependencies(job, compiler.includePaths)).fingerprint === fingerprint) {
    await writeCache(key, toEntry(built));
  }
  return new ObjectCode(built.parts);
}
