import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { bindInterface, openLibrary } from '@warpline/core/internal';
import { emitCuda, packArguments } from '@warpline/fusion';
import { importBackend } from '@warpline/testkit/vitest';
import { type BuildKernels, withParameters } from './runner.ts';

const FLAGS = ['-std=c++17', '-shared', '-fPIC', '-ffp-contract=off', '-fno-strict-aliasing', '-w'];
/** A vector at an address that a GPU would fault on ends the process here too. */
const CHECKS = ['-fsanitize=alignment,bounds', '-fsanitize-undefined-trap-on-error'];

/** The CUDA emitter's kernels on the CPU: see threads.h. Every third gets 64-bit indices. */
export const buildEmulated: BuildKernels = async (nests) => {
  const backend = await importBackend('ffi');
  const codes = nests.map((nest, at) => emitCuda(nest, at % 3 === 0 || undefined));
  const entries = codes.map(
    (_, at) => `[](const void* p) { k${at}::fused(*(k${at}::Arguments*)p); }`,
  );
  const text = `#include "${join(import.meta.dirname, 'threads.h')}"
    ${codes.map(({ source }, at) => `namespace k${at} {\n${source.replace('extern "C"', '')}}`).join('\n')}
    static void (*const entries[])(const void*) = {${entries.join(',\n')}};
    extern "C" int run(int at, void* given, unsigned* shape) { return launch(entries[at], given, shape), 0; }`;
  const folder = await mkdtemp(join(tmpdir(), 'fusion-'));
  try {
    const [source, library] = [join(folder, 'kernels.cc'), join(folder, 'kernels.so')];
    await writeFile(source, text);
    await promisify(execFile)('c++', [...FLAGS, ...CHECKS, source, '-o', library]);
    const { run } = bindInterface(openLibrary(backend, 'The kernels', [library], ''), {
      run: { result: 'i32', parameters: ['i32', 'pointer', 'pointer'] },
    });
    return codes.map((code, at) => (bufferOf) => {
      const struct = packArguments(withParameters(code));
      for (const [slot, each] of code.arguments.entries()) {
        if ('buffer' in each) struct[slot] = backend.addressOf(bufferOf(each.buffer));
      }
      const { grid, block, kind } = code.schedule;
      run(
        at,
        struct,
        Uint32Array.of(...grid, ...block, Number(kind !== 'pointwise' && kind !== 'stencil')),
      );
    });
  } finally {
    await rm(folder, { recursive: true });
  }
};
