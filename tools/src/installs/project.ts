import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { run } from '../processes.ts';
import { PNPM, tarballName } from '../tarballs/pack.ts';
import { manifestIn, type Package, root } from '../workspace.ts';

export type Manager = 'npm' | 'pnpm';

const NPM_INSTALL = ['npm', 'install', '--no-audit', '--no-fund', '--prefer-offline'];

/** A user's project in a new folder, outside the checkout. */
export class Project {
  readonly folder: string;

  constructor(scratch: string) {
    this.folder = mkdtempSync(join(scratch, 'my project '));
  }

  write(file: string, text: string): void {
    writeFileSync(join(this.folder, file), text);
  }

  /** Saves a program, with its imports changed to `scope`, which is `warpline` in an install from git. */
  writeProgram(file: string, code: string, scope: string): void {
    this.write(file, code.replaceAll("'@warpline/", `'${scope}/`));
  }

  /** With a cache of its own, so that every kernel is really built. */
  run(command: readonly string[], env: Record<string, string> = {}): Promise<string> {
    const own = { WARPLINE_CACHE_DIR: join(this.folder, 'cache'), WARPLINE_BACKEND: undefined };
    return run(command, { cwd: this.folder, env: { ...own, NODE_PATH: undefined, ...env } });
  }

  /** Installs `wanted`, from tarballs in `shelf`. `needed` is those and all that they depend on. */
  async install(
    manager: Manager,
    shelf: string,
    wanted: readonly Package[],
    needed: readonly Package[],
  ): Promise<void> {
    const specs = (packages: readonly Package[]) =>
      Object.fromEntries(
        packages.map((each) => [each.manifest.name, `file:${join(shelf, tarballName(each))}`]),
      );
    // No registry has the dependencies: npm must be given them too, and pnpm told where they are.
    const manifest =
      manager === 'npm'
        ? { dependencies: specs(needed) }
        : { dependencies: specs(wanted), pnpm: { overrides: specs(needed) } };
    this.write('package.json', JSON.stringify(manifest));
    const pnpm = [...PNPM, 'install', '--prefer-offline', '--no-frozen-lockfile'];
    await this.run([...(manager === 'npm' ? NPM_INSTALL : pnpm), '--ignore-scripts']);
  }

  /** Installs commands from the registry. */
  async installTools(...specs: string[]): Promise<void> {
    this.write('package.json', '{}');
    await this.run([...PNPM, 'add', '--prefer-offline', '--ignore-scripts', ...specs]);
  }

  async installFromGit(url: string): Promise<void> {
    this.write('package.json', '{}');
    // npm 12 refuses git dependencies without this. Older ones ignore it.
    await this.run([...NPM_INSTALL, url], { npm_config_allow_git: 'root' });
  }

  /** The names of all that is installed, under either manager's layout. */
  installedNames(): string[] {
    const walk = (folder: string): string[] =>
      readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
        if (entry.isDirectory()) return walk(join(folder, entry.name));
        const isPackageRoot = /^(node_modules|@.+)$/.test(basename(dirname(folder)));
        return entry.name === 'package.json' && isPackageRoot ? [manifestIn(folder).name] : [];
      });
    return walk(join(this.folder, 'node_modules')).sort();
  }

  /** Copies a program of tools/programs here, and runs it with plain Node. */
  runProgram(
    name: string,
    args: readonly string[] = [],
    { scope = '@warpline', env = {} } = {},
  ): Promise<string> {
    this.writeProgram(name, readFileSync(join(root, 'tools/programs', name), 'utf8'), scope);
    return this.run([process.execPath, name, ...args], env);
  }

  async importAll(specifiers: readonly string[]): Promise<void> {
    this.write('imports.mjs', specifiers.map((each) => `import '${each}';\n`).join(''));
    await this.run([process.execPath, 'imports.mjs']);
  }

  /** A command that an installed package provides. */
  bin(name: string): string {
    return join(this.folder, 'node_modules/.bin', name);
  }
}
