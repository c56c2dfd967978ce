// A snippet may use names that it does not declare, such as `gpu`. Files in tools/snippets declare
// them, and each snippet gets only those that it needs: so one that needs no GPU opens none.
import ts from 'typescript';

/** A top-level statement of such a file. */
export interface Given {
  readonly text: string;
  readonly names: readonly string[];
  readonly uses: readonly string[];
  readonly isImport: boolean;
  /** A `declare`, which has no value at run time. */
  readonly isAmbient: boolean;
}

function isReference(node: ts.Identifier): boolean {
  const parent = node.parent as ts.Node & { name?: ts.Node; propertyName?: ts.Node };
  if (ts.isShorthandPropertyAssignment(parent)) return true;
  if (ts.isQualifiedName(parent)) return parent.left === node;
  return parent.name !== node && parent.propertyName !== node;
}

function bind(code: string): { source: ts.SourceFile; checker: ts.TypeChecker } {
  const source = ts.createSourceFile(
    'code.ts',
    `${code}\nexport {};`,
    ts.ScriptTarget.Latest,
    true,
  );
  const options = { noLib: true, noResolve: true, types: [] };
  const host = { ...ts.createCompilerHost(options), getSourceFile: () => source };
  return { source, checker: ts.createProgram(['code.ts'], options, host).getTypeChecker() };
}

/** The names that code uses and does not declare, the language's own among them. */
export function freeNames(code: string): string[] {
  const { source, checker } = bind(code);
  const names = new Set<string>();
  const meaning = ts.SymbolFlags.Value | ts.SymbolFlags.Type | ts.SymbolFlags.Alias;
  const visit = (node: ts.Node): void => {
    if (
      ts.isIdentifier(node) &&
      isReference(node) &&
      !checker.resolveName(node.text, node, meaning, true)
    )
      names.add(node.text);
    ts.forEachChild(node, visit);
  };
  visit(source);
  return [...names];
}

function declaredNames(code: string): string[] {
  const { source, checker } = bind(code);
  return checker
    .getSymbolsInScope(source, ts.SymbolFlags.ModuleMember | ts.SymbolFlags.Alias)
    .filter(({ declarations }) => declarations?.length)
    .map(({ name }) => name);
}

export function parseGivens(code: string): Given[] {
  return ts
    .createSourceFile('givens.ts', code, ts.ScriptTarget.Latest, true)
    .statements.map((statement) => {
      const text = statement.getText();
      return {
        text,
        names: declaredNames(text),
        uses: freeNames(text),
        isImport: ts.isImportDeclaration(statement),
        isAmbient: text.startsWith('declare '),
      };
    });
}

/**
 * What a snippet needs: the names that it takes, and the statements behind them, each after those
 * that it uses. Of two statements that declare a name, the later counts.
 */
export function selectGivens(
  givens: readonly Given[],
  code: string,
): { names: string[]; statements: Given[] } {
  const declaring = (name: string) => givens.findLast(({ names }) => names.includes(name));
  const seen = new Set<Given>();
  const statements: Given[] = [];
  const add = (name: string): void => {
    const given = declaring(name);
    if (!given || seen.has(given)) return;
    seen.add(given);
    given.uses.forEach(add);
    statements.push(given);
  };
  const names = freeNames(code).filter(declaring);
  names.forEach(add);
  return { names, statements };
}
