// Reads what built declarations offer: the exports, and all that those lead to.
import { sep } from 'node:path';
import ts from 'typescript';

export interface Export {
  /** With the namespace that it is in, as in `ops.relu`. */
  readonly name: string;
  readonly isValue: boolean;
  readonly declarations: readonly ts.Declaration[];
}

export const isGenerated = (node: ts.Node): boolean =>
  node.getSourceFile().fileName.includes('/generated/');

export const isAbstract = (node: ts.Declaration): boolean =>
  (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Abstract) !== 0;

export const isWithin = (node: ts.Node, folder: string): boolean =>
  node.getSourceFile().fileName.startsWith(`${folder.replaceAll(sep, '/')}/`);

/** The statement that makes a top-level declaration. */
export const statementOf = (node: ts.Declaration): ts.Node =>
  ts.isVariableDeclaration(node) ? node.parent.parent : node;

export class Surface {
  readonly checker: ts.TypeChecker;
  readonly #program: ts.Program;

  constructor(entryFiles: readonly string[]) {
    this.#program = ts.createProgram(entryFiles, {
      module: ts.ModuleKind.NodeNext,
      lib: ['lib.es2023.d.ts', 'lib.esnext.disposable.d.ts'],
      types: [],
    });
    this.checker = this.#program.getTypeChecker();
  }

  exportsOf(entryFile: string): Export[] {
    const source = this.#program.getSourceFile(entryFile);
    const module = source && this.checker.getSymbolAtLocation(source);
    if (!module) throw new Error(`${entryFile} is missing: build first.`);
    return this.#membersOf(module, '').sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /**
   * The top-level declarations of a package that `start` names, directly or not. An abstract class
   * counts wherever it is declared, since it gives its members to one of the package's.
   */
  reachedFrom(start: readonly ts.Declaration[], folder: string): ts.Declaration[] {
    const reached = new Set(start);
    const visit = (node: ts.Node): void => {
      const symbol = ts.isIdentifier(node) && this.checker.getSymbolAtLocation(node);
      for (const declaration of (symbol && this.#resolve(symbol).declarations) || []) {
        const { parent } = statementOf(declaration);
        const isBase = ts.isClassDeclaration(declaration) && isAbstract(declaration);
        const counts = (isWithin(declaration, folder) || isBase) && !isGenerated(declaration);
        if (parent && ts.isSourceFile(parent) && counts) reached.add(declaration);
      }
      ts.forEachChild(node, visit);
    };
    reached.forEach(visit);
    return [...reached].filter((each) => !start.includes(each));
  }

  #resolve(symbol: ts.Symbol): ts.Symbol {
    return symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }

  #membersOf(module: ts.Symbol, prefix: string): Export[] {
    const values = new Set(
      this.checker
        .getTypeOfSymbol(module)
        .getProperties()
        .map(({ name }) => name),
    );
    return this.checker.getExportsOfModule(module).flatMap((symbol) => {
      const target = this.#resolve(symbol);
      const name = prefix + symbol.name;
      if (target.flags & ts.SymbolFlags.ValueModule) return this.#membersOf(target, `${name}.`);
      if (!target.declarations)
        throw new Error(`${name} is exported, but its declaration is stripped.`);
      return { name, isValue: values.has(symbol.name), declarations: target.declarations };
    });
  }
}
