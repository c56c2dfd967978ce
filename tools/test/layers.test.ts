import { expect, test } from 'vitest';
import { checkImports, checkManifest } from '../src/layers/rules.ts';

const dependingOn = (...names) => ({
  dependencies: Object.fromEntries(names.map((name) => [name, '*'])),
});

test.each([
  ['core', 'left-pad', 1],
  ['core', '@warpline/cuda', 1],
  ['backend-napi', '@warpline/backend-ffi', 1],
  ['cuda', 'koffi', 1],
  ['cudnn', '@warpline/cublas', 1],
  ['stranger', '@warpline/core', 1],
  ['cudnn', '@warpline/cuda', 0],
  ['backend-ffi', 'koffi', 0],
])('%s depending on %s has %i problems', (name, dependency, count) => {
  expect(checkManifest(name, dependingOn(dependency))).toHaveLength(count);
  expect(checkManifest(name, { optionalDependencies: { [dependency]: '*' } })).toHaveLength(count);
});

test.each([
  ['src/a.ts', "import type { X } from '@warpline/occa';", 1],
  ['src/a.ts', "export * from 'koffi';", 1],
  ['src/a.ts', "await import('@warpline/backend-ffi');", 1],
  ['src/deep/a.ts', "import '../../../core/src/index.ts';", 1],
  ['src/backends.ts', "await import('@warpline/backend-ffi');", 0],
  ['src/deep/a.ts', "import '../b.ts'; import 'node:fs'; import '@warpline/core/raw';", 0],
])('in cuda, %s with `%s` has %i problems', (file, text, count) => {
  const manifest = dependingOn('@warpline/core', '@warpline/backend-ffi');
  expect(checkImports('cuda', manifest, file, text)).toHaveLength(count);
});

test.each([
  ['cublas', '@warpline/core/internal', 1],
  ['cudnn', '@warpline/core/internal/driver', 1],
  ['cudnn', '@warpline/cuda/internal', 1],
  ['cudnn', '@warpline/fusion/internal', 1],
  ['cudnn', '@warpline/cuda/library', 0],
  ['nccl', '@warpline/cuda/internal', 1],
  ['occa', '@warpline/cuda/internal', 1],
  ['occa', '@warpline/core/internal', 0],
])('%s importing %s has %i problems', (name, specifier, count) => {
  const manifest = dependingOn('@warpline/core', '@warpline/cuda', '@warpline/fusion');
  expect(checkImports(name, manifest, 'src/a.ts', `import '${specifier}';`)).toHaveLength(count);
});
