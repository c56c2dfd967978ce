// A byte stream moves a buffer's memory to a new one, even where that is marked as untransferable.
import { reclaimDropped } from '@warpline/core/internal';
import { expect, test, vi } from 'vitest';
import { describeOnAnyDriver, sleep } from './fixture.ts';

async function throughByteStream(bytes) {
  const stream = new ReadableStream({ type: 'bytes', start: (sink) => sink.enqueue(bytes) });
  return (await stream.getReader().read()).value;
}

async function collect() {
  await sleep(1);
  reclaimDropped();
}

describeOnAnyDriver('memory that JavaScript views', (rig) => {
  const bytesOf = (array) => array.host ?? array;
  const addressOf = (array) => rig.gpu.backend.addressOf(bytesOf(array));

  /** Whether the next array of a size is given the memory at `address`. */
  function isReused(kind, length, address) {
    using next = rig.gpu[kind]('u8', length);
    bytesOf(next).fill(9);
    return addressOf(next) === address;
  }

  test.for([
    ['pinned', 'disposed', 5000],
    ['pinned', 'dropped', 10_000],
    ['managed', 'disposed', 5000],
    ['managed', 'dropped', 10_000],
  ])('a byte stream keeps %s memory that is %s, and no longer', async (row, { skip }) => {
    if (rig.backend === 'ffi') skip('koffi does not report the end of a view');
    const [kind, how, length] = row;
    const held = {};
    const address = await (async () => {
      const array = rig.gpu[kind]('u8', length);
      const address = addressOf(array);
      held.bytes = await throughByteStream(bytesOf(array).fill(7));
      expect(bytesOf(array).length).toBe(0);
      if (how === 'disposed') array.dispose();
      return address;
    })();
    for (let round = 0; round < 3; round++) await collect();
    expect(isReused(kind, length, address)).toBe(false);
    expect(held.bytes.every((byte) => byte === 7)).toBe(true);

    held.bytes = undefined;
    const untilReused = async () => {
      await collect();
      expect(isReused(kind, length, address)).toBe(true);
    };
    await vi.waitFor(untilReused, { timeout: 10_000 });
  });

  test.each(['pinned', 'managed'])('a shortage gets dropped %s memory at once', async (kind) => {
    const held = { array: rig.gpu[kind]('u8', 20_000) };
    const address = addressOf(held.array);
    await sleep(1);
    held.array = undefined;
    reclaimDropped();
    expect(isReused(kind, 20_000, address)).toBe(true);
  });
});
