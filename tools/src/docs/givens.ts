// A snippet may use values that it does not declare, such as `gpu`. Files in tools/snippets declare
// them, and each snippet gets only those that it needs: so one that needs no GPU opens none.
import { parse } from 'acorn';
import { analyze } from 'eslint-scope';
import { parseSync, transformSync } from 'rolldown/utils';

interface Names {
  /** The values that the code declares at its top level. */
  readonly declares: readonly string[];
  /** The values that it uses and does not declare, the language's own among them. */
  readonly uses: readonly string[];
}

/** A top-level statement of such a file. */
export interface Given extends Names {
  readonly text: string;
}

/** Throws where the code is not TypeScript. */
function namesOf(code: string): Names {
  const stripped = transformSync('snippet.ts', code, {
    tsconfig: false,
    typescript: { onlyRemoveTypeImports: true },
  });
  if (stripped.errors[0]) throw stripped.errors[0];
  const tree = parse(stripped.code, { ecmaVersion: 'latest', sourceType: 'module', ranges: true });
  const { scopes } = analyze(tree as Parameters<typeof analyze>[0], {
    ecmaVersion: 2026,
    sourceType: 'module',
  });
  const { variables = [], through = [] } = scopes.find(({ type }) => type === 'module') ?? {};
  return {
    declares: variables.map(({ name }) => name),
    uses: [...new Set(through.map(({ identifier }) => identifier.name))],
  };
}

export function parseGivens(code: string): Given[] {
  return parseSync('givens.ts', code)
    .program.body.map(({ start, end }) => code.slice(start, end))
    .map((text) => ({ text, ...namesOf(text) }));
}

/**
 * What a snippet needs: the names that it takes, and the statements behind them, each after those
 * that it uses. Of two statements that declare a name, the later counts.
 */
export function selectGivens(
  givens: readonly Given[],
  code: string,
): { names: string[]; statements: Given[] } {
  const declaring = (name: string) => givens.findLast(({ declares }) => declares.includes(name));
  const seen = new Set<Given>();
  const statements: Given[] = [];
  const add = (name: string): void => {
    const given = declaring(name);
    if (!given || seen.has(given)) return;
    seen.add(given);
    given.uses.forEach(add);
    statements.push(given);
  };
  const names = namesOf(code).uses.filter(declaring);
  names.forEach(add);
  return { names, statements };
}
