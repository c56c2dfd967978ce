// On a GPU each thread has its own copy of a variable that is declared outside an `@inner` loop.
import { allLoops } from '../lower/axes.ts';
import type { Expression } from '../parse/expression-tree.ts';
import { fail } from '../source.ts';
import type { Block, CountedLoop, Statement, Token, Variable } from '../syntax.ts';
import {
  blocksOf,
  isInner,
  isSequentialLoop,
  keywordOf,
  variablesIn,
  walk,
  withBlocks,
} from '../tree.ts';
import { treeOf } from './aliases.ts';
import { readBeforeSet } from './definite-assignment.ts';
import { effectsOf, effectsOfBlock, ownEffectsOf } from './effects.ts';

function refuse({ at }: Variable, place: Token): never {
  fail(
    place,
    `${at.text} was changed in an @inner loop, so on a GPU each thread has its own value of it; declare it inside that loop or @exclusive, or use a @shared array`,
  );
}

/** The variables from outside a statement that it changes, each with a place where it does. */
function changedBy(statement: Statement): Map<Variable, Token> {
  const { writes, overwrites, declares } = effectsOf(statement);
  return new Map(
    [...writes].filter(
      ([each]) => each.storage === 'local' && overwrites.has(each) && !declares.has(each),
    ),
  );
}

/** Whether a statement is an `if` that at most one iteration of a loop enters, as with `t == 0`. */
function isForOneIteration(statement: Statement, loop: CountedLoop): boolean {
  if (statement.kind !== 'compound' || keywordOf(statement) !== 'if') return false;
  const [{ head = [] } = {}, other] = statement.clauses;
  const { declares, mayWrite } = effectsOf(loop);
  const pins = (test: Expression | undefined): boolean => {
    if (test?.kind !== 'binary') return false;
    const { at, left, right } = test;
    if (at.text === '&&') return pins(left) || pins(right);
    const isSteady = variablesIn(head.slice(right.from, right.to)).every(
      (each) => !declares.has(each) && !mayWrite.has(each),
    );
    return (
      at.text === '==' &&
      left.kind === 'name' &&
      left.at.meaning === loop.range.iterator &&
      isSteady
    );
  };
  return !other && pins(treeOf(head));
}

/** The variables that a loop names only within one such `if`. */
function keptByOneIteration(loop: CountedLoop): Set<Variable> {
  const owners = new Map<Variable, Statement | undefined>();
  walk(loop.body, (statement) => {
    const owner = isForOneIteration(statement, loop) ? statement : undefined;
    for (const variable of (owner ? effectsOf : ownEffectsOf)(statement).mentions.keys())
      owners.set(variable, owners.has(variable) ? undefined : owner);
    return !owner;
  });
  return new Set([...owners.keys()].filter((variable) => owners.get(variable)));
}

/** Refuses what one iteration would leave for the next. */
function checkIterations(loop: CountedLoop): void {
  const changed = changedBy(loop);
  if (changed.size === 0) return;
  walk(loop.body, (statement) => {
    for (const [variable, place] of statement.kind === 'atomic' ? changedBy(statement) : []) {
      if (!changed.has(variable)) continue;
      fail(
        place,
        `on a GPU each thread has its own ${variable.at.text}, so @atomic cannot combine them; use a @shared array`,
      );
    }
  });
  const { mentions } = effectsOf(loop);
  // It is changed through a pointer, whose reads are not followed.
  for (const [variable, place] of changed) if (!mentions.has(variable)) refuse(variable, place);
  const kept = keptByOneIteration(loop);
  const watched = new Set([...changed.keys()].filter((each) => !kept.has(each)));
  for (const [variable, place] of readBeforeSet(loop.body, watched)) refuse(variable, place);
}

/** Refuses what the `@inner` loops directly in a block would leave for the statements after them. */
function checkLeftovers(block: Block): void {
  const stale = new Set<Variable>();
  const noteChanges = (statement: Statement): void => {
    const { declares } = effectsOf(statement);
    for (const loop of allLoops([statement], 'inner'))
      for (const variable of changedBy(loop).keys())
        if (!declares.has(variable)) stale.add(variable);
  };
  function visit(statement: Statement): void {
    const inner = isInner(statement);
    const own = [inner ? statement : withBlocks(statement, () => [])];
    for (const [variable, place] of readBeforeSet(own, stale)) refuse(variable, place);
    if (inner) {
      noteChanges(statement);
      return;
    }
    // Setting one element does not bring the others up to date.
    for (const variable of effectsOfBlock(own).writes.keys())
      if (/^(?:scalar|pointer)$/.test(variable.type.kind)) stale.delete(variable);
    // The end of a loop's body comes before its start, too.
    if (isSequentialLoop(statement)) noteChanges(statement);
    for (const body of blocksOf(statement)) {
      const before = statement.kind === 'compound' && keywordOf(statement) === '' ? [] : [...stale];
      body.forEach(visit);
      for (const variable of before) stale.add(variable);
    }
  }
  block.forEach(visit);
}

/** Refuses a nest that uses a value which an `@inner` loop has left in such a variable. */
export function checkGroupVariables(nest: CountedLoop): void {
  const loops = allLoops(nest.body, 'inner');
  if (loops.every((loop) => changedBy(loop).size === 0)) return;
  for (const { body } of [nest, ...loops]) checkLeftovers(body);
  loops.forEach(checkIterations);
}
