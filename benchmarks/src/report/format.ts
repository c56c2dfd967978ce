/** Three significant digits, or as many as the whole part has. */
export function formatFigure(value: number): string {
  const size = Math.abs(value);
  if (size >= 99.95) return Math.round(value).toLocaleString('en-US');
  return size < 0.01 ? value.toFixed(size === 0 ? 0 : 3) : value.toPrecision(3);
}

/** As `formatFigure`, with more digits where rounding would put the value on or over `bound`. */
export function formatBeside(value: number, bound: number): string {
  let text = formatFigure(value);
  const side = (figure: number): number => Math.sign(figure - bound);
  for (let digits = 4; side(Number(text.replaceAll(',', ''))) !== side(value); digits++) {
    text = value.toPrecision(digits);
  }
  return text;
}

/** A Markdown table with aligned columns. The first row is the header. */
export function markdownTable(rows: readonly (readonly string[])[]): string {
  const [header = [], ...body] = rows.map((row) =>
    row.map((cell) => cell.replace(/\s+/g, ' ').replaceAll('|', '\\|')),
  );
  const widths = header.map((_, column) =>
    Math.max(3, ...[header, ...body].map((row) => row[column]?.length ?? 0)),
  );
  return [header, widths.map((width) => '-'.repeat(width)), ...body]
    .map((row) => `| ${widths.map((width, at) => (row[at] ?? '').padEnd(width)).join(' | ')} |`)
    .join('\n');
}

/** Fills lines of at most `width` characters. A span of code is never broken. */
export function wrap(text: string, width = 100): string {
  const lines: string[] = [];
  for (const word of text.match(/(?:`[^`]*`|\S)+/g) ?? []) {
    const last = lines.at(-1);
    if (last === undefined || last.length + 1 + word.length > width) lines.push(word);
    else lines[lines.length - 1] = `${last} ${word}`;
  }
  return lines.join('\n');
}
