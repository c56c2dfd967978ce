// Finds files of one package that import each other in a circle. Imports of types count too.
import { posix } from 'node:path';
import ts from 'typescript';

/** The text of each source file, by its path within the package. */
export type Sources = ReadonlyMap<string, string>;

/** An import that is left out of the search. It must be an `import type`, so it loads nothing. */
export type BackReference = readonly [from: string, to: string];

type ImportGraph = ReadonlyMap<string, readonly string[]>;

function resolve(file: string, specifier: string): string {
  return posix.join(posix.dirname(file), specifier);
}

/** The files of its own package that a file imports, once for each import. */
function importsOf(file: string, text: string): string[] {
  return ts
    .preProcessFile(text, true, true)
    .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName }) => resolve(file, fileName));
}

/** The files that a file names in `import type` declarations, once for each. */
function typeImportsOf(file: string, text: string): string[] {
  return ts
    .createSourceFile(file, text, ts.ScriptTarget.Latest)
    .statements.filter(ts.isImportDeclaration)
    .filter(({ importClause }) => importClause?.phaseModifier === ts.SyntaxKind.TypeKeyword)
    .map(({ moduleSpecifier }) => moduleSpecifier)
    .filter(ts.isStringLiteral)
    .map((specifier) => resolve(file, specifier.text));
}

function checkBackReference(sources: Sources, [from, to]: BackReference): string[] {
  const text = sources.get(from) ?? '';
  const count = (files: readonly string[]): number => files.filter((file) => file === to).length;
  const imports = count(importsOf(from, text));
  if (imports === 0) return [`lists a back reference that does not exist: ${from} → ${to}`];
  if (imports === count(typeImportsOf(from, text))) return [];
  return [`has a back reference that is not an \`import type\`: ${from} → ${to}`];
}

/** The files of the shortest cycle that begins at `start`, if there is one. */
function shortestCycleFrom(graph: ImportGraph, start: string): string[] | undefined {
  // A Map's iterator also visits what is added meanwhile, which makes this a breadth-first search.
  const paths = new Map<string, string[]>([[start, [start]]]);
  for (const [file, path] of paths) {
    for (const next of graph.get(file) ?? []) {
      if (next === start) return path;
      if (!paths.has(next)) paths.set(next, [...path, next]);
    }
  }
  return undefined;
}

/** The shortest cycle through each file that lies on one, without repeats and the shortest first. */
function findCycles(graph: ImportGraph): string[][] {
  const byFiles = new Map<string, string[]>();
  for (const file of [...graph.keys()].sort()) {
    const cycle = shortestCycleFrom(graph, file);
    if (!cycle) continue;
    const key = [...cycle].sort().join('\n');
    if (!byFiles.has(key)) byFiles.set(key, cycle);
  }
  return [...byFiles.values()].sort((a, b) => a.length - b.length);
}

/** The import cycles of a package, and what is wrong with its back references. */
export function checkCycles(
  sources: Sources,
  backReferences: readonly BackReference[] = [],
): string[] {
  const graph = new Map<string, string[]>();
  for (const [file, text] of sources) {
    const leftOut = backReferences.filter(([from]) => from === file).map(([, to]) => to);
    graph.set(
      file,
      importsOf(file, text).filter((imported) => !leftOut.includes(imported)),
    );
  }
  return [
    ...backReferences.flatMap((reference) => checkBackReference(sources, reference)),
    ...findCycles(graph).map(
      (cycle) => `has an import cycle:\n    ${[...cycle, cycle[0]].join('\n  → ')}`,
    ),
  ];
}
