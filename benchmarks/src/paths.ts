import { fileURLToPath } from 'node:url';

/** The full path of a file in the benchmarks' folder. */
export function inBenchmarks(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}
