// A Worker that sends its share of the requests, and then checks the answers. Checking comes last so
// that it slows neither the sending nor the service.
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { DIMENSIONS, randomValues } from '../corpus.ts';
import { MOST_RESULTS, type Query } from '../query.ts';
import { faultIn } from './reference.ts';

export interface ClientJob {
  readonly url: string;
  readonly requests: number;
  readonly connections: number;
  /** The number of the next request, shared by all clients. */
  readonly next: Int32Array;
}

export interface Verdicts {
  readonly right: number;
  readonly faults: readonly string[];
}

const { url, requests, connections, next } = workerData as ClientJob;
const parent = parentPort as MessagePort;
const agent = new Agent({ keepAlive: true });
const replies = new Map<number, { status: number; body: string }>();

/** Every request has a vector of its own, with six decimals. */
function queryOf(number: number): Query {
  const values = randomValues(`query ${number}`, DIMENSIONS);
  const vector = Array.from(values, (value) => Math.round(value * 1e6) / 1e6);
  return { vector, k: 1 + (number % MOST_RESULTS) };
}

async function keepSending(): Promise<void> {
  for (let number = Atomics.add(next, 0, 1); number < requests; number = Atomics.add(next, 0, 1)) {
    const sent = request(`${url}/search`, { method: 'POST', agent });
    const [response] = await once(sent.end(JSON.stringify(queryOf(number))), 'response');
    replies.set(number, { status: response.statusCode, body: await text(response) });
  }
}

function check(): Verdicts {
  const faults: string[] = [];
  for (const [number, { status, body }] of replies) {
    const fault = status === 200 ? faultIn(queryOf(number), JSON.parse(body)) : `${status} ${body}`;
    if (fault) faults.push(`Request ${number}: ${fault}`);
  }
  return { right: replies.size - faults.length, faults };
}

// The parent starts each step, and is told when it is done.
parent.postMessage('ready');
await once(parent, 'message');
await Promise.all(Array.from({ length: connections }, keepSending));
agent.destroy();
parent.postMessage('sent');
await once(parent, 'message');
parent.postMessage(check());
