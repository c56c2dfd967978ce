// In the manual, a comment that follows `console.log(…);` on its line is what that call prints.
// White space and a TypedArray's length do not count, and `…` stands for any text.
import { parseSync } from 'rolldown/utils';

const PRINTS = /\bconsole\.log\(.*\);\s*$/;
/** A list, an object, a TypedArray, or only numbers and booleans. */
const LOOKS_LIKE_A_VALUE = /^([[{]|\w+Array \[|(true|false|[-\d.,\s])+$)/;

/** The comments that end a line of code, each with that code. */
function trailingComments(code: string): { before: string; comment: string }[] {
  return parseSync('snippet.ts', code)
    .comments.map(({ start, value }) => ({
      before: code.slice(code.lastIndexOf('\n', start) + 1, start),
      comment: value.trim(),
    }))
    .filter(({ before }) => before.trim() !== '');
}

/** What a snippet's comments say that it prints, in order. */
export function expectedOutput(code: string): string[] {
  return trailingComments(code)
    .filter(({ before }) => PRINTS.test(before))
    .map(({ comment }) => comment);
}

/** The comments that state a value which is not printed, and so cannot be checked. */
export function uncheckedValues(code: string): string[] {
  return trailingComments(code)
    .filter(({ before, comment }) => !PRINTS.test(before) && LOOKS_LIKE_A_VALUE.test(comment))
    .map(({ comment }) => comment);
}

/** Matches whole lines. Words must stay apart, and other white space may come and go. */
function patternOf(expected: string): RegExp {
  const source = expected.replace(/(\w+)(\s+(?=\w))?|\S|\s+/gu, (token, word, gap) => {
    if (word) return gap ? `${word}\\s+` : word;
    if (token === '…') return '[^]*?';
    return token.trim() === '' ? '\\s*' : `\\s*\\u{${token.codePointAt(0)?.toString(16)}}\\s*`;
  });
  return new RegExp(`^${source}$`, 'mu');
}

/** The first of `expected` that `printed` does not have, after those before it. */
export function missingOutput(expected: readonly string[], printed: string): string | undefined {
  let rest = printed.replace(/(?<=Array)\(\d+\)/g, '');
  return expected.find((each) => {
    const match = patternOf(each).exec(rest);
    if (match) rest = rest.slice(match.index + match[0].length);
    return !match;
  });
}
