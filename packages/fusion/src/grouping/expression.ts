// What a kernel computes at one index of its loops. All index arithmetic is in the leaves.
import type { DType } from '@warpline/core';
import { offsetRange, type Shape } from '@warpline/core/internal';
import { topologicalOrder } from '../graph/traverse.ts';
import type { OperationName, ReductionName } from '../scalars/operations.ts';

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
}

export type Expression = { readonly dtype: DType; readonly operands: readonly Expression[] } & (
  | { readonly kind: 'constant'; readonly value: number | bigint }
  | { readonly kind: 'index'; readonly position: Affine }
  | { readonly kind: 'load'; readonly access: Access; readonly fill: number | bigint }
  | { readonly kind: 'operation'; readonly operation: OperationName | 'cast' }
  | { readonly kind: 'reduction'; readonly reduction: ReductionName }
);

export type Load = Extract<Expression, { kind: 'load' }>;
export type Reduction = Extract<Expression, { kind: 'reduction' }>;

/** The expressions and all their parts, each after its operands. */
export function partsOf(roots: readonly Expression[]): Expression[] {
  return topologicalOrder(roots, ({ operands }) => operands);
}

export function loadsIn(parts: readonly Expression[]): Load[] {
  return parts.filter((part) => part.kind === 'load');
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

/** Makes expressions so that equal ones are one object, which a kernel computes once. */
export class Expressions {
  readonly #byKey = new Map<string, Expression>();
  readonly #numbers = new Map<Expression, number>();

  /** Constants are never merged: a kernel's text must not depend on whether two are equal. */
  intern(expression: Expression): Expression {
    if (expression.kind === 'constant') return expression;
    const key = JSON.stringify({
      ...expression,
      fill: 'fill' in expression && `${expression.fill}`,
      operands: expression.operands.map((operand) => this.#numberOf(operand)),
    });
    if (!this.#byKey.has(key)) this.#byKey.set(key, expression);
    return this.#byKey.get(key) as Expression;
  }

  #numberOf(expression: Expression): number {
    if (!this.#numbers.has(expression)) this.#numbers.set(expression, this.#numbers.size);
    return this.#numbers.get(expression) as number;
  }

  load(access: Access, fill: number | bigint = 0): Expression {
    return this.intern({ kind: 'load', dtype: access.dtype, operands: [], access, fill });
  }

  /** The roots, with each leaf replaced by what `replace` gives for it. */
  replaceLeaves(
    roots: readonly Expression[],
    replace: (leaf: Expression) => Expression,
  ): Expression[] {
    const replaced = new Map<Expression, Expression>();
    const find = (part: Expression): Expression => replaced.get(part) as Expression;
    for (const part of partsOf(roots)) {
      const operands = part.operands.map(find);
      replaced.set(part, operands.length > 0 ? this.intern({ ...part, operands }) : replace(part));
    }
    return roots.map(find);
  }

  /** The roots over other indices. `map` gives each affine in terms of those. */
  reindex(roots: readonly Expression[], map: (affine: Affine) => Affine): Expression[] {
    return this.replaceLeaves(roots, (leaf) => {
      if (leaf.kind === 'load') return this.load(mapAccess(leaf.access, map), leaf.fill);
      return leaf.kind === 'index' ? this.intern({ ...leaf, position: map(leaf.position) }) : leaf;
    });
  }
}
