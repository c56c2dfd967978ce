// The service's figures over time, and the limits that they must keep.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Metrics } from '../routes.ts';

const MiB = 2 ** 20;
/** The share of the requests in which V8's heap and compiled code may still grow. */
const WARM_UP = 0.25;
/** Garbage comes and goes. Over 75,000 requests, this would be a leak of 112 bytes in each. */
const MOST_RSS_GROWTH = 8 * MiB;
const MOST_P99_DELAY_MS = 5;

export interface Sample extends Metrics {
  readonly seconds: number;
  /** The driver's figure for the service's process, where it gives one. */
  readonly processDeviceBytes: number | undefined;
}

/** Undefined without `nvidia-smi`, and in a container whose process ids the driver does not know. */
export async function deviceBytesOf(pid: number | undefined): Promise<number | undefined> {
  const query = ['--query-compute-apps=pid,used_memory', '--format=csv,noheader,nounits'];
  const listing = await promisify(execFile)('nvidia-smi', query).catch(() => undefined);
  const mebibytes = listing?.stdout.match(new RegExp(`^${pid}, (\\d+)`, 'm'))?.[1];
  return mebibytes === undefined ? undefined : Number(mebibytes) * MiB;
}

const inMiB = (bytes: number | undefined): string =>
  bytes === undefined ? '-' : (bytes / MiB).toFixed(1);

export function tableOf(samples: readonly Sample[]): string {
  const heads = ['seconds', 'answered', 'RSS', 'pool live', 'pool held', 'process', 'whole GPU'];
  const rows = samples.map((sample) => [
    sample.seconds.toFixed(1),
    `${sample.answered}`,
    inMiB(sample.rssBytes),
    inMiB(sample.poolLiveBytes),
    inMiB(sample.poolReservedBytes),
    inMiB(sample.processDeviceBytes),
    inMiB(sample.deviceUsedBytes),
  ]);
  const lines = [heads, ...rows].map((row) => row.map((cell) => cell.padStart(11)).join(''));
  return ['Memory in MiB: of the host, then of the device.', ...lines].join('\n');
}

/** The limits that were not kept. The first and the last sample are of the service at rest. */
export function breachesIn(samples: readonly Sample[]): string[] {
  const [first, last] = [samples[0], samples.at(-1)] as [Sample, Sample];
  const warm = samples.filter(({ answered }) => answered >= WARM_UP * last.answered);
  if (warm.length < 3 || (warm[0] as Sample).answered > last.answered / 2) {
    return ['The run was too short to show that memory is flat. Send more --requests.'];
  }
  const breaches: string[] = [];
  const checkFlat = (what: string, figure: (sample: Sample) => number, allowed = 0): void => {
    const values = warm.map(figure);
    const growth = Math.max(...values) - (values[0] as number);
    if (growth > allowed) breaches.push(`${what} grew by ${inMiB(growth)} MiB after the warm-up.`);
  };
  checkFlat('RSS', (sample) => sample.rssBytes, MOST_RSS_GROWTH);
  checkFlat('The pool', (sample) => sample.poolReservedBytes);
  if (warm.every((sample) => sample.processDeviceBytes !== undefined)) {
    checkFlat("The process's device memory", (sample) => sample.processDeviceBytes as number);
  } else {
    checkFlat("The whole GPU's used memory", (sample) => sample.deviceUsedBytes);
  }
  const leaked = last.poolLiveBytes - first.poolLiveBytes;
  if (leaked > 0) breaches.push(`${leaked} bytes of arrays were never released.`);
  if (!(last.eventLoopDelayMs.p99 < MOST_P99_DELAY_MS)) {
    breaches.push(`The p99 event-loop delay is not under ${MOST_P99_DELAY_MS} ms.`);
  }
  return breaches;
}
