import type { Backend, NativeArgument, NativeResult, RunCalls } from '@warpline/core';
import { CUresult, interfacesOf } from '@warpline/core/raw';

/**
 * A JavaScript replacement for a native function. `real` makes the original call, on this thread.
 */
export type StandIn = (args: readonly NativeArgument[], real: () => NativeResult) => NativeResult;

/** A real backend in which the functions that `standInFor` picks by name are JavaScript's. */
export function withStandIns(
  backend: Backend,
  standInFor: (name: string) => StandIn | undefined,
): Backend {
  const standIns = new Map<bigint | undefined, StandIn | undefined>();

  const bind: Backend['bind'] = (address, signature) => {
    const call = backend.bind(address, signature);
    const standIn = standIns.get(address);
    return standIn ? (...args) => standIn(args, () => call(...args)) : call;
  };

  const through =
    (run: RunCalls): RunCalls =>
    async (calls) => {
      const results = await run(calls.filter(({ address }) => !standIns.get(address)));
      return calls.map(({ address, signature, args }) =>
        standIns.get(address) ? bind(address, signature)(...args) : results.shift(),
      );
    };

  return {
    ...backend,
    open(path) {
      const library = backend.open(path);
      return {
        symbol(name) {
          const address = library.symbol(name);
          standIns.set(address, standInFor(name));
          return address;
        },
      };
    },
    bind,
    run: through(backend.run),
    withThread: (work) => backend.withThread((run) => work(through(run))),
  };
}

/** Whether a kernel has crashed on the fake driver, which then fails every call. */
export function fakeHasFaulted(backend: Backend): boolean {
  return interfacesOf(backend).context.cuInit(0) === CUresult.CUDA_ERROR_ILLEGAL_ADDRESS;
}
