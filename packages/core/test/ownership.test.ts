import { RefCount, Resource, reclaimDropped, withFreesPostponed } from '@warpline/core/internal';
import { expect, test, vi } from 'vitest';

class Thing extends Resource {}

test('a child keeps its parent alive, and disposing twice frees once', () => {
  const freed = [];
  const parentCount = new RefCount(() => freed.push('parent'));
  const parent = new Thing(parentCount);
  const child = new Thing(new RefCount(() => freed.push('child'), parentCount));
  parent.dispose();
  parent.dispose();
  expect([parent.disposed, freed]).toEqual([true, []]);
  child[Symbol.dispose]();
  child.dispose();
  expect(freed).toEqual(['child', 'parent']);
});

test('no resource can be cloned', () => {
  using thing = new Thing(new RefCount(() => {}));
  expect(() => structuredClone(thing)).toThrow('cannot be cloned or sent to another thread');
});

test('a dropped resource is reclaimed, and a held one is not', async () => {
  const [dropped, kept] = [vi.fn(), vi.fn()];
  (() => void new Thing(new RefCount(() => dropped())))();
  const held = new Thing(new RefCount(() => kept()));
  await new Promise(setImmediate);
  reclaimDropped();
  expect([dropped.mock.calls.length, kept.mock.calls.length, held.disposed]).toEqual([1, 0, false]);
});

test('postponed frees happen at the end, even after a throw', () => {
  const free = vi.fn();
  const work = () => {
    new RefCount(free).release();
    throw new Error(`freed ${free.mock.calls.length} times`);
  };
  expect(() => withFreesPostponed(work)).toThrow('freed 0 times');
  expect(free).toHaveBeenCalledOnce();
});

test('a free that fails is a warning, and the parent is still released', () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const freeParent = vi.fn();
  const parent = new RefCount(freeParent);
  const child = new RefCount(() => JSON.parse(''), parent);
  parent.release();
  child.release();
  expect([warn.mock.calls.length, freeParent.mock.calls.length]).toEqual([1, 1]);
});
