// What building the addon takes, in a clone and in an installed package alike.
import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

/** @param {string} program */
const runs = (program) => spawnSync(program, ['--version']).status === 0;

/**
 * Why this machine cannot build it, if it cannot.
 * @returns {string | undefined}
 */
export function obstacle() {
  const platform = `${process.platform}-${process.arch}`;
  if (!['linux-x64', 'linux-arm64'].includes(platform)) return `it does not support ${platform}`;
  if (!runs('cmake')) return 'CMake was not found';
  if (!runs(process.env.CXX?.split(' ')[0] || 'c++')) return 'no C++ compiler was found';
  if (!runs('make') && !runs('ninja')) return 'neither make nor ninja was found';
  return undefined;
}

/**
 * Builds it into `build/Release` of a folder from which cmake-js and node-addon-api resolve.
 * Returns whether that worked, having shown the compiler's output if not.
 * @param {string} folder
 */
export function compileAddon(folder) {
  const cmakeJs = createRequire(join(folder, 'package.json')).resolve('cmake-js/bin/cmake-js');
  const build = spawnSync(process.execPath, [cmakeJs, 'compile', '--parallel', '2'], {
    cwd: folder,
    encoding: 'utf8',
  });
  if (build.status === 0) return true;
  // A failed configuration is cached, and would fail the next attempt too.
  rmSync(join(folder, 'build'), { recursive: true, force: true });
  console.error(build.stdout + build.stderr);
  return false;
}
