import type { Backend } from '../native/backend.ts';
import type { OpenLibrary } from '../native/bind-interface.ts';
import { driverCudaVersion, gpuCapabilities } from './driver.ts';
import {
  type Constraints,
  installCommand,
  type LibrarySpec,
  type LocatedLibrary,
  Locator,
} from './locator.ts';
import { openLibrary } from './open.ts';
import { thisHost } from './search-paths.ts';

const locator = new Locator(thisHost);

/** Does the slow part of the first search for a library ahead of time. It settles nothing. */
export function lookAheadFor(spec: LibrarySpec): LocatedLibrary | undefined {
  return locator.lookAhead(spec);
}

/**
 * Where one of NVIDIA's libraries is. All backends get the same answer. A compiler's caller gives the
 * compute capability that it will compile for.
 */
export function locateToolkitLibrary(
  backend: Backend,
  spec: LibrarySpec,
  targetCapability?: number,
): LocatedLibrary {
  const constrain = (): Constraints => {
    const version = driverCudaVersion(backend);
    const capabilities = gpuCapabilities(backend);
    return {
      driverMajor: version && Math.floor(version / 1000),
      gpuCapability: capabilities.length > 0 ? Math.max(...capabilities) : undefined,
      targetCapability,
    };
  };
  const locate = (): LocatedLibrary => locator.locate(spec, constrain);
  try {
    // They come first, since their names tell the CUDA version where its own may not.
    for (const dependency of spec.dependencies ?? []) locateToolkitLibrary(backend, dependency);
  } catch (error) {
    // If it is missing too, that is the error to give: installing it brings them.
    locate();
    throw error;
  }
  return locate();
}

/** What to do about a library that was found and does not load. */
export function reinstallAdvice({ name, installName }: LibrarySpec): string {
  const command = installName ? ` as with ${installCommand(installName)},` : '';
  return `Reinstall ${name},${command} or name a working copy's folder in WARPLINE_LIBRARY_PATH.`;
}

/** Finds and opens one of NVIDIA's libraries. */
export function openToolkitLibrary(backend: Backend, spec: LibrarySpec): OpenLibrary {
  const { path, companions } = locateToolkitLibrary(backend, spec);
  for (const dependency of spec.dependencies ?? []) openToolkitLibrary(backend, dependency);
  const remedy = reinstallAdvice(spec);
  for (const companion of companions) openLibrary(backend, spec.name, [companion], remedy);
  return openLibrary(backend, spec.name, [path], remedy);
}
