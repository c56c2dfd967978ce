import { emitCuda, packArguments } from '@warpline/fusion';
import { addressOf, emulate } from '@warpline/testkit/emulation';
import { type BuildKernels, withParameters } from './runner.ts';

export const CALL = 'fused(*(Arguments*)given);';

/** The CUDA emitter's kernels on the CPU. Every third gets 64-bit indices. */
export const buildEmulated: BuildKernels = async (nests) => {
  const codes = nests.map((nest, at) => emitCuda(nest, at % 3 === 0 || undefined));
  // A vector at an address that a GPU would fault on fails here too.
  const launches = await emulate(
    codes.map(({ source }) => ({ source, call: CALL })),
    { checks: ['alignment', 'bounds'] },
  );
  return codes.map((code, at) => (bufferOf) => {
    const struct = packArguments(withParameters(code));
    for (const [slot, each] of code.arguments.entries()) {
      if ('buffer' in each) struct[slot] = addressOf(bufferOf(each.buffer));
    }
    const { grid, block, kind } = code.schedule;
    const meetings = kind === 'pointwise' || kind === 'stencil' ? 'none' : 'all';
    launches[at](struct, { grid, block, meetings });
  });
};
