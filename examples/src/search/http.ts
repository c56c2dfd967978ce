// JSON over HTTP, on the loopback interface only.

import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Pacer } from './pacer.ts';
import { Refusal } from './query.ts';

const HOST = '127.0.0.1';
const MOST_BODY_BYTES = 16 * 1024;
const MOST_CONNECTIONS = 4096;
const MOST_ANSWERS_IN_TURN = 6;
/** How long a client may take to send a request, even during a shutdown. */
const PATIENCE_MS = 10_000;

/** By path, then by method. A handler gets the body, and gives what is to be sent as JSON. */
export type Routes = Record<string, Record<string, (body: string) => unknown>>;

export interface Listener extends AsyncDisposable {
  readonly url: string;
}

/** What exceeds the limit is read and dropped, so that the client gets to see the refusal. */
function readBody(request: IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= MOST_BODY_BYTES) chunks.push(chunk);
    });
    request.on('error', () => reject(new Refusal(400, 'The request broke off')));
    request.on('end', () => {
      if (bytes <= MOST_BODY_BYTES) resolve(Buffer.concat(chunks).toString());
      else reject(new Refusal(413, `The body must be at most ${MOST_BODY_BYTES} bytes`));
    });
  });
}

async function route(routes: Routes, request: IncomingMessage): Promise<unknown> {
  const [path = ''] = (request.url ?? '').split('?');
  const methods = routes[path];
  if (!methods) throw new Refusal(404, `The paths are ${Object.keys(routes).join(', ')}`);
  const handler = methods[request.method ?? ''];
  if (handler) return handler(await readBody(request));
  const allow = Object.keys(methods).join(', ');
  throw new Refusal(405, `${path} takes ${allow}`, { allow });
}

function asRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  console.error(error);
  return new Refusal(500, "The request failed. The service's log has the reason.");
}

/** Disposing the result refuses new connections, and waits for the requests that have begun. */
export async function listen(port: number, routes: Routes): Promise<Listener> {
  function send(response: ServerResponse, status: number, value: unknown, headers = {}): void {
    const body = JSON.stringify(value);
    response.writeHead(status, {
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(body),
      ...headers,
      ...(!server.listening && { connection: 'close' }),
    });
    response.end(body);
  }

  const pacer = new Pacer(MOST_ANSWERS_IN_TURN);
  const server = createServer({ requestTimeout: PATIENCE_MS }, async (request, response) => {
    try {
      const answer = await route(routes, request);
      await pacer.turn();
      send(response, 200, answer);
    } catch (error) {
      const { status, message, headers } = asRefusal(error);
      send(response, status, { error: message }, headers);
    }
  });
  server.maxConnections = MOST_CONNECTIONS;
  await once(server.listen(port, HOST), 'listening');
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}`,
    async [Symbol.asyncDispose]() {
      const deadline = setTimeout(() => server.closeAllConnections(), PATIENCE_MS);
      await once(server.close(), 'close');
      clearTimeout(deadline);
    },
  };
}
