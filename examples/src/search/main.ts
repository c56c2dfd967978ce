// A vector search service. POST /search with { "vector": [64 numbers], "k": 10 } gives the ids and
// scores of the k best matches. GET /health and GET /metrics say how it is doing.
import { parseArgs } from 'node:util';
import { createContext } from '@warpline/cuda';
import { Batcher } from './batcher.ts';
import { listen } from './http.ts';
import { routesFor } from './routes.ts';
import { withSearcher } from './searcher.ts';

const USAGE = 'Usage: node examples/dist/search/main.js [--port 8080]';

/** Resolves at SIGINT or SIGTERM, or when a parent that forked this process has gone. */
function stopRequested(): Promise<unknown> {
  return new Promise((resolve) => {
    process.once('SIGINT', resolve).once('SIGTERM', resolve).once('disconnect', resolve);
    process.channel?.unref();
  });
}

async function main(): Promise<void> {
  const { values } = parseArgs({ options: { port: { type: 'string', default: '8080' } } });
  if (!/^\d+$/.test(values.port) || Number(values.port) > 65535) throw new Error(USAGE);
  const stop = stopRequested();
  await using gpu = await createContext();
  await withSearcher(gpu, async (lanes) => {
    await using server = await listen(Number(values.port), routesFor(gpu, new Batcher(lanes)));
    console.log(`Listening on ${server.url}: ${gpu.device.name}, ${gpu.backend.name} backend.`);
    if (process.connected) process.send?.(server.url);
    await stop;
  });
  console.log('Stopped.');
}

await main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
