// What every public declaration must keep to.
import ts from 'typescript';
import { isAbstract, isGenerated, type Surface } from './surface.ts';

export interface Problem {
  /** The declarations file. */
  readonly file: string;
  readonly message: string;
}

type Container = ts.ClassDeclaration | ts.InterfaceDeclaration;

const isContainer = (node: ts.Node): node is Container =>
  ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node);

const isPublic = (node: ts.Declaration): boolean =>
  !(ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier);

function isDocumented({ checker }: Surface, name: ts.Node): boolean {
  const comment = checker.getSymbolAtLocation(name)?.getDocumentationComment(checker);
  return ts.displayPartsToString(comment).trim() !== '';
}

function basesOf({ checker }: Surface, node: Container): ts.Type[] {
  return (node.heritageClauses ?? []).flatMap(({ types }) =>
    types.map((type) => checker.getTypeAtLocation(type)),
  );
}

/** A member that a base has too is documented there, and an abstract one where it is implemented. */
function undocumentedMembers(surface: Surface, node: Container): string[] {
  const bases = basesOf(surface, node);
  const members: readonly ts.NamedDeclaration[] = node.members;
  return members.flatMap((member) => {
    const { name } = member;
    if (!name || !ts.isIdentifier(name) || !isPublic(member) || isAbstract(member)) return [];
    const isInherited = bases.some((base) =>
      base.getProperty(name.text)?.declarations?.some((each) => !isAbstract(each)),
    );
    return isInherited || isDocumented(surface, name) ? [] : [`${node.name?.text}.${name.text}`];
  });
}

/** Where `stripInternal` has removed a constructor, an implicit public one takes its place. */
function looksConstructible({ checker }: Surface, node: ts.ClassDeclaration): boolean {
  const symbol = node.name && checker.getSymbolAtLocation(node.name);
  if (!symbol || isAbstract(node)) return false;
  const signatures = checker.getTypeOfSymbol(symbol).getConstructSignatures();
  return signatures.some(
    ({ declaration }) => !declaration || (declaration.parent !== node && isPublic(declaration)),
  );
}

function usesAny(node: ts.Node): boolean {
  return node.kind === ts.SyntaxKind.AnyKeyword || (ts.forEachChild(node, usesAny) ?? false);
}

/** The faults of exported declarations, and of the classes and interfaces that they extend. */
export function findProblems(surface: Surface, exported: readonly ts.Declaration[]): Problem[] {
  const subjects = new Set(exported.filter((each) => !isGenerated(each)));
  const problems: Problem[] = [];
  for (const node of subjects) {
    const report = (message: string) =>
      problems.push({ file: node.getSourceFile().fileName, message });
    const name = ts.getNameOfDeclaration(node) as ts.Identifier;
    if (exported.includes(node) && !isDocumented(surface, name))
      report(`${name.text} has no TSDoc`);
    if (usesAny(node)) report(`${name.text} uses any`);
    if (!isContainer(node)) continue;
    for (const member of undocumentedMembers(surface, node)) report(`${member} has no TSDoc`);
    if (ts.isClassDeclaration(node) && looksConstructible(surface, node))
      report(`${name.text} has an implicit public constructor: declare one, or extend FactoryMade`);
    for (const base of basesOf(surface, node).flatMap(
      (type) => type.getSymbol()?.declarations ?? [],
    )) {
      if (isContainer(base) && !base.getSourceFile().fileName.includes('/node_modules/'))
        subjects.add(base);
    }
  }
  return problems;
}
