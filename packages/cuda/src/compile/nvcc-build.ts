import { dirname, resolve } from 'node:path';
import { CompileError } from '@warpline/core';
import type { ObjectCodeParts } from '../object-code.ts';
import { ptxEntries } from '../ptx.ts';
import { adviceOnNvcc } from './advice.ts';
import { amend } from './amendments.ts';
import { debugJob, reflect } from './debug-job.ts';
import { describeProgram, listKernels } from './description.ts';
import { parseDiagnostics } from './diagnostics.ts';
import { type Dependencies, withFullPaths } from './includes.ts';
import { stableSymbol } from './mangling.ts';
import { type NvccRun, runNvcc } from './nvcc.ts';
import { type Job, relocatablePtxJob } from './options.ts';
import { scanKernels } from './source-scan.ts';

type Success = Extract<NvccRun, { succeeded: true }>;

const textOf = ({ bytes }: Success): string => new TextDecoder().decode(bytes);

/** Taking its address instantiates a kernel. A variable on the device shows its symbol as well. */
function withKernels(job: Job, space: '' | '__device__'): Job {
  const lines = job.kernels.map(
    (name, index) => `${space} void* __wl_kernel_${index} = (void*)&${name};\n`,
  );
  return lines.length > 0
    ? { ...job, text: `${job.text}\n\n#line 1 "kernels"\n${lines.join('')}` }
    : job;
}

function failure(log: string, job: Job, { files }: Dependencies): CompileError {
  const headers = Object.fromEntries([...files].map(([path, { text }]) => [path, text]));
  const texts = { ...job, headers: { ...headers, ...job.headers } };
  const wide = [...files].find(([path, { isUtf16 }]) => isUtf16 && log.includes(path))?.[0];
  const advice = wide
    ? `${wide} is in UTF-16, which nvcc cannot read. Save it as UTF-8.`
    : adviceOnNvcc(log);
  return new CompileError(parseDiagnostics(log, texts), log, advice);
}

/** Compiles a job with nvcc, and learns its types from a second run beside the first. */
export async function buildWithNvcc(
  nvcc: string,
  original: Job,
  dependencies: Dependencies,
): Promise<{ parts: ObjectCodeParts; headerPaths: readonly string[] }> {
  const text = await withFullPaths(
    original.text,
    dirname(resolve(original.name)),
    original,
    dependencies,
  );
  for (let job: Job = { ...original, text }; ; ) {
    const isLto = job.output === 'ltoir';
    // LTO-IR does not list its kernels, so they are read from PTX.
    const listed = isLto ? relocatablePtxJob(job) : job;
    const [result, debug, listing = result] = await Promise.all([
      runNvcc(nvcc, withKernels(job, '')),
      runNvcc(nvcc, withKernels(debugJob(listed), '__device__')),
      isLto ? runNvcc(nvcc, withKernels(listed, '')) : undefined,
    ]);
    if (result.succeeded && listing.succeeded) {
      const ptx = listing.ptx || textOf(listing);
      const parts = await describe(job, result, ptx, debug, dependencies);
      return { parts, headerPaths: result.headerPaths };
    }
    const { log } = result.succeeded ? listing : result;
    const amended = amend(job, log);
    if (!amended) throw failure(log, original, dependencies);
    job = amended;
  }
}

async function describe(
  job: Job,
  { bytes, log, expanded }: Success,
  ptx: string,
  debug: NvccRun,
  { texts }: Dependencies,
): Promise<ObjectCodeParts> {
  const entries = ptxEntries(ptx);
  const addresses = debug.succeeded && job.kernels.length > 0 ? textOf(debug) : '';
  const requested = job.kernels.map((name, index) => {
    const symbol = new RegExp(`__wl_kernel_${index} = ([\\w$]+)`).exec(addresses)?.[1] ?? '';
    const entry = entries.find((each) => stableSymbol(each.symbol) === stableSymbol(symbol));
    if (entry || !debug.succeeded) return [name, entry?.symbol] as const;
    throw new CompileError([], `${name} is not a kernel.`, adviceOnNvcc('__wl_kernel_'));
  });
  const { reflection, warning } = await reflect(debug, [expanded]);
  const written = [job.text, ...texts].flatMap(scanKernels);
  const description = describeProgram(listKernels(entries, requested), ptx, written, reflection);
  return { name: job.name, kind: job.output, bytes, log: log + warning, ...description };
}
