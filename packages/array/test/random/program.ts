// What a random program consists of.
import type { ArrayDType, FlatArray, WeakScalar } from '@warpline/array';

export type Shape = readonly number[];
export type Kinds = readonly ArrayDType[];
/** Elements as `read` gives them: 16-bit floats as f32, and complex numbers as pairs. */
export type Flat = FlatArray<ArrayDType>;

export const SIGNED: Kinds = ['i8', 'i16', 'i32', 'i64'];
export const INTEGER: Kinds = [...SIGNED, 'u8', 'u16', 'u32', 'u64'];
export const FLOAT: Kinds = ['f16', 'bf16', 'f32', 'f64'];
export const COMPLEX: Kinds = ['c64', 'c128'];
export const BITS: Kinds = ['bool', ...INTEGER];
export const INEXACT: Kinds = [...FLOAT, ...COMPLEX];
export const REAL: Kinds = [...BITS, ...FLOAT];
export const ANY: Kinds = [...REAL, ...COMPLEX];

export const sizeOf = (shape: Shape): number => shape.reduce((total, size) => total * size, 1);

export interface Data {
  readonly dtype: ArrayDType;
  readonly shape: Shape;
  readonly values: Flat;
}

/** An array of a program: an input, which has `values`, or a result of a step. */
export class Variable {
  readonly name: string;
  readonly dtype: ArrayDType;
  readonly shape: Shape;
  /** An expression that makes `values`, for where they are too many to list. */
  expression?: string;
  readonly #make: (() => Flat | undefined) | undefined;
  #values: Flat | undefined;

  constructor(name: string, dtype: ArrayDType, shape: Shape, make?: () => Flat | undefined) {
    this.#make = make;
    this.name = name;
    this.dtype = dtype;
    this.shape = shape;
  }

  /** They are made on demand, since many inputs are drawn and then dropped. */
  get values(): Flat | undefined {
    this.#values ??= this.#make?.();
    return this.#values;
  }

  get ndim(): number {
    return this.shape.length;
  }

  get size(): number {
    return sizeOf(this.shape);
  }
}

/** A scalar operand, which takes its type from arrays of the types `beside`. */
export class Weak {
  readonly value: WeakScalar;
  readonly beside: Kinds;

  constructor(value: WeakScalar, beside: Kinds) {
    this.value = value;
    this.beside = beside;
  }
}

export interface Call {
  readonly name: string;
  /** Variables, weak scalars and JSON values, also inside lists and a last options object. */
  readonly args: readonly unknown[];
}

/** What NumPy makes of a call. */
export interface Outcome {
  /** Why the call must throw. */
  readonly refusal?: string;
  /** Whether values decide the refusal or the shapes of the results, which may then come at the await. */
  readonly dependsOnValues: boolean;
  /** A result that holds no array. */
  readonly plain?: unknown;
  /** How the arrays come: alone, in a list, or in an object with these keys. */
  readonly form?: 'one' | 'list' | readonly string[];
  /** Whether only one value is right for each element, so that later steps can be judged without ours. */
  readonly isExact: boolean;
  /** Whether our values must be the same however the step is fused. Those of float sums need not be. */
  readonly repeats: boolean;
}

export interface Step extends Call, Outcome {
  readonly results: readonly Variable[];
}

const isRecord = (value: unknown): value is object => (value as object)?.constructor === Object;

/** A copy of a tree of arguments with other leaves, and without the options that are undefined. */
export function mapLeaves(tree: unknown, change: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(tree)) return tree.map((each) => mapLeaves(each, change));
  if (!isRecord(tree)) return change(tree);
  const entries = Object.entries(tree).filter(([, each]) => each !== undefined);
  return Object.fromEntries(entries.map(([key, each]) => [key, mapLeaves(each, change)]));
}

/** The distinct variables that some calls use. */
export function operandsOf(calls: readonly Call[]): Variable[] {
  const found = new Set<Variable>();
  for (const { args } of calls)
    mapLeaves(args, (leaf) => leaf instanceof Variable && found.add(leaf));
  return [...found];
}

export const resultsOf = (steps: readonly Step[]): Variable[] =>
  steps.flatMap(({ results }) => results);

/** The results that no other step builds on. */
export function sinksOf(steps: readonly Step[]): Variable[] {
  const used = operandsOf(steps.filter(({ results }) => results.length > 0));
  return resultsOf(steps).filter((each) => !used.includes(each));
}
