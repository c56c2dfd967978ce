import { constants } from 'node:os';
import type { Backend, NativeCall } from '@warpline/core';
import { bindInterface, isWorker, openLibrary } from '@warpline/core/internal';

const libc = { sigaction: { result: 'i32', parameters: ['i32', 'pointer', 'pointer'] } } as const;

/** glibc's `struct sigaction`, in 64-bit words. */
const [HANDLER, MASK, FLAGS, WORDS] = [0, 1, 17, 19];
/** The flags but `SA_RESTART` and `SA_RESTORER`, which are all that `signal()` sets. */
const OWN_FLAGS = 0xebff_ffffn;

/** Whether `signal()` would lose some of the way in which a handler was installed. */
function isElaborate(signal: number, action: BigUint64Array): boolean {
  const othersBlocked = (action[MASK] as bigint) & ~(1n << BigInt(signal - 1));
  return (othersBlocked | ((action[FLAGS] as bigint) & OWN_FLAGS)) !== 0n;
}

/**
 * Makes, off the main thread, a call that borrows SIGINT and SIGTERM and gives them back with
 * `signal()`. That drops `SA_RESETHAND`, without which Node's handler raises its signal for ever.
 * A handler that has been replaced meanwhile is left alone. Linux only.
 */
export async function runKeepingSignalHandlers(backend: Backend, call: NativeCall): Promise<void> {
  const sigaction = bindInterface(openLibrary(backend, 'libc', ['libc.so.6']), libc).sigaction
    .unchecked;
  const save = (signal: number): BigUint64Array | undefined => {
    const action = new BigUint64Array(WORDS);
    sigaction(signal, null, action);
    return isElaborate(signal, action) ? action : undefined;
  };
  const { SIGINT, SIGTERM } = constants.signals;
  const [onInt, onTerm, now] = [save(SIGINT), save(SIGTERM), new BigUint64Array(WORDS)];
  // A Worker must not be terminated between the call and the mending. So it makes the call itself,
  // and from there on enters no JavaScript function and no loop.
  if (isWorker) backend.bind(call.address, call.signature)(...call.args);
  else await backend.run([call]);
  sigaction(SIGINT, null, now);
  if (onInt && onInt[HANDLER] === now[HANDLER]) sigaction(SIGINT, onInt, null);
  sigaction(SIGTERM, null, now);
  if (onTerm && onTerm[HANDLER] === now[HANDLER]) sigaction(SIGTERM, onTerm, null);
}
