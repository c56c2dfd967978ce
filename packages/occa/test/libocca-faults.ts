import type { Mode } from '@warpline/occa';

/** The tests that libocca 2.0 itself cannot pass. docs/libocca.md lists the same. */
const FAULTS: readonly [fault: string, titles: RegExp, only?: Mode][] = [
  ["keeps no line numbers for the mode's compiler", /^the target's compiler is quoted/],
  ['has no unified memory in OpenCL', /^(?:unified memory|empty memory|random views)/, 'OpenCL'],
  ['cannot use a host array in place in OpenCL', /^a wrapped/, 'OpenCL'],
  [
    'needs the views that a kernel takes aligned in OpenCL',
    /^(?:a view outlives|host memory)/,
    'OpenCL',
  ],
  ['takes no bool or vector by value in OpenCL', /^(?:each scalar|structs and vectors)/, 'OpenCL'],
  ["does not give the flags to a GPU kernel's launcher", /^a header that only/, 'OpenCL'],
  ['drops @atomic in OpenCL', /^@atomic/, 'OpenCL'],
];

/** What keeps a test from passing on libocca, if anything. */
export function liboccaFaultIn(title: string, mode: Mode): string | undefined {
  return FAULTS.find(([, titles, only = mode]) => only === mode && titles.test(title))?.[0];
}
