// Where sliding windows lie, and pooling.
import { type Bounded, bounded, forget, offsetsOf, packedStrides } from './bounded.ts';
import { count, type Shape } from './case.ts';
import type { Format } from './formats.ts';
import { REDUCERS, sum } from './reductions.ts';

/** For each position and tap, the pixel that it reads, or -1. */
export interface Taps {
  readonly space: Shape;
  readonly taps: number;
  readonly pixels: Int32Array;
}

export const along = (value: number | Shape, axis: number): number =>
  typeof value === 'number' ? value : value[axis];

export function slide(
  input: Shape,
  window: Shape,
  { stride = 1, dilation = 1, padding = 0 },
): Taps {
  const { before = padding, after = padding } = padding;
  const space = input.map((size, axis) => {
    const reach = along(dilation, axis) * (window[axis] - 1) + 1;
    const free = size + along(before, axis) + along(after, axis) - reach;
    return Math.floor(free / along(stride, axis)) + 1;
  });
  const pixels = new Int32Array(count(space) * count(window));
  for (const [axis, step] of packedStrides(input).entries()) {
    const only = (value: number): number[] => input.map((_, each) => (each === axis ? value : 0));
    const steps = [...only(along(stride, axis)), ...only(along(dilation, axis))];
    const places = offsetsOf([...space, ...window], steps);
    const [first, size] = [along(before, axis), input[axis]];
    for (let at = 0; at < pixels.length; at++) {
      const place = places[at] - first;
      pixels[at] = pixels[at] < 0 || place < 0 || place >= size ? -1 : pixels[at] + place * step;
    }
  }
  return { space, taps: count(window), pixels };
}

/** For each pixel and tap, the position that reads it, or -1. */
export function invert({ taps, pixels }: Taps, input: Shape): Taps {
  const positions = new Int32Array(count(input) * taps).fill(-1);
  for (let at = 0; at < pixels.length; at++)
    if (pixels[at] >= 0) positions[pixels[at] * taps + (at % taps)] = Math.floor(at / taps);
  return { space: input, taps, pixels: positions };
}

export function poolingTaps(shape: Shape, options): Taps {
  const input = shape.slice(2);
  const window = input.map((_, axis) => along(options.window, axis));
  return slide(input, window, { stride: window, ...options });
}

export function pool(x: Bounded, options, format: Format): Bounded {
  const { space, taps, pixels } = poolingTaps(x.shape, options);
  const y = bounded([...x.shape.slice(0, 2), ...space]);
  const [positions, planeSize] = [count(space), count(x.shape.slice(2))];
  const seen = bounded([taps]);
  const reducer = options.mode === 'max' ? REDUCERS.max : REDUCERS.mean;
  const countsPadding = options.mode === 'average';
  for (let at = 0; at < y.values.length; at++) {
    const plane = Math.floor(at / positions) * planeSize;
    const first = (at % positions) * taps;
    let length = 0;
    for (let tap = 0; tap < taps; tap++) {
      const pixel = pixels[first + tap];
      if (pixel < 0 && !countsPadding) continue;
      seen.values[length] = pixel < 0 ? 0 : x.values[plane + pixel];
      seen.errors[length++] = pixel < 0 ? 0 : x.errors[plane + pixel];
    }
    reducer(seen, 0, length, y, at, format);
  }
  return y;
}

/** For each window: its first maximum or else -1, and the least that its maximum can be. */
function findMaxima(x: Bounded, { space, taps, pixels }: Taps, windows: number) {
  const [positions, planeSize] = [count(space), count(x.shape.slice(2))];
  const [winners, floors] = [new Int32Array(windows), new Float64Array(windows)];
  for (let at = 0; at < windows; at++) {
    const plane = Math.floor(at / positions) * planeSize;
    const first = (at % positions) * taps;
    let best = -1;
    let floor = -Infinity;
    for (let tap = first; tap < first + taps; tap++) {
      if (pixels[tap] < 0) continue;
      const from = plane + pixels[tap];
      const low = x.errors[from] < Infinity ? x.values[from] - x.errors[from] : Number.NaN;
      if (best < 0 || low > floor) best = from;
      floor = Math.max(floor, low);
    }
    let isSure = !Number.isNaN(floor);
    for (let tap = first; tap < first + taps; tap++) {
      const from = plane + pixels[tap];
      if (pixels[tap] < 0 || from === best) continue;
      const high = x.values[from] + x.errors[from];
      if (high > floor || (high === floor && from < best)) isSure = false;
    }
    winners[at] = isSure ? best : -1;
    floors[at] = floor;
  }
  return { winners, floors };
}

export function poolGradient(dy: Bounded, x: Bounded, options, format: Format): Bounded {
  const forward = poolingTaps(x.shape, options);
  const { taps, pixels: readers } = invert(forward, x.shape.slice(2));
  const [positions, planeSize] = [count(forward.space), count(x.shape.slice(2))];
  const maxima = options.mode === 'max' && findMaxima(x, forward, dy.values.length);
  const divisors = new Int32Array(positions).fill(taps);
  if (options.mode === 'averageWithoutPadding')
    for (let at = 0; at < forward.pixels.length; at++)
      if (forward.pixels[at] < 0) divisors[Math.floor(at / taps)]--;
  const dx = bounded(x.shape);
  const terms = bounded([taps]);
  const [add, { unit, least }] = [sum, format];
  for (let at = 0; at < dx.values.length; at++) {
    const plane = Math.floor(at / planeSize) * positions;
    const first = (at % planeSize) * taps;
    let length = 0;
    for (let tap = first; tap < first + taps; tap++) {
      if (readers[tap] < 0) continue;
      const from = plane + readers[tap];
      let value = dy.values[from];
      let error = dy.errors[from];
      if (!maxima) {
        value /= divisors[readers[tap]];
        error /= divisors[readers[tap]];
        if (Number.isFinite(value)) error += 4 * unit * Math.abs(value) + least;
      } else if (maxima.winners[from] < 0) {
        if (x.values[at] + x.errors[at] < maxima.floors[from]) continue;
        value /= 2;
        error += Math.abs(value);
      } else if (maxima.winners[from] !== at) continue;
      terms.values[length] = value;
      terms.errors[length] = error;
      if (!(error < Infinity)) forget(terms, length);
      length++;
    }
    add(terms, 0, length, dx, at, format);
  }
  return dx;
}
