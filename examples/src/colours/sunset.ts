import sharp from 'sharp';
import type { Picture } from '../picture.ts';

const [WIDTH, HEIGHT] = [960, 600];

const gradient = (id: string, ...colours: string[]): string => {
  const stops = colours.map(
    (colour, at) => `<stop offset="${at / (colours.length - 1)}" stop-color="${colour}"/>`,
  );
  return `<linearGradient id="${id}" x2="0" y2="1">${stops.join('')}</linearGradient>`;
};

const DRAWING = `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${HEIGHT}">
  ${gradient('sky', '#1b2a6b', '#8a3f8f', '#f2704a', '#ffd27a')}
  ${gradient('sun', '#fffbe0', '#ffc34d')}
  ${gradient('sea', '#f5a65b', '#2f6f8f', '#0b2540')}
  ${gradient('land', '#3f6b4a', '#0d1f1a')}
  <rect width="960" height="380" fill="url(#sky)"/>
  <circle cx="620" cy="330" r="95" fill="url(#sun)"/>
  <rect y="380" width="960" height="220" fill="url(#sea)"/>
  <path d="M0 230Q120 170 210 300T430 470T560 600H0Z" fill="url(#land)"/>
</svg>`;

/** A picture of smooth gradients, and so of many colours. */
export async function sunset(): Promise<Picture> {
  const pixels = await sharp(Buffer.from(DRAWING)).ensureAlpha().raw().toBuffer();
  return { width: WIDTH, height: HEIGHT, pixels };
}
