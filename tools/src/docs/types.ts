import { join } from 'node:path';
import ts from 'typescript';
import { root } from '../workspace.ts';
import type { Snippet } from './page.ts';

/** The settings that docs/getting-started.md gives, in strict mode. */
const OPTIONS: ts.CompilerOptions = {
  strict: true,
  target: ts.ScriptTarget.ES2022,
  lib: ['lib.es2023.d.ts', 'lib.esnext.disposable.d.ts'],
  module: ts.ModuleKind.NodeNext,
  types: ['node'],
  typeRoots: [join(root, 'node_modules/@types')],
  skipDefaultLibCheck: true,
  noEmit: true,
  allowImportingTsExtensions: true,
};

/** Type-checks snippets and the packages' declarations. */
export function typeProblems(snippets: readonly Snippet[]): string[] {
  const program = ts.createProgram(
    snippets.map(({ path }) => path),
    OPTIONS,
  );
  const ours = program
    .getSourceFiles()
    .filter(({ fileName }) => !fileName.includes('/node_modules/'));
  const diagnostics = ours.flatMap((file) => [
    ...program.getSyntacticDiagnostics(file),
    ...program.getSemanticDiagnostics(file),
  ]);
  return diagnostics.map(({ file, start = 0, messageText }) => {
    const line = file?.getLineAndCharacterOfPosition(start).line ?? 0;
    const snippet = snippets.find(({ path }) => path === file?.fileName.replace('-givens', ''));
    const place = !snippet
      ? `${file?.fileName}:${line + 1}`
      : snippet.path === file?.fileName
        ? `${snippet.page}:${snippet.line + line}`
        : `${snippet.place}, in what tools/snippets gives it`;
    return `${place}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}`;
  });
}
