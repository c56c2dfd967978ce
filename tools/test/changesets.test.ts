import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const folder = new URL('../../.changeset/', import.meta.url);

test('each changeset begins with the packages that it changes', () => {
  const malformed = readdirSync(folder)
    .filter((name) => name.endsWith('.md'))
    .filter((name) => {
      const text = readFileSync(new URL(name, folder), 'utf8');
      return !/^---\r?\n(['"]@warpline\/[\w-]+['"]: (major|minor|patch)\r?\n)+---\r?\n/.test(text);
    });
  expect(malformed).toEqual([]);
});
