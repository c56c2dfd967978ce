// What becomes of the variables that live across a barrier when an inner loop is split there.
import { objectsBehind } from '../analyse/aliases.ts';
import { type Effects, effectsOfBlock, effectsOfTokens } from '../analyse/effects.ts';
import { code } from '../lexer.ts';
import type { NameSupply } from '../parse/cursor.ts';
import {
  type Block,
  createVariable,
  type Statement,
  type Token,
  type Tokens,
  type Variable,
} from '../syntax.ts';
import { declarationOf, declaratorNaming, nameOf, variablesIn } from '../tree.ts';
import { spell } from '../types.ts';

export interface Crossing {
  /** Declaring these again gives the same value. In the order of the source. */
  readonly repeated: Set<Variable>;
  /** These must be stored for each iteration. */
  readonly kept: Set<Variable>;
}

const variablesOf = (block: Block): Variable[] =>
  block.flatMap((each) => (each.kind === 'declaration' ? each.variables : []));

/** Whether a variable's initializer reads no memory and changes nothing. */
function isPure({ value }: Variable): boolean {
  const { reads, mayWrite } = effectsOfTokens(value);
  return value.length > 0 && reads.size === 0 && mayWrite.size === 0;
}

/** Finds the variables of one piece that a later piece needs. `nest` is what the whole nest does. */
export function findCrossing(pieces: readonly Block[], nest: Effects): Crossing {
  const live = new Set<Variable>();
  const crossing: Variable[] = [];
  const pointedTo = new Set<Variable>();
  for (const piece of pieces.toReversed()) {
    for (const variable of variablesOf(piece).reverse()) {
      if (!live.has(variable)) continue;
      crossing.push(variable);
      for (const object of objectsBehind(variable)) pointedTo.add(object);
      const sources = isPure(variable) ? variablesIn(variable.value) : [];
      for (const each of [
        ...variablesIn(variable.declarator),
        ...objectsBehind(variable),
        ...sources,
      ])
        live.add(each);
    }
    for (const variable of effectsOfBlock(piece).mentions.keys()) live.add(variable);
  }
  const result: Crossing = { repeated: new Set(), kept: new Set() };
  const isSteady = (variable: Variable): boolean =>
    !nest.mayWrite.has(variable) && !result.kept.has(variable) && variable.storage !== 'exclusive';
  for (const variable of crossing.reverse()) {
    const repeats =
      isPure(variable) &&
      !pointedTo.has(variable) &&
      [variable, ...variablesIn(variable.value)].every(isSteady);
    (repeats ? result.repeated : result.kept).add(variable);
  }
  return result;
}

const isQualifier = ({ text }: Token): boolean => text === 'const' || text === 'register';

/** Whether a variable can be declared before the nest, and be given its value by assignment. */
export function canPromote(
  variable: Variable,
  nest: Effects,
  localTypes: ReadonlySet<string>,
): boolean {
  const { type, isReference, isConst, specifiers, declarator, initializer } = variable;
  const spelled = [...specifiers, ...declarator];
  const dependsOnNest = spelled.some(({ meaning, text }) => {
    if (meaning?.kind === 'variable') return meaning !== variable && nest.declares.has(meaning);
    return (
      localTypes.has(text) ||
      text === 'static' ||
      text === '{' ||
      (text === 'auto' && spell(type) === undefined)
    );
  });
  const unsized = type.kind === 'array' && type.length === undefined;
  const constByTypedef = isConst && !spelled.some(isQualifier);
  const constructed = type.kind === 'unknown' && initializer[0]?.text === '(';
  return !(isReference || dependsOnNest || unsized || constByTypedef || constructed);
}

/** What gives a variable the value of its initializer, once it is declared elsewhere. */
function assignmentsFor(variable: Variable, names: NameSupply): Statement[] {
  const { at, type, specifiers, initializer, value } = variable;
  const simple = (tokens: Tokens): Statement => ({ kind: 'simple', at, tokens });
  if (value.length === 0) return [];
  if (type.kind !== 'array' && value[0]?.text !== '{')
    return [simple(code`${nameOf(variable)} = (${value})`)];
  const spelling = names.fresh(at.text);
  const copy = createVariable(at, {
    type,
    storage: 'local',
    specifiers,
    initializer,
    value,
    spelling,
  });
  copy.declarator = declaratorNaming(variable, [nameOf(copy)]);
  return [declarationOf(copy), simple(code`_OKL_COPY(${nameOf(variable)}, ${nameOf(copy)})`)];
}

/** Makes a variable `@exclusive`, and returns the statements that take its declaration's place. */
export function promote(variable: Variable, names: NameSupply): Statement[] {
  const { type, specifiers, declarator } = variable;
  names.setApart(variable);
  const assignments = assignmentsFor(variable, names);
  const lastStar = declarator.findLastIndex(({ text }) => text === '*');
  if (specifiers.some(({ text }) => text === 'auto')) {
    const spelled = spell(type) as string;
    variable.specifiers = code`${spelled.replace(/\*$/, '')}`;
    variable.declarator = code`${type.kind === 'pointer' ? '*' : ''}${nameOf(variable)}`;
  } else {
    variable.specifiers =
      lastStar < 0 ? specifiers.filter((token) => !isQualifier(token)) : specifiers;
    variable.declarator = declarator.flatMap((token, index) => {
      if (index > lastStar && isQualifier(token)) return [];
      const unsized =
        token.text === '[' && declarator[index + 1]?.text === ']' && type.kind === 'array';
      return unsized ? code`[${type.length as number}` : token;
    });
  }
  variable.storage = 'exclusive';
  variable.initializer = [];
  variable.value = [];
  return assignments;
}
