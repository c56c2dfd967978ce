import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import type { Backend, CopyPurpose, NativeArgument, NativeResult, Signature } from '@warpline/core';
import { LoadError } from '@warpline/core';
import { layoutOf, messageOf } from '@warpline/core/internal';

/** The numbers by which the addon knows them. */
export const COPY_PURPOSES: Readonly<Record<CopyPurpose, number>> = {
  'short download': 0,
  'short upload': 1,
  'long download': 2,
  'long upload': 3,
};

type CopyJob = [
  target: bigint,
  source: bigint,
  byteLength: number,
  purpose: number,
  helpers: number,
];

export type EncodedCall = [
  address: bigint,
  signature: Uint32Array,
  args: readonly NativeArgument[],
];

/** What native/addon.cc exports. */
export interface Addon extends Pick<Backend, 'addressOf' | 'view' | 'revoke' | 'readString'> {
  open(path: string): bigint;
  /** Zero where there is no such symbol. */
  symbol(library: bigint, name: string): bigint;
  bind(address: bigint, signature: Uint32Array): ReturnType<Backend['bind']>;
  bindCall(...call: EncodedCall): () => NativeResult;
  copy(...job: CopyJob): void;
  /** Gives what `finishCopy` takes. */
  startCopy(...job: CopyJob): number;
  finishCopy(job: number): void;
  expectCopy(): void;
  /** Gives the number by which `run` knows the thread. */
  startThread(): number;
  run(
    thread: number,
    calls: readonly [...EncodedCall, status: Int32Array | null][],
    destroy: bigint,
    handle: BigUint64Array | null,
  ): Promise<NativeResult[]>;
  stopThreads(): void;
}

/** The order is that of `Scalar` in native/call_plan.h. */
const scalarCodes = 'i8 u8 i16 u16 i32 u32 i64 u64 f32 f64 pointer void'.split(' ');

/**
 * The result's code, then for each parameter either zero and its code, or a struct's field count,
 * its size, and a code and an offset for each field.
 */
export function encodeSignature({ parameters, result }: Signature): Uint32Array {
  const encoded = parameters.flatMap((parameter) => {
    if (typeof parameter === 'string') return [0, scalarCodes.indexOf(parameter)];
    const { size, fields } = layoutOf(parameter);
    const members = fields.flatMap(({ type, offset }) => [scalarCodes.indexOf(type), offset]);
    return [fields.length, size, ...members];
  });
  return Uint32Array.from([scalarCodes.indexOf(result), ...encoded]);
}

/** Loads the binary that was built into this package, or else that of this platform's own package. */
export function loadAddon(): Addon {
  const inPackage = (file: string): string => fileURLToPath(new URL(`../${file}`, import.meta.url));
  const candidates = [
    inPackage('build/Release/warpline.node'),
    `@warpline/backend-napi-${process.platform}-${process.arch}`,
  ];
  const failures: string[] = [];
  for (const candidate of candidates) {
    try {
      return createRequire(import.meta.url)(candidate);
    } catch (error) {
      // A binary may be for another processor, or for newer system libraries.
      if ((error as NodeJS.ErrnoException).code !== 'MODULE_NOT_FOUND')
        failures.push(messageOf(error));
    }
  }
  const command = `node ${JSON.stringify(inPackage('scripts/rebuild.mjs'))}`;
  const remedy =
    process.platform === 'linux'
      ? `Build it with \`${command}\`, which needs CMake and a C++ compiler, or use the FFI backend.`
      : 'Use the FFI backend.';
  throw failures.length > 0
    ? new LoadError('The addon does not load on this machine.', failures, remedy)
    : new LoadError('The addon has not been built.', candidates, remedy);
}
