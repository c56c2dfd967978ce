import type { DType, HostArray, Memory } from '@warpline/core';

/** What the memory that arrays allocate is aligned to, and the most that any kernel asks for. */
export const ALIGNMENT = 16;

/** Up to so many numbers stay on the host until a kernel needs them, and once they have been read. */
export const MOST_HOST_ELEMENTS = 1024;

/** The device that a storage belongs to. */
export interface StorageOwner {
  /** A copy of `data`, which holds `dtype` as it lies in memory. */
  from(data: HostArray, dtype: DType): Memory;
}

/** Gives the error of a failed check, or else undefined. It never rejects. */
export type Verdict = Promise<Error | undefined>;

/** The elements of an array in row-major order: on the device, on the host, or on both. */
export class Storage {
  readonly kind = 'storage';
  readonly owner: StorageOwner;
  readonly dtype: DType;
  readonly alignment: number;
  /** Never given to a user, who could change it. */
  host: HostArray | undefined;
  /** Set while checks that its values depend on have not passed. */
  verdict: Verdict | undefined;
  #memory: Memory | undefined;
  #holds = 0;

  /** It takes `data` over. */
  constructor(owner: StorageOwner, dtype: DType, data: Memory | HostArray, alignment = ALIGNMENT) {
    this.owner = owner;
    this.dtype = dtype;
    this.alignment = alignment;
    if (ArrayBuffer.isView(data)) this.host = data;
    else this.#memory = data;
  }

  get memory(): Memory {
    this.#memory ??= this.owner.from(this.host as HostArray, this.dtype);
    return this.#memory;
  }

  /** Its memory, for code that might write it: the copy on the host is no longer trusted. */
  lend(): Memory {
    const { memory } = this;
    this.host = undefined;
    return memory;
  }

  dependOn(verdicts: readonly Verdict[]): void {
    this.verdict = Promise.all(verdicts).then((errors) => {
      const error = errors.find(Boolean);
      if (!error) this.verdict = undefined;
      return error;
    });
  }

  retain(): this {
    this.#holds++;
    return this;
  }

  release(): void {
    if (--this.#holds === 0) this.#memory?.dispose();
  }
}
