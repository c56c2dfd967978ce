// A launch skips its checks for the arguments that the last one checked, until something is disposed.
import { expect, test } from 'vitest';
import { SAXPY } from '../support.ts';
import { describeOnAnyDriver } from './fixture.ts';

describeOnAnyDriver('a launch that repeats the last', (rig) => {
  const config = { threads: 4 };

  test.each([
    ['disposed', (_owner, view) => view.dispose()],
    ['a view of what is detached', (owner) => owner.detach().free()],
  ])('refuses, each time, an array that is now %s', async (_, end) => {
    using x = rig.gpu.zeros('f32', 4);
    using owner = rig.gpu.zeros('f32', 4);
    using y = owner.view(0);
    for (let turn = 0; turn < 3; turn++) rig.saxpy(1, x, y);
    await rig.gpu.synchronize();
    end(owner, y);
    // This one fails before it comes to the array.
    expect(() => rig.saxpy('1', x, y)).toThrow(/Argument 2/);
    for (let turn = 0; turn < 2; turn++) expect(() => rig.saxpy(1, x, y)).toThrow(/disposed/);
  });

  test('refuses a module that is now disposed', async () => {
    using module = await rig.gpu.compile(SAXPY);
    using x = rig.gpu.zeros('f32', 4);
    const kernel = module.kernel('saxpy');
    for (let turn = 0; turn < 3; turn++) kernel.launch(config, 4, 1, x, x);
    module.dispose();
    for (let turn = 0; turn < 2; turn++)
      expect(() => kernel.launch(config, 4, 1, x, x)).toThrow(/disposed/);
  });

  test('refuses wrong values, and then runs with the right ones', async () => {
    using x = rig.gpu.from(Float32Array.of(1, 2, 3, 4));
    using y = rig.gpu.zeros('f32', 4);
    using integers = y.as('i32');
    rig.saxpy(1, x, y);
    for (const wrong of [integers, undefined, 0, { length: 4 }])
      expect(() => rig.saxpy(100, wrong, x)).toThrow(/Argument 3/);
    expect(() => rig.saxpy(100, y, integers)).toThrow(/Argument 4/);
    rig.saxpy(1, x, y);
    expect([...(await y.read())]).toEqual([2, 4, 6, 8]);
  });
});
