// Runs a generated call through the package, and says how it went.
import { WarplineError } from '@warpline/core';
import type { Cublas } from '@warpline/cublas';
import type { DeviceArray, Stream } from '@warpline/cuda';
import { Arena } from './arena.ts';
import type { Call } from './call.ts';
import { findWrongValue } from './check.ts';
import { BYTES } from './formats.ts';

/**
 * `refused` is an `UNSUPPORTED` from the call itself. Any other error there is a `fault`, since the
 * call is valid; so is a fault of the device. Any other error afterwards is `late`.
 */
export interface Outcome {
  readonly kind: 'right' | 'refused' | 'wrong' | 'fault' | 'late';
  readonly detail?: string;
  /** After a fault of the device, nothing more runs in this process. */
  readonly isFatal?: boolean;
}

type Keep = <T extends { dispose(): void }>(resource: T) => T;

function failure(thrown: unknown, kind: 'fault' | 'late'): Outcome {
  const code = thrown instanceof WarplineError ? thrown.code : undefined;
  const isFatal = code === 'DEVICE_FAULT';
  const detail = code ? `${code}: ${(thrown as Error).message}` : `${(thrown as Error)?.stack}`;
  return { kind: isFatal ? 'fault' : kind, detail, isFatal };
}

/** Makes the call. It is async only so that what it returns is awaited. */
async function invoke(
  blas: Cublas,
  { call, slots }: Arena,
  memory: DeviceArray,
  other: Stream,
  keep: Keep,
) {
  const { method, args, options, arrayOptions, returns, runs } = call;
  const arrays = Object.fromEntries(
    Object.entries(call.arrays).map(([name, { dtype, length }]) => {
      const bytes = keep(memory.view(slots[name].byteOffset, length * BYTES[dtype]));
      return [name, keep(bytes.as(dtype))];
    }),
  );
  const settings = Object.fromEntries([
    ...Object.entries(options).filter(([, value]) => value !== undefined),
    ...Object.entries(arrayOptions).map(([name, array]) => [name, arrays[array]]),
    ...(runs === 'on another stream' ? [['stream', other]] : []),
  ]);
  const values = args.map((each) => (typeof each === 'string' ? arrays[each] : each));
  const work = () => blas[returns === 'blocking' ? `${method}Sync` : method](...values, settings);
  if (runs !== 'in a graph') return work();
  keep(blas.context.capture(work)).launch();
  return undefined;
}

/** `other` is the stream for calls that name one. */
export async function runCall(
  blas: Cublas,
  other: Stream,
  call: Call,
  check = findWrongValue,
): Promise<Outcome> {
  const before = new Arena(call);
  const owned: { dispose(): void }[] = [];
  const keep: Keep = (resource) => {
    owned.push(resource);
    return resource;
  };
  let [returned, refusal]: [unknown?, WarplineError?] = [];
  let after: Arena;
  try {
    const memory = keep(blas.context.from(before.bytes));
    try {
      returned = await invoke(blas, before, memory, other, keep);
    } catch (thrown) {
      const isRefusal = thrown instanceof WarplineError && thrown.code === 'UNSUPPORTED';
      if (!isRefusal) return failure(thrown, 'fault');
      refusal = thrown;
    }
    after = new Arena(call, memory.readSync());
  } catch (thrown) {
    return failure(thrown, 'late');
  } finally {
    for (const resource of owned) resource.dispose();
  }
  const wrong = refusal ? before.strayWrite(after, false) : check(before, after, returned);
  if (wrong) return { kind: 'wrong', detail: refusal ? `It was refused, yet ${wrong}` : wrong };
  return refusal ? { kind: 'refused', detail: refusal.message } : { kind: 'right' };
}
