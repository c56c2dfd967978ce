import { monitorEventLoopDelay } from 'node:perf_hooks';
import type { Context } from '@warpline/cuda';
import type { Batcher } from './batcher.ts';
import type { Routes } from './http.ts';
import { parseQuery, Refusal } from './query.ts';

/** What `GET /metrics` gives. */
export interface Metrics {
  readonly answered: number;
  readonly batches: number;
  readonly rssBytes: number;
  readonly poolLiveBytes: number;
  readonly poolReservedBytes: number;
  /** Of all processes on the GPU. */
  readonly deviceUsedBytes: number;
  /** The gaps between the ticks of a 1 ms timer, so 1 when idle. `DELETE /metrics` starts anew. */
  readonly eventLoopDelayMs: { readonly p50: number; readonly p99: number; readonly max: number };
}

export function routesFor(gpu: Context, batcher: Batcher): Routes {
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();

  /** A fault lasts until the process ends, so whatever watches `/health` should restart it. */
  function checkHealth(): void {
    if (!gpu.healthy) throw new Refusal(503, `The GPU has faulted: ${gpu.fault?.message}`);
  }

  function metrics(): Metrics {
    const { liveBytes, reservedBytes } = gpu.pool.statistics();
    const { freeBytes, totalBytes } = gpu.memoryInfo();
    return {
      answered: batcher.answered,
      batches: batcher.batches,
      rssBytes: process.memoryUsage.rss(),
      poolLiveBytes: liveBytes,
      poolReservedBytes: reservedBytes,
      deviceUsedBytes: totalBytes - freeBytes,
      eventLoopDelayMs: {
        p50: delay.percentile(50) / 1e6,
        p99: delay.percentile(99) / 1e6,
        max: delay.max / 1e6,
      },
    };
  }

  return {
    '/search': {
      POST(body) {
        const query = parseQuery(body);
        if (gpu.fault) checkHealth();
        return batcher.search(query);
      },
    },
    '/health': {
      GET() {
        checkHealth();
        return { device: gpu.device.name, backend: gpu.backend.name };
      },
    },
    '/metrics': {
      GET: metrics,
      DELETE() {
        delay.reset();
        return metrics();
      },
    },
  };
}
