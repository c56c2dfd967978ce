import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import Slugger from 'github-slugger';
import MarkdownIt, { type Token } from 'markdown-it';

export interface Fence {
  readonly language: string;
  /** The page's line, counted from 1, on which the code starts. */
  readonly line: number;
  readonly code: string;
  /** The anchor of the heading above it. */
  readonly section: string;
}

export interface Link {
  /** The first line, counted from 1, of the paragraph or the table's row that has it. */
  readonly line: number;
  readonly target: string;
}

const parser = new MarkdownIt({ html: true });

const textOf = (inline: Token | undefined): string =>
  (inline?.children ?? []).map(({ content }) => content).join('');

function parse(text: string): { fences: Fence[]; links: Link[]; anchors: string[] } {
  const slugger = new Slugger();
  const fences: Fence[] = [];
  const links: Link[] = [];
  const anchors: string[] = [];
  let line = 1;
  parser.parse(text, {}).forEach(({ type, map, info, content, children }, index, tokens) => {
    if (map) line = map[0] + 1;
    if (type === 'heading_open') anchors.push(slugger.slug(textOf(tokens[index + 1])));
    if (type === 'fence') {
      const [language = ''] = info.trim().split(' ');
      fences.push({ language, line: line + 1, code: content, section: anchors.at(-1) ?? '' });
    }
    for (const child of children ?? []) {
      const target = child.attrGet('href') ?? child.attrGet('src');
      if (target !== null) links.push({ line, target });
    }
  });
  return { fences, links, anchors };
}

export const fencesOf = (text: string): Fence[] => parse(text).fences;

/** The relative links of a page that lead to no file, or to no heading. */
export function brokenLinks(path: string, text: string): Link[] {
  return parse(text).links.filter(({ target }) => {
    if (URL.canParse(target)) return false;
    const [name, anchor] = target.split('#').map(decodeURIComponent);
    const file = name ? resolve(dirname(path), name) : path;
    if (!existsSync(file)) return true;
    return (
      anchor && file.endsWith('.md') && !parse(readFileSync(file, 'utf8')).anchors.includes(anchor)
    );
  });
}
