// Arguments go to the driver in one buffer, at its own offsets, except in a cooperative launch.
import { expect, test } from 'vitest';
import { describeOnAnyDriver } from './fixture.ts';

const WIDTHS = `extern "C" __global__ void widths(signed char a, double b, short c, double* out) {
  out[0] = a, out[1] = b, out[2] = c;
}`;

describeOnAnyDriver('arguments with padding between them', (rig) => {
  test('arrive in plain and cooperative launches, in any order', async () => {
    using module = await rig.gpu.compile(WIDTHS);
    using out = rig.gpu.zeros('f64', 3);
    const kernel = module.kernel('widths');
    for (const [turn, cooperative] of [false, true, true, false, false].entries()) {
      const values = [-1 - turn, turn + 0.1, -300];
      kernel.launch({ grid: 1, block: 1, ...(cooperative && { cooperative }) }, ...values, out);
      expect([...(await out.read())], `turn ${turn}`).toEqual(values);
    }
  });

  test('stay in a graph as they were when it was captured', async () => {
    using module = await rig.gpu.compile(WIDTHS);
    using out = rig.gpu.zeros('f64', 3);
    const kernel = module.kernel('widths');
    using graph = rig.gpu.capture(() => kernel.launch({ threads: 1 }, 1, 0, 3, out));
    kernel.launch({ threads: 1 }, 4, -0, 6, out);
    expect([...(await out.read())]).toEqual([4, -0, 6]);
    graph.launch();
    expect([...(await out.read())]).toEqual([1, 0, 3]);
  });
});
