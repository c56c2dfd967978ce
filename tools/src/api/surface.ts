// Reads what built declarations offer: the exports, each with its declarations.
import ts from 'typescript';

export interface Export {
  /** With the namespace that it is in, as in `ops.relu`. */
  readonly name: string;
  readonly declarations: readonly ts.Declaration[];
}

export const isGenerated = (node: ts.Node): boolean =>
  node.getSourceFile().fileName.includes('/generated/');

export const isAbstract = (node: ts.Declaration): boolean =>
  (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Abstract) !== 0;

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

  #resolve(symbol: ts.Symbol): ts.Symbol {
    return symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }

  #membersOf(module: ts.Symbol, prefix: string): Export[] {
    return this.checker.getExportsOfModule(module).flatMap((symbol) => {
      const target = this.#resolve(symbol);
      const name = prefix + symbol.name;
      if (target.flags & ts.SymbolFlags.ValueModule) return this.#membersOf(target, `${name}.`);
      if (!target.declarations)
        throw new Error(`${name} is exported, but its declaration is stripped.`);
      return { name, declarations: target.declarations };
    });
  }
}
