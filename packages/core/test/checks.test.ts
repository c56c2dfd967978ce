import { checkStrings, describe } from '@warpline/core/internal';
import { expect, test } from 'vitest';

test('a hole in a list of strings is refused', () => {
  expect(() => checkStrings(new Array(2), 'flags')).toThrow('flags[0] must be a string');
});

test('what only looks like an array is described as an object', () => {
  expect(describe({ dtype: 'f32', length: 3 })).toBe('an array of 3 f32');
  expect(describe({ dtype: Symbol(), length: 1 })).toBe('an object');
});
