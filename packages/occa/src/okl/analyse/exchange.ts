import { typeOf } from '../evaluate/typing.ts';
import { childrenOf, type Expression } from '../parse/expression-tree.ts';
import type { CountedLoop, Tokens, Variable } from '../syntax.ts';
import { sameTokens } from '../tokens.ts';
import { expressionsOf, isInner, variablesIn, walk } from '../tree.ts';
import { canPoint } from '../types.ts';
import { ANYWHERE, treeOf, withAllBehind } from './aliases.ts';
import { type Effects, effectsOf, effectsOfTokens, isMemory } from './effects.ts';

/** Pointers without `@restrict` may all lead to the same memory. */
export type Region = Variable | 'unrestricted';

export const regionOf = (object: Variable): Region =>
  object.storage === 'pointee' && !object.isRestrict && object !== ANYWHERE
    ? 'unrestricted'
    : object;

/** The subscripts of one use of an array or a pointer. */
type Subscripts = readonly Tokens[];

/** Whether an expression has one value throughout the loop, in all of its iterations. */
function isSteady(tokens: Tokens, loop: Effects): boolean {
  return (
    effectsOfTokens(tokens).reads.size === 0 &&
    variablesIn(tokens).every(
      (each) =>
        each.constant !== undefined ||
        !(loop.declares.has(each) || loop.mayWrite.has(each) || each.storage === 'exclusive'),
    )
  );
}

/** Whether an expression is the iterator, give or take something steady. */
function follows(iterator: Variable, tokens: Tokens, loop: Effects): boolean {
  const tree = treeOf(tokens);
  if (tree?.kind === 'binary' && /^[-+]$/.test(tree.at.text)) {
    const left = tokens.slice(tree.left.from, tree.left.to);
    const right = tokens.slice(tree.right.from, tree.right.to);
    if (isSteady(left, loop)) return follows(iterator, right, loop);
    return isSteady(right, loop) && follows(iterator, left, loop);
  }
  const named = tree?.kind === 'name' ? tree.at.meaning : undefined;
  if (named === iterator) return true;
  if (named?.kind !== 'variable' || !loop.declares.has(named) || loop.mayWrite.has(named))
    return false;
  return !variablesIn(named.value).includes(named) && follows(iterator, named.value, loop);
}

/** Every use of memory in a loop. One that is not a plain element has no subscripts. */
function usesIn(loop: CountedLoop, effects: Effects): Map<Region, Subscripts[]> {
  const uses = new Map<Region, Subscripts[]>();
  function note(variable: Variable, subscripts: Subscripts): void {
    const objects = withAllBehind([variable]).filter(isMemory);
    const isDirect =
      objects.length === 1 &&
      (objects[0] === variable || objects[0] === variable.pointee) &&
      (isMemory(variable) || !effects.mayWrite.has(variable));
    for (const region of objects.map(regionOf)) {
      const known = uses.get(region) ?? [];
      uses.set(region, known);
      known.push(isDirect ? subscripts : []);
    }
  }
  function visit(expression: Expression, tokens: Tokens, subscripts: Subscripts): void {
    const { kind, at } = expression;
    if (kind === 'name' && at.meaning?.kind === 'variable') note(at.meaning, subscripts);
    else if (kind === 'index') {
      const { base, index } = expression;
      const isElement = subscripts.length > 0 || !canPoint(typeOf(expression));
      const isWhole = subscripts.length > 0 || typeOf(expression).kind !== 'array';
      visit(
        base,
        tokens,
        isElement && isWhole ? [tokens.slice(index.from, index.to), ...subscripts] : [],
      );
      visit(index, tokens, []);
    } else if (kind === 'prefix' && at.text === '&') {
      for (const variable of variablesIn(tokens.slice(expression.from, expression.to)))
        note(variable, []);
    } else for (const child of childrenOf(expression)) visit(child, tokens, []);
  }
  walk([loop], (statement) => {
    for (const tokens of expressionsOf(statement)) {
      const tree = treeOf(tokens);
      if (tree) visit(tree, tokens, []);
      else for (const variable of variablesIn(tokens)) note(variable, []);
    }
  });
  return uses;
}

/**
 * Whether one iteration of `loops`, which lie in the `@inner` loop `nest`, may use memory that another
 * writes. It is `false` only where each is seen to keep to elements of its own.
 */
export function iterationsMayExchange(nest: CountedLoop, loops: readonly CountedLoop[]): boolean {
  const effects = effectsOf(nest);
  const written = [...effects.mayWrite].filter(isMemory);
  if (written.length === 0) return false;
  if (written.includes(ANYWHERE) || effects.reads.has(ANYWHERE)) return true;
  const uses = usesIn(nest, effects);
  const keepsApart = (all: readonly Subscripts[], { range }: CountedLoop): boolean =>
    (all[0] ?? []).some(
      (subscript, axis) =>
        follows(range.iterator, subscript, effects) &&
        all.every((other) => sameTokens(other[axis] ?? [], subscript)),
    );
  return written.some((object) => {
    const all = uses.get(regionOf(object));
    // What `printf` writes has no uses, and a helper's use of a file's variable is not among them.
    if (object.storage === 'file') return true;
    return all !== undefined && !loops.filter(isInner).every((loop) => keepsApart(all, loop));
  });
}
