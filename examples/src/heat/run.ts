import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { createDevice, type Mode } from '@warpline/occa';
import { writePicture } from './picture.ts';
import { buildAdvance, checkField, RATIO, SIZE, STEPS } from './scheme.ts';
import { exactSolution } from './solution.ts';

const PROGRESS_REPORTS = 20;

export interface HeatOptions {
  readonly mode: Mode | 'auto';
  /** Where heat.png goes. */
  readonly outputDirectory: string;
}

/** A terminal gets one line that is redrawn, and a log one line that grows. */
function showProgress(step: number): void {
  const percent = `${Math.round((100 * step) / STEPS)}%`;
  const filled = Math.round((PROGRESS_REPORTS * step) / STEPS);
  const bar = `[${'#'.repeat(filled).padEnd(PROGRESS_REPORTS)}]`;
  if (process.stdout.isTTY) process.stdout.write(`\r  ${bar} step ${step} of ${STEPS}, ${percent}`);
  else if (step % (STEPS / 5) === 0)
    process.stdout.write(`${step === 0 ? '  Progress:' : ''} ${percent}`);
  if (step === STEPS) process.stdout.write('\n');
}

/** Solves the heat equation in OKL, checks it against the exact solution, and draws it. */
export async function runHeat({ mode, outputDirectory }: HeatOptions): Promise<void> {
  using device = await createDevice({ mode });
  console.log(
    `Heat equation in OKL, ${SIZE} x ${SIZE} points of f64, in ${device.mode} mode on ${device.name}`,
  );
  if (mode === 'auto') console.log(`  ${device.selection.reason}`);
  using advance = await buildAdvance(device);

  using even = device.from(exactSolution(SIZE, 0));
  using odd = device.zeros('f64', SIZE * SIZE);
  using start = device.tagStream();
  showProgress(0);
  for (let step = 2; step <= STEPS; step += 2) {
    advance.run(SIZE, SIZE, RATIO, even, odd);
    advance.run(SIZE, SIZE, RATIO, odd, even);
    if (step % (STEPS / PROGRESS_REPORTS) === 0) {
      await device.finish();
      showProgress(step);
    }
  }
  using end = device.tagStream();
  const seconds = await device.timeBetween(start, end);
  const field = await even.read();

  const verdict = checkField(field, STEPS);
  console.log(`  ${STEPS} steps in ${seconds.toFixed(2)} s, at most ${verdict}`);

  await mkdir(outputDirectory, { recursive: true });
  const path = join(outputDirectory, 'heat.png');
  await writePicture(field, SIZE, path);
  console.log(`  Wrote ${path}`);
}
