// A project in which a platform's Node runs: natively, under qemu or under Wine.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Target, ZIG } from '../addons/targets.ts';
import type { Project } from '../installs/project.ts';
import { root } from '../workspace.ts';
import { inWine } from './relay.ts';

const NODE_VERSION = '20.19.5';
const CROSS_GXX = 'x86_64-w64-mingw32-g++-posix';

/** A C++ compiler for CPU kernels, and the modes that it can build. */
export interface Toolchain {
  readonly name: string;
  readonly modes: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

export class Machine {
  /** Where the stand-ins for NVIDIA's libraries go. */
  readonly libraries: string;
  /** Where requests for Linux programs appear. */
  readonly relay: string;
  readonly #project: Project;
  readonly #target: Target;
  readonly #env: Record<string, string>;
  #node = [process.execPath];

  constructor(project: Project, target: Target) {
    this.#project = project;
    this.#target = target;
    const folder = (name: string): string => {
      mkdirSync(join(project.folder, name));
      return join(project.folder, name);
    };
    this.libraries = folder('libraries é');
    this.relay = folder('relay');
    const temporary = folder('temporary');
    const own = target.os === 'win32' ? inWine : (path: string) => path;
    this.#env = {
      WINEDEBUG: '-all',
      WINEDLLOVERRIDES: 'mscoree,mshtml,winedbg.exe=',
      WINEPREFIX: folder('wine'),
      LC_ALL: 'C.UTF-8',
      TMPDIR: temporary,
      // Wine sets TEMP itself, so the program's Node has to change it.
      WARPLINE_TEMP: own(temporary),
      WARPLINE_CACHE_DIR: own(join(project.folder, 'cache')),
      WARPLINE_LIBRARY_PATH: own(this.libraries),
    };
  }

  /** Gets the platform's Node from npm, unless it is this one. */
  async start(): Promise<void> {
    const [project, { os, cpu }] = [this.#project, this.#target];
    if (os === process.platform && cpu === process.arch) return;
    const name = `node-${os === 'win32' ? 'win' : os}-${cpu}@${NODE_VERSION}`;
    const tarball = await project.run(['npm', 'pack', '--silent', '--prefer-offline', name]);
    await project.run(['tar', '-xzf', tarball.trim()]);
    if (os !== 'win32') {
      // Child processes must start under qemu too, so Node takes this script for itself.
      const script = join(project.folder, 'node');
      const qemu = 'qemu-aarch64 -L /usr/aarch64-linux-gnu package/bin/node';
      writeFileSync(script, `#!/bin/sh\nexec ${qemu} "$@"\n`, { mode: 0o755 });
      project.write('preload.cjs', `process.execPath = ${JSON.stringify(script)};`);
      this.#node = [script, '--require=./preload.cjs'];
      return;
    }
    await project.run(['wine', 'winecfg', '-v', 'win10'], this.#env);
    project.write('preload.cjs', 'process.env.TEMP = process.env.WARPLINE_TEMP;');
    // Node under Wine cannot use this system's pipes, so its output goes through a file.
    const throughFile =
      'timeout 500 wine "$@" </dev/null >output 2>&1; status=$?; wineserver -k; wineserver -w; cat output; exit $status';
    this.#node = ['sh', '-c', throughFile, 'sh', 'package/bin/node.exe', '--require=./preload.cjs'];
  }

  /** `mingw` is the folder of a g++ that is itself a Windows program. */
  toolchains(mingw: string): Toolchain[] {
    const { os, cpu, triple } = this.#target;
    // Zig refuses `--version` beside a version of glibc.
    const zig = `"${ZIG}" c++ -target ${triple.replace(/\.[\d.]+$/, '')}`;
    if (os !== 'win32') {
      return cpu === process.arch
        ? [{ name: 'g++', modes: ['Serial', 'OpenMP'], env: { CXX: 'g++' } }]
        : [{ name: 'Zig', modes: ['Serial'], env: { CXX: zig } }];
    }
    this.copy('tools/programs/relay.mjs');
    const relayed = `package\\bin\\node.exe relay.mjs "${inWine(this.relay)}"`;
    const libgcc = execFileSync(CROSS_GXX, ['-print-libgcc-file-name'], { encoding: 'utf8' });
    const runtimes = [dirname(libgcc), '/usr/x86_64-w64-mingw32/lib'];
    return [
      {
        name: 'g++ for Windows',
        modes: ['Serial', 'OpenMP'],
        env: { CXX: '', WINEPATH: inWine(mingw) },
      },
      {
        name: "Debian's MinGW g++",
        modes: ['Serial', 'OpenMP'],
        env: {
          CXX: `${relayed} ${CROSS_GXX}`,
          WINEPATH: runtimes.map(inWine).join(';'),
        },
      },
      { name: 'Zig', modes: ['Serial'], env: { CXX: `${relayed} ${zig}` } },
    ];
  }

  /** Copies a file of the repository into the project. */
  copy(path: string): void {
    this.#project.write(path.replace(/.*\//, ''), readFileSync(join(root, path), 'utf8'));
  }

  /** Runs a program of tools/programs, and gives what it printed. */
  async run(
    [program, ...args]: readonly string[],
    backend: string,
    env: Toolchain['env'] = {},
  ): Promise<string> {
    this.copy(`tools/programs/${program}`);
    const command = [...this.#node, program as string, backend, ...args];
    // The addon must be the default.
    const WARPLINE_BACKEND = backend === 'napi' ? '' : backend;
    return (await this.#project.run(command, { ...this.#env, WARPLINE_BACKEND, ...env })).trim();
  }
}
