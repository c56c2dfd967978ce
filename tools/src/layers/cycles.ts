// Finds files of one package that import each other in a circle. Imports of types count too.
import { posix } from 'node:path';
import ts from 'typescript';

/** The text of each source file, by its path within the package. */
export type Sources = ReadonlyMap<string, string>;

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

/** The import cycles of a package. */
export function checkCycles(sources: Sources): string[] {
  const graph = new Map([...sources].map(([file, text]) => [file, importsOf(file, text)]));
  return findCycles(graph).map(
    (cycle) => `has an import cycle:\n    ${[...cycle, cycle[0]].join('\n  → ')}`,
  );
}
