// Starts the search service, loads it, and checks every answer. It fails unless they are all right,
// memory is flat after a warm-up, and the service's event loop stays responsive.
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { Worker } from 'node:worker_threads';
import type { Metrics } from '../routes.ts';
import type { ClientJob, Verdicts } from './client.ts';
import { breachesIn, deviceBytesOf, type Sample, tableOf } from './samples.ts';

const USAGE =
  'Usage: node examples/dist/search/load/main.js [--requests 100000] [--connections 32] [--answers-only]';
const SAMPLE_EVERY_MS = 500;
/**
 * Left alone, V8 lets garbage pile up for most of a run, which looks like a leak. In a small heap it
 * is collected often, and a real leak of JavaScript objects ends the service.
 */
const SMALL_HEAP = [
  '--min-semi-space-size=2',
  '--max-semi-space-size=2',
  '--max-old-space-size=24',
];

function positive(text: string): number {
  if (!/^[1-9]\d{0,7}$/.test(text)) throw new Error(USAGE);
  return Number(text);
}

function startClients(url: string, requests: number, connections: number): Worker[] {
  const count = Math.min(availableParallelism(), connections);
  const next = new Int32Array(new SharedArrayBuffer(4));
  return Array.from({ length: count }, (_, index) => {
    const share = Math.floor((connections + index) / count);
    const workerData: ClientJob = { url, requests, connections: share, next };
    return new Worker(new URL('client.js', import.meta.url), { workerData });
  });
}

function repliesOf<Reply>(clients: readonly Worker[]): Promise<Reply[]> {
  return Promise.all(clients.map(async (client) => (await once(client, 'message'))[0]));
}

function nextStep<Reply>(clients: readonly Worker[]): Promise<Reply[]> {
  for (const client of clients) client.postMessage('go');
  return repliesOf(clients);
}

/** Has the clients send their requests, and samples the service before, meanwhile and after. */
async function send(url: string, { pid }: ChildProcess, clients: Worker[]): Promise<Sample[]> {
  let processDeviceBytes = await deviceBytesOf(pid);
  const start = performance.now();
  async function sample(method = 'GET'): Promise<Sample> {
    const response = await fetch(`${url}/metrics`, { method });
    if (!response.ok) throw new Error(`The service gives no metrics: ${await response.text()}`);
    const seconds = (performance.now() - start) / 1000;
    return { ...((await response.json()) as Metrics), seconds, processDeviceBytes };
  }
  const samples = [await sample('DELETE')];
  // The last sample is taken at once, so that no idle time flatters the delay.
  const ending = nextStep(clients).then(() => sample());
  const pause = (): Promise<unknown> =>
    Promise.all([delay(SAMPLE_EVERY_MS), deviceBytesOf(pid)]).then(([, bytes]) => {
      processDeviceBytes = bytes;
    });
  while (!(await Promise.race([ending, pause()]))) samples.push(await sample());
  return [...samples, { ...(await ending), processDeviceBytes: await deviceBytesOf(pid) }];
}

function report(samples: readonly Sample[], connections: number): void {
  const { answered, batches, seconds, eventLoopDelayMs } = samples.at(-1) as Sample;
  const delays = Object.entries(eventLoopDelayMs).map(([name, ms]) => `${name} ${ms.toFixed(2)}`);
  console.log(tableOf(samples));
  console.log(
    `${Math.round(answered / seconds)} requests a second over ${connections} connections, ` +
      `${(answered / batches).toFixed(1)} in a batch.`,
  );
  console.log(`Event-loop delay in ms, with the 1 ms of its timer: ${delays.join(', ')}.`);
}

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      requests: { type: 'string', default: '100000' },
      connections: { type: 'string', default: '32' },
      'answers-only': { type: 'boolean', default: false },
    },
  });
  const requests = positive(values.requests);
  const connections = positive(values.connections);

  const service = fork(new URL('../main.js', import.meta.url), ['--port', '0'], {
    execArgv: SMALL_HEAP,
  });
  const exit = once(service, 'exit');
  const [url] = await Promise.race([once(service, 'message'), exit]);
  if (typeof url !== 'string') throw new Error('The service did not start.');
  const clients = startClients(url, requests, connections);
  try {
    await repliesOf(clients);
    const samples = await send(url, service, clients);
    report(samples, connections);
    service.kill('SIGTERM');
    const [[code, signal], verdicts] = await Promise.all([exit, nextStep<Verdicts>(clients)]);
    const right = verdicts.reduce((sum, verdict) => sum + verdict.right, 0);
    console.log(`${right} of ${requests} answers agree with the CPU's in double precision.`);

    const problems = verdicts.flatMap(({ faults }) => faults).slice(0, 10);
    if (right !== requests) problems.push(`${requests - right} answers are wrong or missing.`);
    if (code !== 0) problems.push(`The service ended with ${signal ?? code}.`);
    if (!values['answers-only']) problems.push(...breachesIn(samples));
    if (problems.length > 0) throw new Error(problems.join('\n'));
  } finally {
    service.kill();
    await Promise.all(clients.map((client) => client.terminate()));
  }
}

await main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
