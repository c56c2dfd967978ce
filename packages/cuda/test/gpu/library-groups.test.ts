import {
  enqueueGroup,
  HeldWork,
  LibraryContext,
  ResultGuard,
  StreamBinding,
} from '@warpline/cuda/library';
import { expect, test } from 'vitest';
import { describeOnAnyDriver } from './fixture.ts';

describeOnAnyDriver("a library's group", (rig) => {
  const hold = (stream, reads, writes) =>
    new HeldWork({
      context: LibraryContext.of(rig.gpu),
      stream: new StreamBinding(rig.gpu).resolve(stream),
      reads,
      writes,
    });

  test('runs in order on each stream, with operands that were disposed while it waited', async () => {
    const { gpu } = rig;
    using writer = gpu.createStream();
    using result = gpu.zeros('i32', 2);
    const release = rig.hold(writer);
    const copies = [0, 1].map((index) => {
      using stream = gpu.createStream();
      using source = gpu.alloc('i32', 1, { stream });
      using target = result.view(index, 1);
      source.fill(index + 5, { stream: writer });
      return { from: source.address, to: target.address, work: hold(stream, [source], [target]) };
    });
    const group = copies.map(({ work }) => work);
    enqueueGroup(group, () => {
      for (const { from, to, work } of copies) {
        const { context, native } = work.stream;
        context.driver.cuMemcpyDtoDAsync_v2(to, from, 4, native);
      }
    });
    for (const work of group) work.refCount.release();
    const reading = result.read();
    release();
    expect([...(await reading)]).toEqual([5, 6]);
  });

  test('fails waits while its guard has an error, until that is dismissed', async () => {
    using x = rig.gpu.zeros('i32', 1);
    let error: Error | undefined;
    const guard = new ResultGuard(() => error);
    const work = hold(undefined, [], [x]);
    guard.cover(work);
    work.refCount.release();
    await x.read();
    error = new Error('Lost');
    await expect(x.read()).rejects.toBe(error);
    await guard.dismiss();
    expect([...(await x.read())]).toEqual([0]);
  });
});
