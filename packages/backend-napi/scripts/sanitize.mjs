// Builds the addon with ASan and UBSan into build/sanitize, and runs tests on it: the conformance
// suite and cuda's fake-driver tests, or those that the arguments select. It needs a built clone, and GCC.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { obstacle } from './toolchain.mjs';

const USUAL_TESTS = ['packages/backend-napi', 'packages/cuda/test/fake-driver.test.ts'];

const folder = fileURLToPath(new URL('..', import.meta.url));
const root = join(folder, '../..');
const output = join(folder, 'build/sanitize');
const reports = join(output, 'reports');
const loadedMark = join(output, 'loaded');

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(message);
  process.exit(1);
}

function build() {
  const cmakeJs = createRequire(import.meta.url).resolve('cmake-js/bin/cmake-js');
  const args = [cmakeJs, 'compile', '--parallel', '2', '--out', output, '--CDWARPLINE_SANITIZE=ON'];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd: folder,
    encoding: 'utf8',
  });
  if (status === 0) return;
  // A failed configuration is cached, and would fail the next attempt too.
  rmSync(output, { recursive: true, force: true });
  fail(stdout + stderr);
}

/** Every process and Worker runs this first, so that the package needs no switch of its own. */
function writeRedirection() {
  const path = join(output, 'redirect.cjs');
  writeFileSync(
    path,
    `const { dlopen } = process;
    process.dlopen = (module, path, ...flags) => {
      if (!path.endsWith('/warpline.node')) return dlopen(module, path, ...flags);
      dlopen(module, ${JSON.stringify(join(output, 'Release/warpline.node'))}, ...flags);
      require('node:fs').writeFileSync(${JSON.stringify(loadedMark)}, '');
    };\n`,
  );
  return path;
}

/** Node is not built with ASan, whose runtime must come first and must find C++'s `throw`. */
function runtimes() {
  const compiler = process.env.CXX?.split(' ')[0] || 'c++';
  return ['libasan.so', 'libstdc++.so'].map((name) => {
    const path = execFileSync(compiler, [`-print-file-name=${name}`], { encoding: 'utf8' }).trim();
    return existsSync(path) ? path : fail(`${compiler} has no ${name}. Set CXX to a GCC that has.`);
  });
}

/** ASan calls `dlopen` on cuDNN's behalf, and so without the run path that leads to its parts. */
async function cudnnFolder() {
  const { cudnnSpec, locateToolkitLibrary } = await import('@warpline/core/internal');
  const { loadBackend } = await import('../dist/index.js');
  try {
    return dirname(locateToolkitLibrary(loadBackend(), cudnnSpec).path);
  } catch {
    // The tests that need it will say so.
    return undefined;
  }
}

/** @param {string[]} filters */
async function runTests(filters) {
  // Reports go to files, since a test may expect its child process to fail.
  const logging = `log_path="${join(reports, 'report')}"`;
  const env = {
    ...process.env,
    LD_PRELOAD: runtimes().join(':'),
    LD_LIBRARY_PATH: [process.env.LD_LIBRARY_PATH, await cudnnFolder()].filter(Boolean).join(':'),
    NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} --require ${JSON.stringify(writeRedirection())}`,
    // Node does not free everything at exit, tests ask for more memory than there is, and NVIDIA's
    // driver maps memory where ASan would keep a gap.
    ASAN_OPTIONS: `${logging}:detect_leaks=0:allocator_may_return_null=1:protect_shadow_gap=0`,
    UBSAN_OPTIONS: `${logging}:print_stacktrace=1`,
  };
  const vitest = join(root, 'node_modules/vitest/vitest.mjs');
  const args = [vitest, 'run', '--testNamePattern', 'napi', ...filters];
  return spawnSync(process.execPath, args, { cwd: root, env, stdio: 'inherit' }).status === 0;
}

const reason = obstacle();
if (reason) fail(`The N-API addon cannot be built, because ${reason}.`);
build();
for (const stale of [reports, loadedMark]) rmSync(stale, { recursive: true, force: true });
mkdirSync(reports);

const passed = await runTests(process.argv.length > 2 ? process.argv.slice(2) : USUAL_TESTS);
const found = readdirSync(reports)
  .map((name) => readFileSync(join(reports, name), 'utf8'))
  .filter((report) => /ERROR|runtime error/.test(report));
if (found.length > 0)
  fail(`${found[0]}\nThe sanitizers' ${found.length} reports are in ${reports}.`);
if (!existsSync(loadedMark)) fail('No test loaded the sanitized addon.');
if (!passed) process.exit(1);
console.log('The sanitizers found nothing.');
