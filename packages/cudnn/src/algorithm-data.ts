// An algorithm as plain data, which is what is saved.

/** What an algorithm is valid for. A saved one is restored only where all of it is the same. */
export interface Platform {
  /** Such as `9.12.0`. */
  readonly cudnnVersion: string;
  /** The GPU's product name. */
  readonly deviceName: string;
  /** Such as `sm_90`. */
  readonly arch: string;
  /** How many the GPU has. */
  readonly multiprocessors: number;
  /** The newest CUDA that the driver supports, as 13000 for 13.0. */
  readonly driverVersion: number;
}

/** The engine for one part of a graph. */
export interface PartData {
  /** The position of one of the whole graph's programs, or the name of a form of a part. */
  readonly form: number | string;
  readonly engine: number;
  readonly knobs: Readonly<Record<string, number>>;
  readonly notes: readonly string[];
}

/** With cuDNN's serialized plan, once one has been built. */
export interface Part extends PartData {
  readonly compiled?: Uint8Array | undefined;
}

/** All of an algorithm but its compiled plans. Its own engine is that of its first part. */
export interface AlgorithmData extends PartData {
  readonly platform: Platform;
  readonly graphKey: string;
  /** The further parts, where cuDNN runs several. Their plans follow the first's, in this order. */
  readonly others?: readonly (PartData & { readonly planBytes: number })[];
}
