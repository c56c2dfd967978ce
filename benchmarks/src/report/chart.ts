// Small bar charts, one for each headline row, as an SVG that needs no script or font of its own.
import { formatFigure } from './format.ts';
import { labelOf, type RowResult, type Run, WARPLINE } from './results.ts';
import { type Summary, summarize } from './statistics.ts';

const HEADLINES = [
  ...['launch', 'await', 'allocate', 'upload', 'download'],
  ...['start', 'gemm', 'attention', 'resnet-1', 'resnet-64'],
  ...['fused-chain', 'fused-softmax'],
];
const COLUMNS = 2;
const MARGIN = 20;
const PANEL_WIDTH = 430;
const LABEL_WIDTH = 110;
const LONGEST_BAR = 240;
const TITLE_HEIGHT = 26;
const PITCH = 19;
const BAR_HEIGHT = 13;
const COLOURS = { napi: '#0b62c4', ffi: '#62a8ee', peer: '#b4bac2' };

interface Bar extends Summary {
  readonly label: string;
  readonly colour: string;
}

const escaped = (text: string): string =>
  text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

const isRate = ({ unit }: RowResult): boolean => unit.endsWith('/s');

/** Both backends, and the best variant of each peer. The best of all comes first. */
function barsOf(row: RowResult): Bar[] {
  const bars = row.outcomes
    .flatMap((outcome) => {
      if (!('samples' in outcome)) return [];
      const backend = outcome.name === WARPLINE ? outcome.backend : undefined;
      const label = backend ? labelOf(outcome) : outcome.name;
      return [{ label, colour: COLOURS[backend ?? 'peer'], ...summarize(outcome.samples) }];
    })
    .sort((a, b) => (isRate(row) ? b.median - a.median : a.median - b.median));
  return bars.filter((bar, at) => bars.findIndex(({ label }) => label === bar.label) === at);
}

function panel(row: RowResult, bars: readonly Bar[], left: number, top: number): string[] {
  const longest = Math.max(...bars.map(({ upperQuartile }) => upperQuartile));
  const length = (value: number): number => Math.round((10 * LONGEST_BAR * value) / longest) / 10;
  const note = `${row.unit === 's' ? 'seconds' : row.unit}, ${isRate(row) ? 'higher' : 'lower'} is better`;
  return [
    `<g transform="translate(${left} ${top})">`,
    `<text y="14" font-weight="600">${escaped(row.title)}<tspan dx="6" font-weight="400" fill="#59636e">${note}</tspan></text>`,
    ...bars.flatMap(({ label, colour, median, lowerQuartile, upperQuartile }, at) => [
      `<g transform="translate(${LABEL_WIDTH} ${TITLE_HEIGHT + PITCH * at})">`,
      `<text x="-8" y="11" text-anchor="end">${escaped(label)}</text>`,
      `<rect width="${length(median)}" height="${BAR_HEIGHT}" fill="${colour}"/>`,
      `<path d="M${length(lowerQuartile)} ${BAR_HEIGHT / 2}H${length(upperQuartile)}" stroke="#1f2328"/>`,
      `<text x="${Math.round(length(upperQuartile)) + 6}" y="11">${formatFigure(median)}</text>`,
      '</g>',
    ]),
    '</g>',
  ];
}

/** The headline rows that were measured; where there is none, all that have a peer. */
export function chart(runs: readonly Run[]): string {
  const drawable = runs
    .flatMap(({ rows }) => rows)
    .map((row) => ({ row, bars: barsOf(row) }))
    .filter(({ row, bars }) => bars.length > 0 && row.target.against && !row.step);
  const headlines = drawable.filter(({ row }) => HEADLINES.includes(row.id));
  const panels = headlines.length > 0 ? headlines : drawable;
  const body: string[] = [];
  let top = MARGIN;
  for (let first = 0; first < panels.length; first += COLUMNS) {
    const line = panels.slice(first, first + COLUMNS);
    for (const [column, { row, bars }] of line.entries()) {
      body.push(...panel(row, bars, MARGIN + PANEL_WIDTH * column, top));
    }
    top += TITLE_HEIGHT + PITCH * Math.max(...line.map(({ bars }) => bars.length)) + MARGIN / 2;
  }
  const drawn = runs.filter(({ rows }) => panels.some(({ row }) => rows.includes(row)));
  const gpu = [...new Set(drawn.flatMap(({ platform }) => platform.GPU ?? []))].join(' or ');
  const caption = `Medians${gpu ? ` on one ${gpu}` : ''}, each peer at its best. A line spans the quartiles.`;
  const [width, height] = [2 * MARGIN + COLUMNS * PANEL_WIDTH, top + 10 + MARGIN];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#1f2328">`,
    '<title>Warpline beside its peers</title>',
    '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
    ...body,
    `<text x="${MARGIN}" y="${top + 10}" fill="#59636e">${escaped(caption)}</text>`,
    '</svg>\n',
  ].join('\n');
}
