import { typeOf } from '../evaluate/typing.ts';
import { noteAllocation } from '../heap.ts';
import { isPureFunction } from '../library.ts';
import { Memo } from '../memo.ts';
import { changedBy, childrenOf, type Expression } from '../parse/expression-tree.ts';
import {
  type Block,
  createVariable,
  type FunctionDeclaration,
  readingMethodCalls,
  type Statement,
  Token,
  type Tokens,
  type Variable,
} from '../syntax.ts';
import { blocksOf, declaredBy, expressionsOf } from '../tree.ts';
import { elementOf, type Type, UNKNOWN } from '../types.ts';
import {
  ANYWHERE,
  objectsBehind,
  placesOf,
  reachableFrom,
  targetsOf,
  treeOf,
  withAllBehind,
} from './aliases.ts';

/** Stands for what `printf` prints. */
const OUTPUT = createVariable(new Token('name', 'printf', { source: undefined, offset: 0 }), {
  type: UNKNOWN,
  storage: 'pointee',
  isRestrict: true,
});

/** Whether an object is one that several threads can see. */
export function isMemory({ storage, isConst }: Variable): boolean {
  return storage === 'pointee' || storage === 'shared' || (storage === 'file' && !isConst);
}

/** What a piece of code does with variables and memory. */
export class Effects {
  /** The variables that it names, each with its first mention. */
  readonly mentions = new Map<Variable, Token>();
  readonly declares = new Set<Variable>();
  /** The memory that it may read. */
  readonly reads = new Set<Variable>();
  /** The objects that it may change. */
  readonly mayWrite = new Set<Variable>();
  /** Those that it is seen to change, each with a place where it does. */
  readonly writes = new Map<Variable, Token>();
  /** Those of `writes` that change themselves, and not only what the pointers within them lead to. */
  readonly overwrites = new Set<Variable>();
  /** A call of a helper that holds a barrier, if it makes one. */
  synchronizingCall: Token | undefined;

  constructor() {
    noteAllocation();
  }

  add(other: Effects): this {
    // `forEach` spares a pair for each entry.
    other.mentions.forEach((at, variable) => {
      if (!this.mentions.has(variable)) this.mentions.set(variable, at);
    });
    for (const variable of other.declares) this.declares.add(variable);
    for (const object of other.reads) this.reads.add(object);
    for (const object of other.mayWrite) this.mayWrite.add(object);
    for (const object of other.overwrites) this.overwrites.add(object);
    other.writes.forEach((at, object) => {
      this.writes.set(object, at);
    });
    this.synchronizingCall ??= other.synchronizingCall;
    return this;
  }

  get writesMemory(): boolean {
    for (const object of this.mayWrite) if (isMemory(object)) return true;
    return false;
  }

  /** A place where it changes a variable that is private to a thread and declared outside it. */
  changedOuterVariable(): [Variable, Token] | undefined {
    for (const entry of this.writes)
      if (!isMemory(entry[0]) && !this.declares.has(entry[0])) return entry;
    return undefined;
  }

  read(objects: readonly Variable[]): void {
    for (const object of objects) if (isMemory(object)) this.reads.add(object);
  }

  /** With no `at`, the write is only a possibility. `isBehind` says where it goes through an object's pointers. */
  write(objects: readonly Variable[], at?: Token, isBehind?: (object: Variable) => boolean): void {
    // The pointers of a struct are not told apart, so a constant may be among what one leads to.
    const isThroughField = objects.some(({ storage }) => storage === 'member');
    for (const object of objects) {
      const { isConst, storage } = object;
      if (storage === 'member' || (isConst && (!at || (isThroughField && storage === 'file'))))
        continue;
      this.mayWrite.add(object);
      if (at) this.writes.set(object, at);
      if (at && !isBehind?.(object)) this.overwrites.add(object);
    }
  }
}

const summaries = new WeakMap<FunctionDeclaration, Effects | undefined>();

/** Records what a helper does, for calls of it. Calls met before this assume the worst. */
export function summarize(helper: FunctionDeclaration, hasBarrier: boolean): void {
  const summary = effectsOfBlock(helper.body ?? []);
  if (hasBarrier) summary.synchronizingCall = helper.at;
  summaries.set(helper, summary);
}

