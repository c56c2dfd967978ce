// Which variables get only one value. Minifiers declare such a variable in one place, and assign it in another.
import type * as acorn from 'acorn';
import type { Variable } from './parse.ts';

type Span = Pick<acorn.Node, 'start' | 'end'>;

const isWithin = (inner: unknown, { start, end }: Span): boolean =>
  start <= (inner as Span).start && (inner as Span).end <= end;

/** Whether the code after a node can run though its child under `key` has not. */
function maySkip(node: acorn.AnyNode, key: string): boolean {
  if (node.type === 'BlockStatement') return false;
  if (/Pattern|Chain|DoWhile|SwitchCase/.test(node.type)) return true;
  if (key === 'right') return 'operator' in node && /^(&&|\|\||\?\?)/.test(node.operator);
  return ['consequent', 'alternate', 'body', 'update', 'cases', 'params'].includes(key);
}

/** The code in `node` and up to `end` that runs only after `target` has been assigned. */
function spanAfter(node: acorn.AnyNode, target: acorn.Identifier, end: number): Span {
  if (node.type === 'ForOfStatement' && isWithin(target, node.left)) return node.body;
  const isAssignment =
    (node.type === 'VariableDeclarator' && isWithin(target, node.id)) ||
    (node.type === 'AssignmentExpression' &&
      isWithin(target, node.left) &&
      node.left.type !== 'MemberExpression');
  if (isAssignment) return { start: node.end, end };
  for (const [key, value] of Object.entries(node)) {
    const child = [value].flat().find((each) => each?.type && isWithin(target, each));
    if (child) return spanAfter(child, target, maySkip(node, key) ? child.end : end);
  }
  return target;
}

/** Whether each read of a variable gets what `target`, its declaration or an assignment, gives it. */
export function isOnlyAssignment(variable: Variable, target: acorn.Identifier): boolean {
  const { defs, references, scope } = variable;
  if (references.some((each) => each.isWrite() && each.identifier !== (target as unknown)))
    return false;
  const [first] = defs;
  const isVar = (first?.parent as { kind?: string })?.kind === 'var';
  if (defs.length === 1 && first?.name === (target as unknown) && !isVar) return true;
  if (defs.some(({ type }) => type !== 'Variable')) return false;
  const owner = scope.variableScope;
  const after = spanAfter(owner.block as acorn.AnyNode, target, Infinity);
  return references.every((each) =>
    each.isWrite()
      ? each.from.variableScope === owner && !each.isRead()
      : isWithin(each.identifier, after),
  );
}
