// What a kernel computes at one index of its loops. All index arithmetic is in the leaves.
import type { DType } from '@warpline/core';
import { offsetRange, type Shape } from '@warpline/core/internal';
import type { OperationName, ReductionName } from '../scalars/operations.ts';
import type { ScalarFunction } from '../scalars/types.ts';

/** `offset + Σ steps[k] × index[k]`. The step of an axis of size 1 is 0, so that it broadcasts. */
export interface Affine {
  readonly offset: number;
  readonly steps: Shape;
}

/** One axis of a buffer that is padded, or whose index needs a division. */
export interface Bound {
  readonly position: Affine;
  /** Where set, an element exists only if `0 <= position < limit`. */
  readonly limit?: number | undefined;
  /** Where set, `floor(position / divisor) × stride` is added to the address. */
  readonly division?: { readonly divisor: number; readonly stride: number } | undefined;
}

/** The name of one of the caller's buffers, or the number of a temporary one. */
export type BufferId = string | number;

/** The element of a buffer that belongs to each index. */
export interface Access {
  readonly buffer: BufferId;
  readonly dtype: DType;
  /** Of the buffer's address, in bytes. */
  readonly alignment: number;
  readonly address: Affine;
  readonly bounds: readonly Bound[];
  /** Where set, `stride` times the load's operand is added to the address, if that is in `[0, limit)`. */
  readonly lookup?: { readonly limit: number; readonly stride: number } | undefined;
  /** Tells an output that the program reads back from others in the same buffer. */
  readonly output?: number | undefined;
}

/** Names the array behind an access: a read depends on the writes with the same name. */
export function arrayOf({ buffer, output }: Access): BufferId {
  return output === undefined ? buffer : -1 - output;
}

export type Expression = { readonly dtype: DType; readonly operands: readonly Expression[] } & (
  | {
      readonly kind: 'constant';
      readonly value: number | bigint;
      readonly slot?: number | undefined;
    }
  | { readonly kind: 'index'; readonly position: Affine }
  | { readonly kind: 'load'; readonly access: Access; readonly fill: number | bigint }
  | { readonly kind: 'operation'; readonly operation: OperationName | 'cast' | ScalarFunction }
  | { readonly kind: 'reduction'; readonly reduction: ReductionName }
);

export type Load = Extract<Expression, { kind: 'load' }>;
export type Reduction = Extract<Expression, { kind: 'reduction' }>;

/** The expressions and all their parts, each after its operands. `fitsOneKernel` bounds the depth. */
export function partsOf(roots: readonly Expression[]): Expression[] {
  const parts = new Set<Expression>();
  const visit = (part: Expression): void => {
    if (parts.has(part)) return;
    for (const operand of part.operands) visit(operand);
    parts.add(part);
  };
  for (const root of roots) visit(root);
  return [...parts];
}

export function loadsIn(parts: readonly Expression[]): Load[] {
  return parts.filter((part) => part.kind === 'load');
}

export function accessesIn(parts: readonly Expression[]): Access[] {
  return loadsIn(parts).map(({ access }) => access);
}

/** Whether an access is its address alone, with no padding, division or lookup. */
export function isPlain({ bounds, lookup }: Access): boolean {
  return bounds.length === 0 && !lookup;
}

export function sameAffine(a: Affine, b: Affine): boolean {
  return a.offset === b.offset && a.steps.every((step, axis) => step === b.steps[axis]);
}

export function affinesOfAccess({ address, bounds }: Access): Affine[] {
  return [address, ...bounds.map(({ position }) => position)];
}

/** The index arithmetic of an expression itself, and not of its operands. */
export function affinesOf(expression: Expression): Affine[] {
  if (expression.kind === 'load') return affinesOfAccess(expression.access);
  return expression.kind === 'index' ? [expression.position] : [];
}

/** The least and the greatest value over the indices of `shape`. */
export function rangeOver({ offset, steps }: Affine, shape: Shape): [number, number] {
  const [least, greatest] = offsetRange({ shape, strides: steps });
  return [offset + least, offset + greatest];
}

/** `affine` of indices that are themselves affine, one for each of its axes, over `rank` others. */
export function compose(affine: Affine, indices: readonly Affine[], rank: number): Affine {
  const sum = (term: (index: Affine) => number): number =>
    indices.reduce((total, index, axis) => total + (affine.steps[axis] as number) * term(index), 0);
  return {
    offset: affine.offset + sum(({ offset }) => offset),
    steps: Array.from({ length: rank }, (_, axis) => sum(({ steps }) => steps[axis] as number)),
  };
}

export function mapAccess(access: Access, map: (affine: Affine) => Affine): Access {
  const bounds = access.bounds.map((bound) => ({ ...bound, position: map(bound.position) }));
  return { ...access, address: map(access.address), bounds };
}

/** What tells an expression from others of its type and operands. */
function keyOf(expression: Exclude<Expression, { kind: 'constant' }>): string {
  switch (expression.kind) {
    case 'operation':
      return typeof expression.operation === 'string'
        ? expression.operation
        : expression.operation.name;
    case 'reduction':
      return `reduce ${expression.reduction}`;
    case 'index':
      return `${expression.position.offset} ${expression.position.steps}`;
    case 'load': {
      const { access, fill } = expression;
      const { buffer, output, alignment, address, bounds, lookup } = access;
      const rest = isPlain(access)
        ? ''
        : JSON.stringify([bounds, lookup, `${fill}`, Object.is(fill, -0)]);
      return `${typeof buffer} ${buffer} ${output} ${alignment} ${address.offset} ${address.steps} ${rest}`;
    }
  }
}

/** Makes expressions so that equal ones are one object, which a kernel computes once. */
export class Expressions {
  readonly #byKey = new Map<string, Expression>();
  readonly #numbers = new Map<Expression, number>();

  /** Constants are never merged: a kernel's text must not depend on whether two are equal. */
  intern(expression: Expression): Expression {
    if (expression.kind === 'constant') return expression;
    let key = `${expression.dtype} ${keyOf(expression)}`;
    for (const operand of expression.operands) key += ` ${this.#numberOf(operand)}`;
    const known = this.#byKey.get(key);
    if (!known) this.#byKey.set(key, expression);
    return known ?? expression;
  }

  #numberOf(expression: Expression): number {
    if (!this.#numbers.has(expression)) this.#numbers.set(expression, this.#numbers.size);
    return this.#numbers.get(expression) as number;
  }

  load(access: Access, fill: number | bigint = 0, operands: Expression[] = []): Expression {
    return this.intern({ kind: 'load', dtype: access.dtype, operands, access, fill });
  }

  /** The roots, with each part replaced by what `replace` gives for it, operands first. */
  rewrite(roots: readonly Expression[], replace: (part: Expression) => Expression): Expression[] {
    const replaced = new Map<Expression, Expression>();
    const find = (part: Expression): Expression => replaced.get(part) as Expression;
    for (const part of partsOf(roots)) {
      const operands = part.operands.map(find);
      const isSame = operands.every((operand, at) => operand === part.operands[at]);
      const made = replace(isSame ? part : { ...part, operands });
      replaced.set(part, made === part ? part : this.intern(made));
    }
    return roots.map(find);
  }

  /** The roots over other indices. `map` gives each affine in terms of those. */
  reindex(roots: readonly Expression[], map: (affine: Affine) => Affine): Expression[] {
    return this.rewrite(roots, (part) => {
      if (part.kind === 'load') return { ...part, access: mapAccess(part.access, map) };
      return part.kind === 'index' ? { ...part, position: map(part.position) } : part;
    });
  }
}
