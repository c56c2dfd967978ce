import type { DType } from '@warpline/core';
import type { BufferId } from '../grouping/expression.ts';
import type { RegisterType } from '../scalars/types.ts';

export type KernelArgument = { readonly name: string } & (
  | {
      readonly dtype: RegisterType;
      readonly value: number | bigint;
      /** Set for a parameter of the graph, whose value each launch gives. */
      readonly slot?: number;
    }
  /** The address of a buffer's first byte. */
  | { readonly dtype: DType; readonly buffer: BufferId; readonly isWritten: boolean }
);

/** A kernel's text, and what to pass to it. No size, offset or constant is part of the text. */
export interface KernelCode {
  readonly source: string;
  readonly arguments: readonly KernelArgument[];
}

/** The name of the entry point in every generated source. */
export const KERNEL_NAME = 'fused';

/** Collects a kernel's arguments as its text is written. Each method gives an argument's spelling. */
export class Arguments {
  readonly list: KernelArgument[] = [];
  readonly indexType: 'u32' | 'u64';
  readonly #prefix: string;

  constructor(indexType: 'u32' | 'u64', prefix = '') {
    this.indexType = indexType;
    this.#prefix = prefix;
  }

  scalar(dtype: RegisterType, value: number | bigint, slot?: number): string {
    const argument = { name: `a${this.list.length}`, dtype, value };
    return this.#add(slot === undefined ? argument : { ...argument, slot });
  }

  /** Indices are unsigned, so a negative step wraps, and one comparison checks both bounds. */
  index(value: number | bigint): string {
    const isWide = this.indexType === 'u64';
    const wrapped = BigInt.asUintN(isWide ? 64 : 32, BigInt(value));
    return this.scalar(this.indexType, isWide ? wrapped : Number(wrapped));
  }

  pointer(buffer: BufferId, dtype: DType, isWritten: boolean): string {
    return this.#add({ name: `p${this.list.length}`, dtype, buffer, isWritten });
  }

  #add(argument: KernelArgument): string {
    this.list.push(argument);
    return this.#prefix + argument.name;
  }
}
