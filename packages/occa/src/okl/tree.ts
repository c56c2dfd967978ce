import { noteAllocation } from './heap.ts';
import { code } from './lexer.ts';
import {
  type Block,
  type Compound,
  type CountedLoop,
  type Declaration,
  type Statement,
  Token,
  type Tokens,
  type Variable,
} from './syntax.ts';

const NO_BLOCKS: readonly Block[] = [];

/** The blocks directly inside a statement. */
export function blocksOf(statement: Statement): readonly Block[] {
  const { kind } = statement;
  // The commonest kinds come first, since `in` is slow on objects of many shapes.
  if (kind === 'simple' || kind === 'declaration') return NO_BLOCKS;
  if (kind === 'compound') return statement.clauses.map(({ body }) => body);
  return 'body' in statement ? [statement.body] : NO_BLOCKS;
}

const isSameBlock = (left: Block, right: Block): boolean =>
  left.length === right.length && left.every((statement, index) => statement === right[index]);

/**
 * A statement with each of its blocks replaced. Statements are never changed in place. One in which
 * nothing changes stays the same object, so that what is remembered of it still serves.
 */
export function withBlocks<S extends Statement>(statement: S, change: (block: Block) => Block): S {
  noteAllocation();
  if (statement.kind === 'compound') {
    const clauses = statement.clauses.map((clause) => {
      const body = change(clause.body);
      return isSameBlock(body, clause.body) ? clause : { ...clause, body };
    });
    const isSame = clauses.every((clause, index) => clause === statement.clauses[index]);
    return isSame ? statement : { ...statement, clauses };
  }
  if (!('body' in statement)) return statement;
  const body = change(statement.body);
  return isSameBlock(body, statement.body) ? statement : { ...statement, body };
}

/** Visits statements from the outside in, in source order. `false` skips what is inside one. */
export function walk(block: Block, visit: (statement: Statement) => unknown): void {
  for (const statement of block) {
    if (visit(statement) === false) continue;
    const blocks = blocksOf(statement);
    if (blocks !== NO_BLOCKS) for (const inner of blocks) walk(inner, visit);
  }
}

export function contains(block: Block, test: (statement: Statement) => boolean): boolean {
  for (const statement of block) {
    if (test(statement)) return true;
    const blocks = blocksOf(statement);
    if (blocks !== NO_BLOCKS && blocks.some((inner) => contains(inner, test))) return true;
  }
  return false;
}

export const isOuter = (statement: Statement): statement is CountedLoop & { role: 'outer' } =>
  statement.kind === 'counted' && statement.role === 'outer';

export const isInner = (statement: Statement): statement is CountedLoop & { role: 'inner' } =>
  statement.kind === 'counted' && statement.role === 'inner';

export const isBarrier = (statement: Statement): boolean => statement.kind === 'barrier';

/** The first keyword of a compound statement; empty for a bare block. */
export function keywordOf({ clauses }: Compound): string {
  return clauses[0]?.keywords[0]?.text ?? '';
}

/** Whether this is a loop that runs its iterations in order. */
export function isSequentialLoop(statement: Statement): boolean {
  if (statement.kind === 'compound') return /^(?:while|do|for)$/.test(keywordOf(statement));
  return statement.kind === 'for' || (statement.kind === 'counted' && statement.role === 'plain');
}

/** The variables that a statement itself declares, a loop's own among them. */
export function declaredBy(statement: Statement): readonly Variable[] {
  if (statement.kind === 'declaration') return statement.variables;
  if (statement.kind === 'for') return declaredBy(statement.start);
  const declaresIterator = statement.kind === 'counted' && statement.part !== 'tiles';
  return declaresIterator ? [statement.range.iterator] : [];
}

/** The expressions that a statement evaluates itself, apart from those of its blocks. */
export function expressionsOf(statement: Statement): readonly Tokens[] {
  switch (statement.kind) {
    case 'simple':
    case 'jump':
      return [statement.tokens];
    case 'declaration':
      return statement.variables.map(({ value }) => value);
    case 'compound':
      return statement.clauses.map(({ head }) => head ?? []);
    case 'for':
      return [...expressionsOf(statement.start), statement.condition, statement.update];
    case 'counted': {
      const { start, bound, step } = statement.range;
      return [start, bound, step, statement.tile?.size ?? []];
    }
    default:
      return [];
  }
}

/** The variables named in some tokens. */
export function variablesIn(tokens: Tokens): Variable[] {
  const variables: Variable[] = [];
  for (const { meaning } of tokens) if (meaning?.kind === 'variable') variables.push(meaning);
  return variables;
}

/** A use of a variable, for generated code. */
export function nameOf(variable: Variable): Token {
  return Object.assign(new Token('name', variable.at.text, variable.at), { meaning: variable });
}

/** A variable's declarator with other tokens where its name stood. */
export function declaratorNaming(variable: Variable, name: Tokens): Token[] {
  return variable.declarator.flatMap((token) =>
    token.meaning === variable ? code` ${name}` : token,
  );
}

export function blockOf(at: Token, body: Block): Compound {
  return { kind: 'compound', at, clauses: [{ keywords: [], head: undefined, body }] };
}

export function declarationOf(variable: Variable): Declaration {
  return {
    kind: 'declaration',
    at: variable.at,
    specifiers: variable.specifiers,
    variables: [variable],
  };
}
