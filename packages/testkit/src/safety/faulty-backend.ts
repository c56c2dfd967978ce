import type { Backend, NativeCall, NativeResult, RunCalls } from '@warpline/core';

/** Which native functions to watch, by name. */
export interface FaultRules {
  /** The status with which a function can be made to fail, or undefined to leave it alone. */
  statusOf(name: string): number | undefined;
  /** Functions that make one object when they return zero. */
  readonly creates: RegExp;
  /** Functions that release one. They are never failed, so that a leak is always the caller's. */
  readonly destroys: RegExp;
}

/** A real backend whose calls are counted, and can be made to fail. */
export interface FaultyBackend {
  readonly backend: Backend;
  /** Objects made less objects released. */
  readonly liveObjects: number;
  /** How often each function has made or released one, which tells what has leaked. */
  readonly calls: Readonly<Record<string, number>>;
  /** The function that the latest `failAfter` hit, once it has. */
  readonly failed: string | undefined;
  /** Lets `skipped` calls through, and answers the next with its status without making it. */
  failAfter(skipped: number): void;
}

export function withFaults(real: Backend, rules: FaultRules): FaultyBackend {
  const names = new Map<bigint | undefined, string>();
  let toSkip = Infinity;

  function injected(address: bigint): number | undefined {
    const name = names.get(address) ?? '';
    const status = rules.destroys.test(name) ? undefined : rules.statusOf(name);
    if (status === undefined || toSkip-- !== 0) return undefined;
    tap.failed = name;
    return status;
  }

  function count(address: bigint, result: NativeResult): NativeResult {
    const name = names.get(address) ?? '';
    const change = rules.destroys.test(name)
      ? -1
      : Number(result === 0 && rules.creates.test(name));
    tap.liveObjects += change;
    if (change !== 0) tap.calls[name] = (tap.calls[name] ?? 0) + 1;
    return result;
  }

  const tapped =
    (run: RunCalls): RunCalls =>
    async (calls: readonly NativeCall[]) => {
      const statuses = calls.map(({ address }) => injected(address));
      const results = await run(calls.filter((_, index) => statuses[index] === undefined));
      return calls.map(({ address }, index) => statuses[index] ?? count(address, results.shift()));
    };

  const backend: Backend = {
    name: real.name,
    open(path) {
      const library = real.open(path);
      return {
        symbol(name) {
          const address = library.symbol(name);
          names.set(address, name);
          return address;
        },
      };
    },
    bind(address, signature) {
      const call = real.bind(address, signature);
      return (...args) => injected(address) ?? count(address, call(...args));
    },
    run: tapped(real.run),
    withThread: (work) => real.withThread((run) => work(tapped(run))),
    addressOf: real.addressOf,
    view: real.view,
    revoke: real.revoke,
    readString: real.readString,
  };
  const tap = {
    backend,
    liveObjects: 0,
    calls: {} as Record<string, number>,
    failed: undefined as string | undefined,
    failAfter(skipped: number): void {
      toSkip = skipped;
      tap.failed = undefined;
    },
  };
  return tap;
}
