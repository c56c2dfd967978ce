import { createHash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Backend, NativeLibrary } from '@warpline/core';
import { messageOf, perBackend, RefCount } from '@warpline/core/internal';
import { once } from '../building.ts';
import { openShared } from './posix-loader.ts';
import { inScratch, UnusableFolderError } from './scratch.ts';
import { openDll } from './windows-loader.ts';

/** A library that is unloaded when its last reference is released. */
export interface LoadedImage extends NativeLibrary {
  readonly refCount: RefCount;
}

export const LIBRARY_FILE = process.platform === 'win32' ? 'kernel.dll' : 'kernel.so';

function open(backend: Backend, path: string, onUnload: () => void): LoadedImage {
  const { symbol, unload } = (process.platform === 'win32' ? openDll : openShared)(backend, path);
  const refCount = new RefCount(() => {
    onUnload();
    unload();
  });
  return { symbol, refCount };
}

/** Opens checked bytes from a private copy, which nothing can swap between the check and the load. */
function fromPrivateCopy<R>(
  backend: Backend,
  image: Buffer,
  load: (path: string) => R,
): Promise<R> {
  return inScratch(backend, async (folder) => {
    const path = join(folder, LIBRARY_FILE);
    await writeFile(path, image);
    try {
      return load(path);
    } catch (error) {
      throw new UnusableFolderError(messageOf(error));
    }
  });
}

const hashOf = (image: Buffer): string => createHash('sha256').update(image).digest('hex');

/** The libraries now loaded, by the hash of their bytes: the kernels of one source share one. */
const loadedBy = perBackend(() => new Map<string, LoadedImage>());

/** Loads a library, or shares the one with the same bytes. The caller owns one reference. */
export async function loadImage(backend: Backend, image: Buffer): Promise<LoadedImage> {
  const loaded = loadedBy(backend);
  const key = hashOf(image);
  const shared = (): LoadedImage | undefined => {
    loaded.get(key)?.refCount.retain();
    return loaded.get(key);
  };
  const load = (path: string): LoadedImage => {
    const library = shared() ?? open(backend, path, () => loaded.delete(key));
    loaded.set(key, library);
    return library;
  };
  return shared() ?? fromPrivateCopy(backend, image, load);
}

const residentIn = perBackend(() => new Map<string, Promise<NativeLibrary>>());

/** Loads a library that is never unloaded, once for a backend. */
export function loadResident(backend: Backend, image: Buffer): Promise<NativeLibrary> {
  return once(residentIn(backend), hashOf(image), () =>
    fromPrivateCopy(backend, image, (path) => backend.open(path)),
  );
}
