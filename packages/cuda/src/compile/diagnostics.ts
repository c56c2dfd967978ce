import type { Diagnostic } from '@warpline/core';
import type { Job } from './options.ts';

const PLACED = /^(.+?)\((\d+)\): (?:catastrophic )?(error|warning)(?: #[\w-]+)?: (.*)$/;
const AT_END = /^At end of source: (?=(?:catastrophic )?error|warning)/;
const UNPLACED = /^(?:ptxas|nvrtc)\b.*?\b(error|fatal|warning)\s*: (.*)$/i;
/** NVRTC indents the source line that it quotes, and the caret under it. */
const QUOTE_INDENT = 2;

/** NVRTC places its caret by bytes, and a column counts characters. */
function columnOf(quoted: string, caretLine: string): number {
  return Buffer.from(quoted).toString('utf8', 0, caretLine.length - QUOTE_INDENT - 1).length + 1;
}

/** The messages in NVRTC's log of a job. */
export function parseDiagnostics(
  log: string,
  job: Pick<Job, 'name' | 'text' | 'headers'>,
): Diagnostic[] {
  const texts = [...Object.entries(job.headers), [job.name, job.text] as const];
  const linesOf = new Map(texts.map(([file, text]) => [file, text.trimEnd().split('\n')]));
  const lastLine = `${job.name}(${linesOf.get(job.name)?.length}): `;
  const lines = log.split('\n').map((text) => text.replace(AT_END, () => lastLine));
  return lines.flatMap((text, index): Diagnostic[] => {
    const [, file, lineNumber, placedSeverity, headline = ''] = PLACED.exec(text) ?? [];
    if (file === undefined) {
      const [, severity, message = ''] = UNPLACED.exec(text) ?? [];
      return severity
        ? [{ severity: /warning/i.test(severity) ? 'warning' : 'error', message }]
        : [];
    }
    const body: string[] = [];
    for (let next = index + 1; /^\s/.test(lines[next] ?? ''); next++)
      body.push(lines[next] as string);
    const caret = body.findIndex((each) => /^\s*\^$/.test(each));
    const quoted = body[caret - 1]?.slice(QUOTE_INDENT);
    const notes = caret > 0 ? body.toSpliced(caret - 1, 2) : body;
    const line = Number(lineNumber);
    return [
      {
        severity: placedSeverity as Diagnostic['severity'],
        message: [headline, ...notes].join('\n'),
        file,
        line,
        column: quoted === undefined ? undefined : columnOf(quoted, body[caret] as string),
        sourceLine: quoted ?? linesOf.get(file)?.[line - 1],
      },
    ];
  });
}
