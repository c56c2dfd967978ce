import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';

export interface Fence {
  readonly language: string;
  /** The page's line, counted from 1, on which the code starts. */
  readonly line: number;
  readonly code: string;
  /** The anchor of the heading above it. */
  readonly section: string;
}

const FENCE = /^( *)(`{3,})(\w*).*\n([\s\S]*?)^ *\2 *$/gm;

const lineAt = (text: string, index: number): number => text.slice(0, index).split('\n').length;

export function fencesOf(text: string): Fence[] {
  return Array.from(
    text.matchAll(FENCE),
    ({ 1: indent, 3: language = '', 4: code = '', index }) => ({
      language,
      line: lineAt(text, index) + 1,
      section: anchorsOf(text.slice(0, index)).at(-1) ?? '',
      code: code.replace(new RegExp(`^${indent}`, 'gm'), ''),
    }),
  );
}

/** The text with its code blanked out, and every line where it was. */
const proseOf = (text: string): string =>
  text.replace(FENCE, (fence) => fence.replace(/[^\n]/g, ''));

/** As GitHub makes them of headings. */
function anchorsOf(text: string): string[] {
  return Array.from(proseOf(text).matchAll(/^#+ (.*)/gm), ([, title = '']) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

/** The relative links of a page that lead to no file, or to no heading. */
export function brokenLinks(path: string, text: string): { line: number; target: string }[] {
  const prose = proseOf(text).replace(/`[^`\n]*`/g, '');
  return [...prose.matchAll(/\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]*))?\)/g)]
    .filter(([, file, anchor]) => {
      const target = file ? resolve(dirname(path), file) : path;
      if (!existsSync(target)) return true;
      return (
        anchor &&
        target.endsWith('.md') &&
        !anchorsOf(readFileSync(target, 'utf8')).includes(anchor)
      );
    })
    .map(({ 0: link, index }) => ({ line: lineAt(prose, index), target: link.slice(2, -1) }));
}
