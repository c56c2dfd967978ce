import { runScript } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { printing } from './child.ts';
import { describeOnAnyDriver, isFake } from './fixture.ts';

const CHILD = new URL('termination-child.js', import.meta.url);

const MAKING = `cuDevicePrimaryCtxRetain cuStreamCreateWithPriority cuMemPoolCreate cuEventCreate
  cuMemAllocFromPoolAsync cuMemAllocManaged cuMemHostAlloc cuMemHostRegister_v2 cuModuleLoadDataEx
  cuStreamBeginCapture_v2 cuStreamEndCapture cuGraphInstantiateWithFlags`;
const RELEASING = `cuGraphDestroy cuGraphExecDestroy cuModuleUnload cuMemHostUnregister cuMemFreeHost
  cuMemFree_v2 cuMemFreeAsync cuEventDestroy_v2 cuMemPoolDestroy cuStreamDestroy_v2`;

describeOnAnyDriver('a terminated Worker leaves nothing', ({ backend }) => {
  async function expectToPass(scenario, ...more) {
    const args = JSON.stringify([{ backendName: backend, isFake }, ...more]);
    const source = `await (await import(${JSON.stringify(CHILD)})).${scenario}(...${args});`;
    expect(await runScript(source)).toEqual(printing(''));
  }

  test.each(['all is well', 'a stream has joined it', 'a raw call has spoiled it'])(
    'inside a capture, when %s',
    (spoil) => expectToPass('terminateInCapture', spoil),
  );

  test.runIf(isFake).each([
    ['makes', MAKING],
    ['releases', RELEASING],
  ])('inside any call that %s an object', (_, names) =>
    expectToPass('terminateInEachCall', names.split(/\s+/)),
  );

  test.runIf(isFake)('inside any allocation or free, on a device without pools', () =>
    expectToPass('terminateInEachCall', ['cuMemAlloc_v2', 'cuMemFree_v2'], false),
  );

  test('at random moments', () => expectToPass('terminateAtRandom', 25));
});
