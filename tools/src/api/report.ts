import ts from 'typescript';
import { type Export, isGenerated, isWithin, type Surface, statementOf } from './surface.ts';

export interface Entry {
  readonly specifier: string;
  readonly exports: readonly Export[];
}

const printer = ts.createPrinter({ removeComments: true, newLine: ts.NewLineKind.LineFeed });

function print(declaration: ts.Declaration): string {
  return printer
    .printNode(ts.EmitHint.Unspecified, statementOf(declaration), declaration.getSourceFile())
    .replace(/^(export )?(declare )?/, '')
    .replace(/^ *#private;\n/m, '')
    .replace(/import\("[^"]+"\)\./g, '')
    .replace(/^(?: {4})+/gm, (indent) => indent.slice(indent.length / 2));
}

const nameOf = (declaration: ts.Declaration): string =>
  ts.getNameOfDeclaration(declaration)?.getText() ?? '';

function printExport({ name, isValue, declarations }: Export): string {
  const [first] = declarations as [ts.Declaration];
  const isType = ts.isInterfaceDeclaration(first) || ts.isTypeAliasDeclaration(first);
  const notes = [
    ...(name === nameOf(first) ? [] : [`// As ${name}`]),
    ...(isValue || isType ? [] : ['// As a type only']),
  ];
  return [...notes, ...declarations.map(print)].join('\n');
}

const block = (title: string, parts: readonly string[], gap = '\n\n'): string[] =>
  parts.length > 0 ? [`${title}\n\n\`\`\`ts\n${parts.join(gap)}\n\`\`\``] : [];

/** The public API of the package in `folder`, without comments and in a fixed order. */
export function writeReport(
  surface: Surface,
  folder: string,
  name: string,
  entries: readonly Entry[],
): string {
  const own: ts.Declaration[] = [];
  const sections = entries.flatMap(({ specifier, exports }) => {
    const kindOf = ({ declarations: [first] }: Export) =>
      !isWithin(first as ts.Declaration, folder)
        ? 'foreign'
        : isGenerated(first as ts.Declaration)
          ? 'generated'
          : 'own';
    const those = (kind: string) => exports.filter((each) => kindOf(each) === kind);
    const names = (kind: string) =>
      those(kind).map((each) => (each.isValue ? each.name : `type ${each.name}`));
    own.push(...those('own').flatMap(({ declarations }) => declarations));
    return [
      ...block(`## ${specifier}`, those('own').map(printExport)),
      ...block(`## ${specifier}, from other packages`, names('foreign'), '\n'),
      ...block(`## ${specifier}, generated from the vendor's headers`, names('generated'), '\n'),
    ];
  });
  const hidden = surface
    .reachedFrom(own, folder)
    .sort((a, b) => (nameOf(a) + print(a) < nameOf(b) + print(b) ? -1 : 1))
    .map(print);
  return `${[
    `# The public API of ${name}`,
    '`npm run api` writes this file, so that a change to the public surface shows in review.',
    ...sections,
    ...block('## Not exported, but part of the above', hidden),
  ].join('\n\n')}\n`;
}
