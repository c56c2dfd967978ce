import type { WaitOptions } from '@warpline/core';
import { abortable, checkOptions, yieldIfDue } from '@warpline/core/internal';

/** Waits for what `start` begins, for a method whose only option is the signal. */
export async function waitWith<R>(options: WaitOptions, start: () => Promise<R>): Promise<R> {
  checkOptions(options, 'options', ['signal']);
  const result = await abortable(options.signal, start);
  await yieldIfDue();
  return result;
}
