// Writes the API reference to out/reference, from the declarations that the packages ship. It fails
// on any of TypeDoc's warnings, such as of a link that leads nowhere.
import { join, normalize } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Application, Converter, normalizePath, ReflectionKind } from 'typedoc';
import { publicEntries, publishedPackages, root } from '../workspace.ts';

const entries = publishedPackages().flatMap(publicEntries);

const app = await Application.bootstrapWithPlugins({
  name: 'Warpline',
  entryPoints: entries.map(({ types }) => normalizePath(types)),
  tsconfig: join(root, 'tools/tsconfig.reference.json'),
  // It gives a page to each type that a signature names and no entry point exports.
  plugin: [fileURLToPath(import.meta.resolve('typedoc-plugin-missing-exports'))],
  readme: 'none',
  disableSources: true,
  excludeExternals: true,
  excludeProtected: true,
  validation: { notExported: false, invalidLink: true },
});

// TypeDoc names a module by its file, and users know it by what they import.
app.converter.on(Converter.EVENT_CREATE_DECLARATION, (context, module) => {
  if (!module.kindOf(ReflectionKind.Module)) return;
  const file = context.getSymbolFromReflection(module)?.declarations?.[0]?.getSourceFile();
  const entry = entries.find(({ types }) => file && types === normalize(file.fileName));
  if (entry) module.name = entry.specifier;
});

const project = await app.convert();
if (project) {
  app.validate(project);
  await app.generateDocs(project, join(root, 'out/reference'));
}
if (app.logger.hasErrors() || app.logger.hasWarnings()) process.exitCode = 1;
