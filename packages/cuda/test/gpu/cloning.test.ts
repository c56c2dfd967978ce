import { MessageChannel } from 'node:worker_threads';
import { expect, test } from 'vitest';
import { SAXPY } from '../support.ts';
import { describeOnAnyDriver } from './fixture.ts';

describeOnAnyDriver('structuredClone and postMessage', (rig) => {
  test('refuse every resource, even inside a message, and leave it usable', async () => {
    const { gpu } = rig;
    using array = gpu.from(Float32Array.of(1, 2));
    using view = array.view(1);
    using managed = gpu.managed('f32', 2);
    using stream = gpu.createStream();
    using event = gpu.createEvent();
    using linker = gpu.createLinker();
    using graph = gpu.capture(() => array.fill(0));
    using module = await gpu.compile(SAXPY);
    const kernel = module.kernel('saxpy');
    const resources = [gpu, gpu.pool, array, view, managed, stream, event, linker, graph];
    const refusal = expect.objectContaining({
      name: 'DataCloneError',
      message: expect.stringContaining('cannot be cloned or sent to another thread'),
    });
    const { port1 } = new MessageChannel();
    for (const resource of [...resources, module, kernel]) {
      expect(() => structuredClone(resource)).toThrow(refusal);
      expect(() => port1.postMessage({ inputs: [resource] })).toThrow(refusal);
    }
    port1.close();
    expect([...structuredClone(await array.read())]).toEqual([1, 2]);
  });
});
