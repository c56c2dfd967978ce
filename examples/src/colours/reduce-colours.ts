import type { Arrays } from '@warpline/array';
import type { Picture } from '../picture.ts';
import { drawCentres, kMeans, nearest } from './k-means.ts';

/** So many pixels, evenly spaced, tell the colours of a picture of any size. */
const MOST_SAMPLES = 2 ** 17;

export interface Reduced {
  readonly picture: Picture;
  /** The colours that it has, the commonest first, with their shares of the visible pixels. */
  readonly palette: readonly { readonly rgb: number[]; readonly share: number }[];
  readonly rounds: number;
}

/** Repaints a picture in at most `k` colours. Alpha is kept, and what is invisible has no say. */
export function reduceColours(
  np: Arrays,
  picture: Picture,
  k: number,
  seed: number,
): Promise<Reduced> {
  return np.scope(async () => {
    const rgba = np.asarray(picture.pixels).reshape([-1, 4]);
    const colours = rgba.slice(':', ':3').astype('i32');
    const isVisible = rgba.slice(':', 3).greater(0);
    const visible = await colours.slice(isVisible);
    const [count] = visible.shape as [number];
    if (count === 0) throw new Error('The picture is wholly transparent, so it has no colours.');

    const samples = visible.slice(`::${Math.ceil(count / MOST_SAMPLES)}`);
    const { centres, rounds } = await kMeans(np, samples, await drawCentres(np, samples, k, seed));

    const labels = nearest(np, colours, centres);
    const repainted = rgba.with([':', ':3'], centres.slice(labels));
    const shares = np
      .bincount(labels, { weights: isVisible.astype('f64'), length: k })
      .divide(count);
    await np.evaluate(repainted, shares);

    const rgbs = (await centres.toArray()) as number[][];
    const palette = Array.from(await shares.read(), (share, at) => ({
      rgb: rgbs[at] as number[],
      share,
    }));
    return {
      picture: { ...picture, pixels: await repainted.read() },
      palette: palette.filter(({ share }) => share > 0).sort((a, b) => b.share - a.share),
      rounds,
    };
  });
}
