// What `npm run kernels` runs: the picture filter where there is a GPU, and the heat solver anywhere.
import { mkdir } from 'node:fs/promises';
import { parseArgs } from 'node:util';
import { type Context, createContext, WarplineError } from '@warpline/cuda';
import { fromUser, runCommand } from './command.ts';
import { noisyRings } from './filter/rings.ts';
import { runFilter } from './filter/run.ts';
import { runHeat } from './heat/run.ts';
import { readPicture } from './picture.ts';

const USAGE = `Usage: npm run kernels -- [picture] [--out folder]

Filters a PNG or JPEG with a JIT-linked CUDA kernel, then solves a heat equation in OKL. With no
picture it makes one; with no GPU it only solves the equation. Pictures go to out/ by default.`;

async function findGpu(): Promise<Context | WarplineError> {
  try {
    return await createContext();
  } catch (error) {
    if (error instanceof WarplineError && ['LOAD_FAILED', 'NO_DEVICE'].includes(error.code))
      return error;
    throw error;
  }
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { out: { type: 'string', default: 'out' }, help: { type: 'boolean', short: 'h' } },
  });
  if (values.help) return console.log(USAGE);
  if (positionals.length > 1) throw new Error(`Give one picture at most.\n${USAGE}`);
  const given =
    positionals[0] === undefined ? undefined : await readPicture(fromUser(positionals[0]));
  const outputDirectory = fromUser(values.out);

  const found = await findGpu();
  if (found instanceof Error && given)
    throw new Error(`Filtering a picture needs an NVIDIA GPU. ${found.message}`);
  await mkdir(outputDirectory, { recursive: true });
  if (found instanceof Error) {
    console.log(`No CUDA, so the picture filter is left out. ${found.message.split('\n')[0]}`);
    await runHeat({ mode: 'auto', outputDirectory });
    return;
  }
  using gpu = found;
  await runFilter(gpu, given ?? noisyRings(), outputDirectory);
  await runHeat({ mode: 'CUDA', outputDirectory });
}

await runCommand(main);
