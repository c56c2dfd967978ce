import type { Picture } from '../picture.ts';

/** Coloured rings under heavy noise: edges to keep, and grain to remove. */
export function noisyRings(width = 960, height = 600): Picture {
  const pixels = new Uint8ClampedArray(4 * width * height).map((_, index) => {
    const channel = index % 4;
    if (channel === 3) return 255;
    const pixel = (index - channel) / 4;
    const radius = Math.hypot((pixel % width) - width / 2, Math.floor(pixel / width) - height / 2);
    return (
      128 +
      95 * Math.sin(1.9 * Math.floor(radius / 45) + 2.1 * channel) +
      60 * (Math.random() - 0.5)
    );
  });
  return { width, height, pixels: new Uint8Array(pixels.buffer) };
}
