import { availableParallelism } from 'node:os';
import { isMainThread, Worker } from 'node:worker_threads';
import { CopyTeam } from './copy-team.ts';

/**
 * A Worker costs some 9 MB and 30 ms, so there are few, started one per `BYTES_PER_HELPER` copied.
 * A thread that can be terminated starts none: see stop-gate.ts.
 */
const MOST_HELPERS = isMainThread ? Math.min(9, Math.ceil(0.75 * availableParallelism()) - 1) : 0;
const BYTES_PER_HELPER = 16 * 2 ** 20;
/** A helper keeps no data, and V8 sizes its heap by these. */
const HEAP_LIMITS = { maxYoungGenerationSizeMb: 1, maxOldGenerationSizeMb: 32 };

let team: CopyTeam | undefined;
let helpers = 0;
let bytesSinceStart = 0;

function startHelper(memory: SharedArrayBuffer): void {
  // The parent's flags, such as --input-type or a loader, need not suit a worker.
  const options = { execArgv: [], workerData: memory, resourceLimits: HEAP_LIMITS };
  const worker = new Worker(new URL('./copy-worker.js', import.meta.url), options);
  // Fewer threads only make copies slower.
  worker.on('error', () => {}).on('exit', () => helpers--);
  worker.unref();
  helpers++;
}

export function startCopy(target: bigint, source: bigint, byteLength: number): () => void {
  team ??= new CopyTeam();
  if (helpers < ((globalThis as { KNOBS?: Record<string, number> }).KNOBS?.helpers ?? MOST_HELPERS)) {
    bytesSinceStart += byteLength;
    if (bytesSinceStart >= BYTES_PER_HELPER) {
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
