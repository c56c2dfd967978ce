// What the programs that npm starts have in common.
import { resolve } from 'node:path';

/** npm starts scripts in the package's root, but paths are meant from where the user stands. */
export const fromUser = (path: string): string => resolve(process.env.INIT_CWD ?? '.', path);

/** Runs a program, and reports its failure as a message, with no stack. */
export async function runCommand(main: () => Promise<void>): Promise<void> {
  await main().catch((error: unknown) => {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  });
}
