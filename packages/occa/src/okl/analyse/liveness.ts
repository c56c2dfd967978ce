import type { Expression } from '../parse/expression-tree.ts';
import type { Block, Statement, Tokens, Variable } from '../syntax.ts';
import { blocksOf, expressionsOf, keywordOf, variablesIn } from '../tree.ts';
import { treeOf } from './aliases.ts';

/** Whether one of a statement's blocks always runs. */
function runsSomeBlock(statement: Statement): boolean {
  if (statement.kind !== 'compound') return false;
  const keyword = keywordOf(statement);
  return keyword === '' || (keyword === 'if' && statement.clauses.at(-1)?.head === undefined);
}

/**
 * The variables whose earlier value a block may use: those that it names before a plain `=` has
 * surely replaced them. Setting an element or a field replaces nothing.
 */
export function usedBeforeSet(block: Block): Set<Variable> {
  const used = new Set<Variable>();
  const replaced = new Set<Variable>();
  /** What `replaced` holds, in order, so that leaving a block can take its part back. */
  const history: Variable[] = [];

  function replace(variable: Variable): void {
    if (!replaced.has(variable)) history.push(variable);
    replaced.add(variable);
  }

  function inExpression(tokens: Tokens, expression: Expression | undefined): void {
    if (expression?.kind === 'binary' && expression.at.text === ',') {
      inExpression(tokens, expression.left);
      inExpression(tokens, expression.right);
      return;
    }
    if (expression?.kind === 'assignment' && expression.at.text === '=') {
      const { kind, at } = expression.left;
      if (kind === 'name' && at.meaning?.kind === 'variable') {
        inExpression(tokens, expression.right);
        replace(at.meaning);
        return;
      }
    }
    for (const variable of variablesIn(tokens.slice(expression?.from, expression?.to))) {
      if (!replaced.has(variable)) used.add(variable);
    }
  }

  /** Visits a block that may not run, and returns what it would have replaced. */
  function inBranch(branch: Block): Set<Variable> {
    const { length } = history;
    branch.forEach(inStatement);
    const own = new Set(history.splice(length));
    for (const variable of own) replaced.delete(variable);
    return own;
  }

  function inStatement(statement: Statement): void {
    for (const tokens of expressionsOf(statement)) inExpression(tokens, treeOf(tokens));
    const [first = [], ...others] = blocksOf(statement).map(inBranch);
    if (!runsSomeBlock(statement)) return;
    for (const variable of first) if (others.every((each) => each.has(variable))) replace(variable);
  }

  block.forEach(inStatement);
  return used;
}
