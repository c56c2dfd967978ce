// Finds the headers that a text may read. Missing one would let the cache serve stale code, and only
// the compiler knows for sure where a comment or a literal ends. So none is skipped, and whatever
// looks like a directive counts.

/** What a text may include. */
export interface IncludeScan {
  readonly headers: ReadonlySet<string>;
  /** False where it may also read a header whose name is not written out. */
  readonly isComplete: boolean;
}

/** A `#` with only blanks, or the end of a comment, before it on its line; or a test for a header. */
const OPENING = /(?:^|\*\/)[^!-~\n\r\u2028\u2029]*(?:#|%:)|\b(__has_include(?:_next)?)\b/gm;
const GAP = String.raw`(?:[^!-~\n]|/\*(?:[^*]|\*(?!/))*\*/)*`;
const HEADER = String.raw`(?:"([^"\n]*)"|<([^>\n]*)>)?`;
const AFTER_HASH = new RegExp(
  String.raw`^${GAP}(?:include(?:_next)?|import|embed)\b${GAP}${HEADER}`,
);
const AFTER_TEST = new RegExp(String.raw`^${GAP}\(${GAP}${HEADER}`);
/** Text that stops inside a comment or a word, so that anything may follow. */
const ENDS_UNDECIDED = new RegExp(String.raw`^${GAP}(?:/\*(?:[^*]|\*(?!/))*|/|\w*)$`);
/** How far a directive is followed, which keeps the scan linear. */
const REACH = 1024;
const TRIGRAPH = /\?\?[=/]/;

function isInDefinition(text: string, at: number): boolean {
  const before = text.slice(Math.max(at - REACH, 0), at);
  const line = before.slice(before.lastIndexOf('\n') + 1);
  return line.length === REACH || /\bdefine\b/.test(line);
}

export function scanIncludes(source: string): IncludeScan {
  const headers = new Set<string>();
  let isComplete = !TRIGRAPH.test(source);
  // Compilers differ on whether blanks may follow the backslash that joins two lines.
  const readings = [/\\(?:\r\n?|\n)/g, /\\[ \t\f\v]*(?:\r\n?|\n)/g];
  const [strict = '', lenient = ''] = readings.map((splice) => source.replace(splice, ''));
  for (const text of new Set([strict, lenient])) {
    for (const { 0: opening, 1: test, index } of text.matchAll(OPENING)) {
      const rest = text.slice(index + opening.length, index + opening.length + REACH);
      const match = (test ? AFTER_TEST : AFTER_HASH).exec(rest);
      const header = match?.[1] ?? match?.[2];
      if (header !== undefined) headers.add(header);
      // A macro may stand for the header, or for the test.
      else if (match || (test && isInDefinition(text, index))) isComplete = false;
      else if (rest.length === REACH && ENDS_UNDECIDED.test(rest)) isComplete = false;
    }
  }
  return { headers, isComplete };
}
