import { treeOf } from '../analyse/aliases.ts';
import { integerOf } from '../evaluate/constants.ts';
import { typeOf } from '../evaluate/typing.ts';
import { code } from '../lexer.ts';
import { childrenOf, type Expression } from '../parse/expression-tree.ts';
import type { Block, Declaration, Simple, Statement, Tokens } from '../syntax.ts';
import { withBlocks } from '../tree.ts';

/** Whether this subscripts a row of an array of several axes, perhaps past the row's end. */
function mayLeaveRow(expression: Expression & { kind: 'index' }, tokens: Tokens): boolean {
  const { base, index } = expression;
  if (base.kind !== 'index' && !(base.kind === 'prefix' && base.at.text === '*')) return false;
  const row = typeOf(base);
  if (row.kind !== 'array') return false;
  const constant = integerOf(tokens.slice(index.from, index.to)) ?? -1;
  return constant < 0 || constant >= (row.length ?? 0);
}

/** The rows that an expression may index beyond. */
export function rowsLeftIn(tokens: Tokens): Expression[] {
  const rows: Expression[] = [];
  const visit = (expression: Expression): void => {
    if (expression.kind === 'index' && mayLeaveRow(expression, tokens)) rows.push(expression.base);
    childrenOf(expression).forEach(visit);
  };
  const tree = treeOf(tokens);
  if (tree) visit(tree);
  return rows;
}

function inExpression(tokens: Tokens): Tokens {
  const rows = rowsLeftIn(tokens);
  if (rows.length === 0) return tokens;
  const pieces: Tokens[] = tokens.map((token) => [token]);
  for (const { from, to } of rows) {
    pieces[from] = code` (+${pieces[from] as Tokens}`;
    pieces[to - 1] = code`${pieces[to - 1] as Tokens})`;
  }
  return pieces.flat();
}

function inSimple<S extends Simple | Declaration>(statement: S): S {
  if (statement.kind !== 'declaration')
    return { ...statement, tokens: inExpression(statement.tokens) };
  // Names point to their variable, so it is changed in place.
  for (const variable of statement.variables) {
    const value = inExpression(variable.value);
    if (value === variable.value) continue;
    const opening = variable.initializer[0]?.text;
    variable.value = value;
    variable.initializer =
      opening === '=' ? code` = ${value}` : opening === '(' ? code`(${value})` : value;
  }
  return statement;
}

function inStatement(statement: Statement): Statement {
  switch (statement.kind) {
    case 'simple':
    case 'declaration':
      return inSimple(statement);
    case 'jump':
      return { ...statement, tokens: inExpression(statement.tokens) };
    case 'compound': {
      const clauses = statement.clauses.map((clause) => ({
        ...clause,
        head: clause.head && inExpression(clause.head),
      }));
      return { ...statement, clauses };
    }
    case 'for':
      return {
        ...statement,
        start: inSimple(statement.start),
        condition: inExpression(statement.condition),
        update: inExpression(statement.update),
      };
    case 'counted': {
      const { range } = statement;
      const [start, bound] = [inExpression(range.start), inExpression(range.bound)];
      return { ...statement, range: { ...range, start, bound } };
    }
    default:
      return statement;
  }
}

/**
 * Rewrites `s[0][m]` as `(+s[0])[m]`, which goes through a pointer. GPU code often walks a whole array
 * through its last index, and GCC would take that index to stay within the row.
 */
export function withRowsAsPointers(block: Block): Block {
  return block.map((statement) => withBlocks(inStatement(statement), withRowsAsPointers));
}
