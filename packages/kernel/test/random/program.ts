// What the generator makes, and what running it gives.
import type { DType, HostArray } from '@warpline/core';

/** Marks text that only the reference sees: a `yield`, a check of indices or an allowed error. */
export const forReference = (text: string): string => `⟦${text}⟧`;
export const kernelText = (marked: string): string => marked.replace(/⟦[^⟧]*⟧/g, '');
export const referenceText = (marked: string): string => marked.replace(/[⟦⟧]/g, '');

/** A local array. JavaScript itself would read `undefined` outside it. */
export const bounded = (array: string): string =>
  `${forReference('bounded(')}${array}${forReference(')')}`;

export interface Axes {
  readonly shape: readonly number[];
  readonly strides?: readonly number[];
  readonly offset?: number;
}

/** An argument that is an array. Each run gets its own copy of the buffer that it names. */
export class ArrayArgument {
  readonly buffer: string;
  readonly axes: Axes | undefined;

  constructor(buffer: string, axes?: Axes) {
    this.buffer = buffer;
    this.axes = axes;
  }
}

/** A function in `uses`, as marked text. One with `uses` of its own takes them first. */
export class Helper {
  readonly text: string;
  readonly uses: Uses | undefined;

  constructor(text: string, uses?: Uses) {
    this.text = text;
    this.uses = uses;
  }
}

export type Uses = Record<string, unknown>;
export type Extent = readonly [number, number, number];
export type Buffers = Record<string, HostArray>;

export interface Program {
  readonly seed: number;
  /** The function, with the marks of {@link forReference}. */
  readonly text: string;
  readonly parameters: Record<string, unknown>;
  /** What `'T'` stands for, in a generic kernel. */
  readonly elementType: DType | undefined;
  readonly uses: Uses;
  readonly grid: Extent;
  readonly block: Extent;
  /** Whether the definition has the option `block`. */
  readonly statesBlock: boolean;
  /** Whether threads wait for one another. */
  readonly cooperates: boolean;
  readonly arguments: readonly unknown[];
  readonly buffers: Record<string, { readonly dtype: DType; readonly data: HostArray }>;
}

/** Why a thread ended. A failed assertion has no index and no length. */
export interface Failure {
  readonly index?: number | undefined;
  readonly length?: number | undefined;
}

export interface Outcome {
  /** Left out where a failure stopped the other threads too. */
  readonly buffers?: Buffers | undefined;
  readonly failure?: Failure | undefined;
}

export function copyBuffers({ buffers }: Program): Buffers {
  return Object.fromEntries(
    Object.entries(buffers).map(([name, { data }]) => [name, data.slice()]),
  );
}

/** A copy of nested objects and plain arrays, with `change` applied to all else. */
export function mapLeaves(value: unknown, change: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((each) => mapLeaves(each, change));
  if (value?.constructor !== Object) return change(value);
  return Object.fromEntries(
    Object.entries(value).map(([name, each]) => [name, mapLeaves(each, change)]),
  );
}

/** The arguments as `launch` and `simulate` take them. */
export function argumentsWith(program: Program, arrays: Record<string, unknown>): unknown[] {
  return mapLeaves(program.arguments, (leaf) => {
    if (!(leaf instanceof ArrayArgument)) return leaf;
    return leaf.axes ? { data: arrays[leaf.buffer], ...leaf.axes } : arrays[leaf.buffer];
  }) as unknown[];
}

export const product = (sizes: readonly number[]): number => sizes.reduce((a, b) => a * b, 1);
