import { typeOf } from '../evaluate/typing.ts';
import { Memo } from '../memo.ts';
import { childrenOf, type Expression } from '../parse/expression-tree.ts';
import { parseExpression } from '../parse/expressions.ts';
import { ifUnderstood } from '../parse/not-understood.ts';
import {
  createVariable,
  type FunctionDeclaration,
  fieldVariables,
  Token,
  type Tokens,
  type Variable,
} from '../syntax.ts';
import { declaredBy, expressionsOf, variablesIn, walk } from '../tree.ts';
import { canPoint, elementOf, UNKNOWN } from '../types.ts';

const trees = new Memo<Tokens, Expression | null>();
const parse = (tokens: Tokens) => ifUnderstood(() => parseExpression(tokens)) ?? null;

/** The tree of an expression; undefined if there is none, or it is beyond this compiler. */
export function treeOf(tokens: Tokens): Expression | undefined {
  return tokens.length === 0 ? undefined : (trees.get(tokens, parse) ?? undefined);
}

/** Stands for what a pointer of unknown origin leads to, such as one made from an integer. */
export const ANYWHERE = createVariable(
  new Token('name', 'memory', { source: undefined, offset: 0 }),
  {
    type: UNKNOWN,
    storage: 'pointee',
  },
);

const pointsTo = new WeakMap<Variable, Set<Variable>>();

/** The objects that a pointer or a reference may lead to, anywhere in its function. */
export function objectsBehind(variable: Variable): Variable[] {
  if (variable.storage === 'pointee') return [variable];
  const objects = [...(pointsTo.get(variable) ?? [])];
  return variable.pointee ? [variable.pointee, ...objects] : objects;
}

const unique = (objects: Variable[]): Variable[] =>
  objects.length > 1 ? [...new Set(objects)] : objects;

/** The objects that an lvalue may be, or be part of. */
export function placesOf(expression: Expression): Variable[] {
  const { at } = expression;
  switch (expression.kind) {
    case 'name':
      if (at.meaning?.kind !== 'variable') return [];
      return at.meaning.isReference ? objectsBehind(at.meaning) : [at.meaning];
    case 'index': {
      const { base } = expression;
      const { kind } = typeOf(base);
      if (kind === 'scalar') return targetsOf(expression.index);
      const targets = targetsOf(base);
      // A class with operator[] holds its elements itself, unless it was given a pointer.
      return kind === 'pointer' || targets.length > 0 ? targets : placesOf(base);
    }
    case 'member':
      return at.text === '.' ? placesOf(expression.base) : targetsOf(expression.base);
    case 'prefix':
      return at.text === '*'
        ? targetsOf(expression.operand)
        : at.text.length === 2
          ? placesOf(expression.operand)
          : [];
    case 'binary':
      return at.text === ',' ? placesOf(expression.right) : [];
    case 'choice':
      return unique([...placesOf(expression.yes), ...placesOf(expression.no)]);
    case 'call':
      return typeOf(expression).kind === 'unknown'
        ? unique(childrenOf(expression).flatMap(targetsOf))
        : [];
    default:
      return [];
  }
}

/** The field that an lvalue is, or is an element of. */
export function fieldOf(expression: Expression): Variable | undefined {
  if (expression.kind === 'index')
    return typeOf(expression.base).kind === 'array' ? fieldOf(expression.base) : undefined;
  if (expression.kind !== 'member') return undefined;
  const base = typeOf(expression.base);
  const record = base.kind === 'pointer' ? base.target : elementOf(base);
  const field = record.kind === 'record' ? record.fields.get(expression.field) : undefined;
  return field && fieldVariables.get(field);
}

/**
 * The objects that a value may point into. A pointer that was loaded from a struct has its field among
 * them, which is no object, but tells its address space in OpenCL.
 */
export function targetsOf(expression: Expression): Variable[] {
  const { kind, at } = expression;
  if (kind === 'prefix' && at.text === '&') return placesOf(expression.operand);
  if (
    kind === 'name' ||
    kind === 'index' ||
    kind === 'member' ||
    (kind === 'prefix' && at.text === '*')
  ) {
    const type = typeOf(expression);
    if (type.kind === 'array') return placesOf(expression);
    const objects = canPoint(type) ? unique(placesOf(expression).flatMap(objectsBehind)) : [];
    const field = type.kind === 'pointer' ? fieldOf(expression) : undefined;
    if (!field || objects.length === 0) return objects;
    return [field, ...objects.filter(({ storage }) => storage !== 'member')];
  }
  if (kind === 'choice') return unique([...targetsOf(expression.yes), ...targetsOf(expression.no)]);
  if (kind === 'binary' && !/^[-+,]$/.test(at.text)) return [];
  if (kind === 'call' && !canPoint(typeOf(expression))) return [];
  const targets = unique(childrenOf(expression).flatMap(targetsOf));
  return targets.length === 0 && makesPointer(expression) ? [ANYWHERE] : targets;
}

function makesPointer(expression: Expression): boolean {
  if (expression.kind !== 'cast' || expression.type.kind !== 'pointer') return false;
  return expression.operand.kind !== 'literal' && typeOf(expression.operand).kind === 'scalar';
}

/** The objects, and all that the pointers within them lead to. */
export function withAllBehind(objects: readonly Variable[]): Variable[] {
  const all = new Set(objects);
  for (const object of all) for (const behind of objectsBehind(object)) all.add(behind);
  return [...all];
}

/** What some tokens could reach, for when they cannot be parsed. */
export function reachableFrom(tokens: Tokens): Variable[] {
  return withAllBehind(variablesIn(tokens));
}

type Flow = () => { into: Variable[]; objects: Variable[] };

function collectAssignments(expression: Expression, flows: Flow[]): void {
  if (expression.kind === 'assignment' && canPoint(typeOf(expression.left))) {
    flows.push(() => ({ into: placesOf(expression.left), objects: targetsOf(expression.right) }));
  }
  for (const child of childrenOf(expression)) collectAssignments(child, flows);
}

/** Works out what each pointer of a function may point into, whatever the order of its statements. */
export function traceAliases({ body }: FunctionDeclaration): void {
  const flows: Flow[] = [];
  walk(body ?? [], (statement) => {
    for (const variable of declaredBy(statement)) {
      const tokens = variable.value;
      if (tokens.length === 0 || !(variable.isReference || canPoint(variable.type))) continue;
      const tree = treeOf(tokens);
      const objectsOf = variable.isReference ? placesOf : targetsOf;
      flows.push(() => ({
        into: [variable],
        objects: tree ? objectsOf(tree) : reachableFrom(tokens),
      }));
    }
    for (const tokens of expressionsOf(statement)) {
      const tree = treeOf(tokens);
      if (tree) collectAssignments(tree, flows);
    }
  });
  for (let grew = true; grew; flows.reverse()) {
    grew = false;
    for (const flow of flows) {
      const { into, objects } = flow();
      for (const variable of into) {
        const known = pointsTo.get(variable) ?? new Set();
        const { size } = known;
        for (const object of objects) known.add(object);
        pointsTo.set(variable, known);
        grew ||= known.size > size;
      }
    }
  }
}
