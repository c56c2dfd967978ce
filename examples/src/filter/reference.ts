import type { Picture } from '../picture.ts';

/** The filter's settings, which the kernels get as macros. */
export const settings = { RADIUS: 4, SPACE_SIGMA: 3, COLOUR_SIGMA: 50 } as const;

/** The same filter in plain TypeScript, in double precision and not rounded. */
export function smoothOnCpu({ width, height, pixels }: Picture): Float32Array {
  const { RADIUS, SPACE_SIGMA, COLOUR_SIGMA } = settings;
  const at = (index: number): number => pixels[index] as number;
  const bell = (sigma: number, most: number): Float64Array =>
    Float64Array.from({ length: most + 1 }, (_, square) => Math.exp(-square / (2 * sigma ** 2)));
  const [bySpace, byColour] = [
    bell(SPACE_SIGMA, 2 * RADIUS ** 2),
    bell(COLOUR_SIGMA, 3 * 255 ** 2),
  ];

  const result = new Float32Array(pixels.length);
  for (let own = 0; own < pixels.length; own += 4) {
    const [x, y] = [(own / 4) % width, Math.floor(own / 4 / width)];
    let [red, green, blue, total] = [0, 0, 0, 0];
    for (let row = Math.max(y - RADIUS, 0); row <= Math.min(y + RADIUS, height - 1); row++) {
      for (
        let column = Math.max(x - RADIUS, 0);
        column <= Math.min(x + RADIUS, width - 1);
        column++
      ) {
        const other = 4 * (row * width + column);
        const r = at(other) - at(own);
        const g = at(other + 1) - at(own + 1);
        const b = at(other + 2) - at(own + 2);
        const distance = (column - x) * (column - x) + (row - y) * (row - y);
        const weight = (bySpace[distance] as number) * (byColour[r * r + g * g + b * b] as number);
        red += weight * at(other);
        green += weight * at(other + 1);
        blue += weight * at(other + 2);
        total += weight;
      }
    }
    result.set([red / total, green / total, blue / total, at(own + 3)], own);
  }
  return result;
}