/** Whether a call is known to read nothing through one of its arguments. */
export function onlyFills({ meaning }: Token, index: number): boolean {
  const helpers =
    meaning?.kind === 'function' ? meaning.declarations.filter(({ body }) => body) : [];
  const fills = (helper: FunctionDeclaration): boolean => {
    const { pointee } = helper.parameters[index] ?? {};
    const summary = summaries.get(helper);
    return Boolean(pointee && summary?.writes.has(pointee) && !summary.reads.has(pointee));
  };
  return helpers.length > 0 && helpers.every(fills);
}

const leadsToNumbers = (type: Type): boolean =>
  elementOf(type.kind === 'pointer' ? type.target : type).kind === 'scalar';

function addCall({ at, callee, values }: Expression & { kind: 'call' }, effects: Effects): void {
  const declarations = at.meaning?.kind === 'function' ? at.meaning.declarations : [];
  const defined = declarations.filter(
    ({ body, parameters }) => body && parameters.length >= values.length,
  );
  if (defined.length === 0 || defined.some((helper) => !summaries.get(helper))) {
    if (callee.kind === 'name' && !at.meaning && isPureFunction(at.text)) return;
    if (at.text === 'printf') {
      effects.write([OUTPUT], at);
      return;
    }
    const object = callee.kind === 'member' ? callee.base : callee;
    const bound = values.filter(
      (_, index) =>
        at.text === 'swap' ||
        declarations.some(
          ({ parameters }) => parameters[index]?.isReference && !parameters[index].isConst,
        ),
    );
    const isConstPointer = (index: number): boolean =>
      declarations.length > 0
        ? declarations.every(({ parameters }) => {
            const type = parameters[index]?.type;
            return type?.kind === 'pointer' && type.toConst;
          })
        : callee.kind === 'member' && readingMethodCalls.has(callee.at);
    const changeable = values.filter(
      (value, index) => !(isConstPointer(index) && leadsToNumbers(typeOf(value))),
    );
    const reachableBy = (some: readonly Expression[]): Variable[] =>
      withAllBehind([...[object, ...some].flatMap(targetsOf), ...bound.flatMap(placesOf)]);
    effects.read(reachableBy(values));
    effects.write(reachableBy(changeable));
    // Any of the arguments may be bound to a reference.
    effects.write([object, ...values].flatMap(placesOf).filter((place) => !isMemory(place)));
    if (callee.kind === 'member') effects.write(placesOf(object));
    return;
  }
  for (const helper of defined) {
    const summary = summaries.get(helper) as Effects;
    const carryOver = (inside: Variable, objects: readonly Variable[]): void => {
      if (summary.reads.has(inside)) effects.read(objects);
      const certain = summary.writes.has(inside) && defined.length === 1;
      const isBehind = !summary.overwrites.has(inside);
      if (summary.mayWrite.has(inside))
        effects.write(objects, certain ? at : undefined, () => isBehind);
      if (!certain || !isBehind) return;
      const behind = withAllBehind(objects.flatMap(objectsBehind));
      effects.write(
        behind.filter(({ storage }) => storage === 'local'),
        at,
      );
    };
    values.forEach((value, index) => {
      const { pointee, isReference } = helper.parameters[index] as Variable;
      if (!pointee) return;
      const objects = isReference ? [...placesOf(value), ...targetsOf(value)] : targetsOf(value);
      carryOver(pointee, objects);
      // A pointee also stands for what the pointers within it lead to.
      const further = withAllBehind(objects);
      if (summary.reads.has(pointee)) effects.read(further);
      if (summary.mayWrite.has(pointee)) effects.write(further);
    });
    for (const object of [...summary.reads, ...summary.mayWrite]) {
      if (object.storage === 'file' || object === OUTPUT || object === ANYWHERE)
        carryOver(object, [object]);
    }
    if (summary.synchronizingCall) effects.synchronizingCall = at;
  }
}

/** An lvalue that leads to no known object still leads to some. */
function placesTouched(lvalue: Expression): Variable[] {
  const places = placesOf(lvalue);
  if (places.length > 0) return places;
  if (lvalue.kind === 'member' && lvalue.at.text === '.') {
    const isTemporary = lvalue.base.kind === 'call' || lvalue.base.kind === 'list';
    return isTemporary ? [] : placesTouched(lvalue.base);
  }
  const isIndirect =
    lvalue.kind === 'member' ||
    (lvalue.kind === 'index' && lvalue.base.kind !== 'literal') ||
    (lvalue.kind === 'prefix' && lvalue.at.text === '*');
  return isIndirect ? [ANYWHERE] : [];
}

