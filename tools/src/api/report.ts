// API Extractor's reports, which make a change to the public surface show in review.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import {
  CompilerState,
  Extractor,
  ExtractorConfig,
  ExtractorLogLevel,
} from '@microsoft/api-extractor';
import { root } from '../workspace.ts';

export interface Entry {
  /** The folder of its package. */
  readonly folder: string;
  /** Its declarations file. */
  readonly types: string;
  /** The report's file, whose name ends in `.api.md`. */
  readonly report: string;
  /** Keeps the report to these exports, without the declarations that they lead to. */
  readonly only?: readonly string[] | undefined;
}

const compilerOptions = {
  module: 'nodenext',
  lib: ['es2023', 'esnext.disposable'],
  types: ['node'],
  typeRoots: [join(root, 'node_modules/@types')],
  strict: true,
  skipLibCheck: true,
};

/** An entry point that has only some exports of another. */
function narrow(types: string, names: readonly string[], scratch: string): string {
  const path = join(scratch, 'index.d.ts');
  const module = JSON.stringify(types.replace(/\.d\.ts$/, '.js'));
  writeFileSync(path, `export { ${names.join(', ')} } from ${module};`);
  return path;
}

function configure({ folder, types, report, only }: Entry, scratch: string): ExtractorConfig {
  const file = only ? narrow(types, only, scratch) : types;
  return ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: join(folder, 'package.json'),
    configObject: {
      projectFolder: folder,
      mainEntryPointFilePath: file,
      newlineKind: 'lf',
      compiler: { overrideTsconfig: { compilerOptions, files: [file] } },
      apiReport: {
        enabled: true,
        reportFileName: basename(report, '.api.md'),
        reportFolder: join(report, '..'),
        reportTempFolder: scratch,
        includeForgottenExports: !only,
      },
      // rules.ts checks comments and `any`, and TypeDoc checks links.
      messages: { compilerMessageReporting: { default: { logLevel: ExtractorLogLevel.Error } } },
    },
  });
}

/** Gives the reports that are out of date, and with `update` rewrites them. */
export function compareReports(entries: readonly Entry[], { update = false } = {}): string[] {
  const scratch = mkdtempSync(join(tmpdir(), 'warpline-api-'));
  try {
    const jobs = entries.map((entry) => ({
      report: entry.report,
      config: configure(entry, mkdtempSync(join(scratch, 'entry-'))),
    }));
    const additionalEntryPoints = jobs.map(({ config }) => config.mainEntryPointFilePath);
    let compilerState: CompilerState | undefined;
    return jobs.flatMap(({ report, config }) => {
      if (update) mkdirSync(config.reportFolder, { recursive: true });
      compilerState ??= CompilerState.create(config, { additionalEntryPoints });
      const { errorCount, apiReportChanged } = Extractor.invoke(config, {
        compilerState,
        localBuild: update,
        messageCallback(message) {
          message.handled = message.logLevel !== ExtractorLogLevel.Error;
        },
      });
      if (errorCount > 0) throw new Error(`API Extractor could not make ${report}.`);
      return apiReportChanged ? [report] : [];
    });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
