// What can be wrong with a file. Readers say the cause, and `inFile` adds which file it is.
import { WarplineError } from '@warpline/core';

/** A cause, as a clause that can follow a file's name. */
class FileFault extends WarplineError {}

/** The file breaks the rules of its format, or cannot be used at all. */
export const badFile = (cause: string): FileFault => new FileFault('FILE_UNREADABLE', cause);

/** The file may well be sound, but holds what arrays cannot. */
export const unsupported = (cause: string): FileFault => new FileFault('UNSUPPORTED', cause);

export const cutShort = (what: string, byteLength: number | bigint, held: number): FileFault =>
  badFile(
    `${what} needs ${byteLength} bytes, but only ${held} are there: it is cut short or damaged`,
  );

export const pickled = (what: string): FileFault =>
  unsupported(
    `it is ${what}, which only Python can load. Save its tensors with safetensors.torch.save_file or numpy.savez`,
  );

/** Adds the name of an array to the faults that `work` finds. */
export async function inArray<R>(name: string, work: () => R): Promise<Awaited<R>> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof FileFault)) throw error;
    throw new FileFault(error.code, `in ${JSON.stringify(name)}, ${error.message}`);
  }
}

/** Names the file in the faults and the system's errors of `work`. Others pass as they are. */
export async function inFile<R>(
  action: 'load' | 'save',
  path: string,
  work: () => Promise<R>,
): Promise<R> {
  try {
    return await work();
  } catch (error) {
    const start = `Cannot ${action} ${path}`;
    if (error instanceof FileFault)
      throw new WarplineError(error.code, `${start}: ${error.message}`);
    if (!(error instanceof Error && 'syscall' in error)) throw error;
    throw new WarplineError('FILE_UNREADABLE', `${start}: ${error.message}`, { cause: error });
  }
}
