import sharp from 'sharp';

/** Rows of 8-bit RGBA. */
export interface Picture {
  readonly width: number;
  readonly height: number;
  readonly pixels: Uint8Array;
}

/** Reads any picture, upright and in sRGB, whatever its depth, palette or channels. */
export async function readPicture(path: string): Promise<Picture> {
  const { data, info } = await sharp(path)
    .autoOrient()
    .toColourspace('srgb')
    .ensureAlpha()
    .raw({ depth: 'uchar' })
    .toBuffer({ resolveWithObject: true })
    .catch((cause: Error) => {
      throw new Error(`Cannot read ${path} as a picture: ${cause.message}`, { cause });
    });
  return { width: info.width, height: info.height, pixels: data };
}

export async function writePicture(
  { width, height, pixels }: Picture,
  path: string,
): Promise<void> {
  await sharp(pixels, { raw: { width, height, channels: 4 } })
    .png()
    .toFile(path);
}
