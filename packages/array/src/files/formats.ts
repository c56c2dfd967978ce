// The formats of array files, and the options and results that depend on them.
import type { NDArray } from '../ndarray.ts';

/** NumPy's file of one array, its archive of several, or the safetensors format. */
export type FileFormat = 'npy' | 'npz' | 'safetensors';

export const FILE_FORMATS: readonly FileFormat[] = ['npy', 'npz', 'safetensors'];

/** The format that the extension of a path stands for, or every format where it has no such one. */
export type FormatOfPath<Path> = Path extends `${string}.${string}`
  ? Lowercase<Path> extends `${string}.npy`
    ? 'npy'
    : Lowercase<Path> extends `${string}.${'npz' | 'safetensors'}`
      ? 'npz' | 'safetensors'
      : FileFormat
  : FileFormat;

/** What `load` gives: one array, or arrays by name. */
export type Loaded<Format extends FileFormat, Name extends string = string> = string extends Name
  ? Format extends 'npy'
    ? NDArray
    : Record<string, NDArray>
  : Record<Name, NDArray>;

/** The options of `load`. */
export interface LoadOptions<Format extends FileFormat = FileFormat, Name extends string = string> {
  /** Refuses a file of any other format, and so settles the type of the result. */
  readonly format?: Format | undefined;
  /** Loads only these arrays of a .npz or safetensors file. */
  readonly names?: readonly Name[] | undefined;
  /** Stops the load, and frees what it has loaded. */
  readonly signal?: AbortSignal | undefined;
}

/** The options of `save`. */
export interface SaveOptions {
  /** By default that of the path's extension. */
  readonly format?: FileFormat | undefined;
  /** Deflates a .npz file, as NumPy's `savez_compressed` does. */
  readonly compress?: boolean | undefined;
  /** The `__metadata__` of a safetensors file. */
  readonly metadata?: Readonly<Record<string, string>> | undefined;
  /** Stops the save, and leaves the file as it was. */
  readonly signal?: AbortSignal | undefined;
}