/** What an element, a member or `*p` is reached from. */
function baseOf(lvalue: Expression): Expression | undefined {
  if (lvalue.kind === 'index' || lvalue.kind === 'member') return lvalue.base;
  return lvalue.kind === 'prefix' && lvalue.at.text === '*' ? lvalue.operand : undefined;
}

/** Whether an lvalue is reached by a pointer that is itself loaded through one, as `holder->p[k]` is. */
function isDoublyIndirect(lvalue: Expression): boolean {
  let pointers = 0;
  for (let base = baseOf(lvalue); base; base = baseOf(base))
    if (typeOf(base).kind === 'pointer') pointers++;
  return pointers > 1;
}

/** `addressOnly` is set for an lvalue whose own value is not loaded. */
function addExpression(expression: Expression, effects: Effects, addressOnly: boolean): void {
  const { kind, at } = expression;
  if (kind === 'literal') return;
  const changed = changedBy(expression);
  const isLvalue =
    kind === 'name' ||
    kind === 'index' ||
    kind === 'member' ||
    (kind === 'prefix' && at.text === '*');
  // A pointee also stands for what the pointers within it lead to.
  if (changed)
    effects.write(
      placesTouched(changed),
      at,
      ({ storage }) => storage === 'pointee' && isDoublyIndirect(changed),
    );
  else if (kind === 'call') addCall(expression, effects);
  else if (isLvalue && !addressOnly && typeOf(expression).kind !== 'array')
    effects.read(placesTouched(expression));
  if (kind === 'name') return;
  let isAddress = at.text === '=' || at.text === '.' || (kind === 'prefix' && at.text === '&');
  for (const child of childrenOf(expression)) {
    addExpression(child, effects, isAddress);
    isAddress = false;
  }
}

export function effectsOfTokens(tokens: Tokens, effects = new Effects()): Effects {
  for (const token of tokens) {
    const { meaning } = token;
    if (meaning?.kind === 'variable' && !effects.mentions.has(meaning))
      effects.mentions.set(meaning, token);
  }
  const tree = treeOf(tokens);
  if (tree) addExpression(tree, effects, false);
  else {
    const reachable = reachableFrom(tokens);
    effects.read(reachable);
    effects.write(reachable);
  }
  return effects;
}

/** Adds the variables that the spelling of a type mentions, apart from those it declares. */
function addSpelled(
  tokens: Tokens,
  own: Variable | ReadonlySet<Variable> | undefined,
  effects: Effects,
): void {
  for (const token of tokens) {
    const { meaning } = token;
    if (meaning?.kind !== 'variable' || meaning.storage === 'member') continue;
    if (own instanceof Set ? !own.has(meaning) : own !== meaning)
      effects.mentions.set(meaning, token);
  }
}

/** What a statement does by itself, apart from its blocks. */
export function ownEffectsOf(statement: Statement, effects = new Effects()): Effects {
  for (const tokens of expressionsOf(statement)) effectsOfTokens(tokens, effects);
  if (statement.kind === 'typedef' || statement.kind === 'label')
    addSpelled(statement.tokens, undefined, effects);
  const declared = declaredBy(statement);
  const own = declared.length > 1 ? new Set(declared) : undefined;
  for (const variable of declared) {
    addSpelled(variable.specifiers, own ?? variable, effects);
    addSpelled(variable.declarator, own ?? variable, effects);
    effects.declares.add(variable);
  }
  return effects;
}

const remembered = new Memo<Statement, Effects>();

function withBlocksAdded(statement: Statement): Effects {
  const effects = ownEffectsOf(statement);
  for (const block of blocksOf(statement)) effectsOfBlock(block, effects);
  return effects;
}

/** What a statement does, its blocks included. The result is shared: do not change it. */
export function effectsOf(statement: Statement): Effects {
  return blocksOf(statement).length > 0
    ? remembered.get(statement, withBlocksAdded)
    : ownEffectsOf(statement);
}

export function effectsOfBlock(block: Block, effects = new Effects()): Effects {
  for (const statement of block) {
    if (blocksOf(statement).length > 0) effects.add(effectsOf(statement));
    else ownEffectsOf(statement, effects);
  }
  return effects;
}
