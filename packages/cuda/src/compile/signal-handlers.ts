import { constants } from 'node:os';
import type { Backend, NativeCall } from '@warpline/core';
import { bindInterface, openLibrary } from '@warpline/core/internal';

const libc = { sigaction: { result: 'i32', parameters: ['i32', 'pointer', 'pointer'] } } as const;

/** glibc's `struct sigaction`, in 64-bit words. */
const [HANDLER, MASK, FLAGS, WORDS] = [0, 1, 17, 19];
/** The flags but `SA_RESTART`, which is all that `signal()` sets. */
const OWN_FLAGS = 0xefff_ffffn;

/** Whether `after` is the handler of `before`, without the way in which that was installed. */
function isStripped(before: BigUint64Array, after: BigUint64Array): boolean {
  const lost = (word: number): bigint => (before[word] as bigint) & ~(after[word] as bigint);
  return before[HANDLER] === after[HANDLER] && (lost(MASK) | (lost(FLAGS) & OWN_FLAGS)) !== 0n;
}

/**
 * Makes, on a background thread, a call that borrows SIGINT and SIGTERM and gives them back with
 * `signal()`. That drops `SA_RESETHAND`, without which Node's handler raises its signal for ever.
 * A handler that has been replaced meanwhile is left alone. Linux only.
 */
export async function runKeepingSignalHandlers(backend: Backend, call: NativeCall): Promise<void> {
  const { sigaction } = bindInterface(openLibrary(backend, 'libc', ['libc.so.6']), libc);
  const read = (signal: number): BigUint64Array => {
    const action = new BigUint64Array(WORDS);
    sigaction(signal, null, action);
    return action;
  };
  const { SIGINT, SIGTERM } = constants.signals;
  const saved = [SIGINT, SIGTERM].map((signal) => ({ signal, action: read(signal) }));
  await backend.run([call]);
  for (const { signal, action } of saved) {
    if (isStripped(action, read(signal))) sigaction(signal, action, null);
  }
}
