/** What a kernel takes of a multiprocessor, as ptxas reports it. */
export interface KernelResources {
  /** For each thread. */
  readonly registers: number;
  /** For each block, without what a launch adds. */
  readonly sharedBytes: number;
  /** The local memory of each thread. */
  readonly stackBytes: number;
  /** The stores that spill registers into it. */
  readonly spillBytes: number;
}

/** Has NVRTC add ptxas's report to its log. */
export const REPORT_FLAG = '--ptxas-options=-v';

/** The resources of each kernel in a log, by its symbol. */
export function readResources(log: string): Map<string, KernelResources> {
  const sections = log.matchAll(
    /Compiling entry function '([^']+)'([\s\S]*?Used \d+ registers.*)/g,
  );
  return new Map(
    Array.from(sections, ([, symbol = '', text = '']) => {
      const amount = (what: string): number =>
        Number(RegExp(`(\\d+) ${what}`).exec(text)?.[1] ?? 0);
      const resources = {
        registers: amount('registers'),
        sharedBytes: amount('bytes smem'),
        stackBytes: amount('bytes cumulative stack size') || amount('bytes stack frame'),
        spillBytes: amount('bytes spill stores'),
      };
      return [symbol, resources];
    }),
  );
}

/** What remains of a log without that report: the warnings. */
export function withoutReport(log: string): string {
  return log.replace(/^(ptxas info|.*\d+ bytes stack frame,).*\n?/gm, '').trim();
}
