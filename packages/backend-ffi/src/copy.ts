import { availableParallelism } from 'node:os';
import { isMainThread } from 'node:worker_threads';
import { CopyTeam } from './copy-team.ts';
import { startWorker } from './start-worker.ts';

/**
 * A Worker costs some 9 MB, so there are few. A thread that can be terminated starts none: see
 * stop-gate.ts.
 */
const MOST_HELPERS = isMainThread ? Math.min(5, Math.ceil(0.75 * availableParallelism()) - 1) : 0;
/** It takes some 30 ms to start as well, so a program that copies little is better off with none. */
const BYTES_FOR_FIRST_HELPER = 64 * 2 ** 20;
const BYTES_PER_HELPER = 16 * 2 ** 20;

/** A helper keeps no data, and V8 sizes its heap by these. */
const HEAP_LIMITS = { maxYoungGenerationSizeMb: 1, maxOldGenerationSizeMb: 32 };

export const copyThreads: number = MOST_HELPERS + 1;

let team: CopyTeam | undefined;
let helpers = 0;
let bytesSinceStart = 0;

function startHelper(memory: SharedArrayBuffer): void {
  const options = { workerData: memory, resourceLimits: HEAP_LIMITS };
  const worker = startWorker(new URL('./copy-worker.js', import.meta.url), options);
  // Fewer threads only make copies slower.
  worker.on('error', () => {}).on('exit', () => helpers--);
  worker.unref();
  helpers++;
}

export function startCopy(target: bigint, source: bigint, byteLength: number): () => void {
  team ??= new CopyTeam();
  if (helpers < MOST_HELPERS) {
    bytesSinceStart += byteLength;
    if (bytesSinceStart >= (helpers === 0 ? BYTES_FOR_FIRST_HELPER : BYTES_PER_HELPER)) {
      bytesSinceStart = 0;
      startHelper(team.memory);
    }
  }
  const job = team.start(target, source, byteLength);
  return () => job.finish();
}

export function copy(target: bigint, source: bigint, byteLength: number): void {
  startCopy(target, source, byteLength)();
}
