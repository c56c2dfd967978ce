import { assertCleanExits, endings } from '@warpline/testkit/safety';
import { test } from 'vitest';
import { preamble } from './child.ts';
import { describeOnAnyDriver } from './fixture.ts';

/** Kernels, a graph, copies of each kind, a module load and a deferred free, none of them awaited. */
const IN_FLIGHT = `
  const length = 2 ** 21;
  const [x, y, z] = [1, 2, 3].map(() => gpu.zeros('f32', length));
  const [stream, pinned] = [gpu.createStream(), gpu.pinned('f32', length)];
  const graph = gpu.capture(() => saxpy(1, x, y));
  gpu.load(module.code);
  for (let count = 0; count < 5; count++) [saxpy(1, x, y), graph.launch()];
  gpu.pinned('u8', 1).dispose();
  y.readInto(pinned);
  (async () => {
    for (let count = 0; count < 10; count++) await z.write(await z.read({ stream }), { stream });
  })();`;

describeOnAnyDriver('with work in flight', ({ backend }) => {
  test.each(endings)('%s gives the right status', { timeout: 600_000 }, (ending) =>
    assertCleanExits(preamble(backend) + IN_FLIGHT, ending, { cwd: import.meta.dirname }),
  );
});
