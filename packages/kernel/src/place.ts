import { CompileError } from '@warpline/core';

/** A stretch of a function's text, by its offsets. */
export interface Place {
  readonly source: { readonly name: string; readonly text: string };
  readonly start: number;
  readonly end: number;
}

const LINE_BREAK = /\r\n?|[\n\u2028\u2029]/;
/** A minified function is one long line, of which a message shows this much on each side. */
const MOST_SHOWN = 60;

/** Both count from 1. */
export function locate({ source, start }: Place): { line: number; column: number } {
  const lines = source.text.slice(0, start).split(LINE_BREAK);
  return { line: lines.length, column: (lines.at(-1) as string).length + 1 };
}

/** Its text, on one short line. */
export function quote({ source, start, end }: Place): string {
  const text = source.text.slice(start, end).replace(/\s+/g, ' ');
  return text.length > MOST_SHOWN ? `${text.slice(0, MOST_SHOWN)}…` : text;
}

/** Throws the error for what is outside the language. `message` says what to write instead. */
export function refuse(place: Place, message: string): never {
  const { line, column } = locate(place);
  const { name: file, text } = place.source;
  const whole = text.split(LINE_BREAK)[line - 1] as string;
  const isShort = whole.length <= 4 * MOST_SHOWN;
  const diagnostic = { severity: 'error', message, file, line, column } as const;
  if (isShort) throw new CompileError([{ ...diagnostic, sourceLine: whole }]);
  throw new CompileError([diagnostic], '', `  at ${quote(place)}`);
}
