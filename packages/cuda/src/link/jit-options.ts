import { ArgumentError, type Backend } from '@warpline/core';
import {
  checkBoolean,
  checkInteger,
  checkObject,
  checkOneOf,
  checkOptions,
  fromCString,
} from '@warpline/core/internal';
import {
  CU_COMPUTE_ACCELERATED_TARGET_BASE,
  CU_COMPUTE_FAMILY_TARGET_BASE,
  CUjit_cacheMode,
  CUjit_fallback,
  CUjit_option as Option,
} from '@warpline/core/raw';
import { checkArchitecture } from '../compile/options.ts';

/** How the driver compiles PTX. */
export interface JitOptions {
  /** The most registers that a thread may use. */
  readonly maxRegisters?: number | undefined;
  /** Limits registers so that a block of this size can launch. It excludes a named `target`. */
  readonly threadsPerBlock?: number | undefined;
  /** By default 4, the highest. */
  readonly optimizationLevel?: 0 | 1 | 2 | 3 | 4 | undefined;
  /** Keeps information for a debugger. */
  readonly debugInfo?: boolean | undefined;
  /** Keeps source lines for profilers. */
  readonly lineInfo?: boolean | undefined;
  /** Reports registers and memory in the log. */
  readonly verbose?: boolean | undefined;
  /** Whether global loads are cached in L1 and L2 (`ca`), in L2 only (`cg`), or as the driver sees fit. */
  readonly cacheMode?: 'none' | 'cg' | 'ca' | undefined;
}

/** Options of a whole link. */
export interface LinkerOptions extends JitOptions {
  /** An architecture such as `sm_90`, or `context`, the default, for the context's device. */
  readonly target?: `sm_${string}` | 'context' | undefined;
}

/** Options of `Context.load`. */
export interface LoadOptions extends LinkerOptions {
  /** What to prefer from a fatbin that has no cubin for exactly this device. */
  readonly fallback?: 'ptx' | 'binary' | undefined;
}

type Setting = readonly [option: number, value: number];
type Translate = (value: unknown, name: string) => Setting;

const flag =
  (option: number): Translate =>
  (value, name) => [option, Number(checkBoolean(value, name))];

const integer =
  (option: number, min: number, max: number): Translate =>
  (value, name) => [option, checkInteger(value, name, min, max)];

const choice =
  (option: number, values: Record<string, number>): Translate =>
  (value, name) => [option, values[checkOneOf(value, name, Object.keys(values))] as number];

const translations: { readonly [Name in keyof LoadOptions]-?: Translate } = {
  maxRegisters: integer(Option.CU_JIT_MAX_REGISTERS, 16, 255),
  threadsPerBlock: integer(Option.CU_JIT_THREADS_PER_BLOCK, 1, 1024),
  optimizationLevel: integer(Option.CU_JIT_OPTIMIZATION_LEVEL, 0, 4),
  debugInfo: flag(Option.CU_JIT_GENERATE_DEBUG_INFO),
  lineInfo: flag(Option.CU_JIT_GENERATE_LINE_INFO),
  verbose: flag(Option.CU_JIT_LOG_VERBOSE),
  cacheMode: choice(Option.CU_JIT_CACHE_MODE, {
    none: CUjit_cacheMode.CU_JIT_CACHE_OPTION_NONE,
    cg: CUjit_cacheMode.CU_JIT_CACHE_OPTION_CG,
    ca: CUjit_cacheMode.CU_JIT_CACHE_OPTION_CA,
  }),
  fallback: choice(Option.CU_JIT_FALLBACK_STRATEGY, {
    ptx: CUjit_fallback.CU_PREFER_PTX,
    binary: CUjit_fallback.CU_PREFER_BINARY,
  }),
  target(value, name) {
    if (value === 'context') return [Option.CU_JIT_TARGET_FROM_CUCONTEXT, 0];
    const arch = checkArchitecture(value, name, false);
    const base = arch.endsWith('a')
      ? CU_COMPUTE_ACCELERATED_TARGET_BASE
      : arch.endsWith('f')
        ? CU_COMPUTE_FAMILY_TARGET_BASE
        : 0;
    return [Option.CU_JIT_TARGET, base + Number.parseInt(arch.slice('sm_'.length), 10)];
  },
};

const NO_FALLBACK = 'the linker needs an exact match, so only load() has a fallback';

/** What the driver forbids in each place, and why. */
const forbidden = {
  load: {},
  link: { fallback: NO_FALLBACK },
  input: {
    fallback: NO_FALLBACK,
    target: 'all inputs of a link have one target, given to createLinker()',
  },
} satisfies Record<string, { readonly [Name in keyof LoadOptions]?: string }>;

export function checkTargetAllowsThreads({
  target = 'context',
  threadsPerBlock,
}: LinkerOptions): void {
  if (target !== 'context' && threadsPerBlock !== undefined) {
    const expected =
      "left out with a named target, since the driver works it out from the context's device";
    throw new ArgumentError('threadsPerBlock', expected, `${threadsPerBlock} with ${target}`);
  }
}

const LOG_BYTES = 2 ** 18;
/** Enough where nothing is compiled. A few large logs would start a garbage collection. */
export const SHORT_LOG_BYTES = 2 ** 12;

/**
 * Options in the driver's form. The driver writes its results into these arrays, so this object
 * must live as long as the call or the link that it was given to.
 */
export class JitSettings {
  readonly options: Int32Array;
  readonly values: BigUint64Array;
  readonly #infoLog: Uint8Array;
  readonly #errorLog: Uint8Array;

  constructor(
    backend: Backend,
    options: LoadOptions,
    place: keyof typeof forbidden,
    mostLogBytes = LOG_BYTES,
  ) {
    checkObject(options, 'options');
    const refused: Readonly<Record<string, string>> = forbidden[place];
    const given = Object.entries(options).filter(([, value]) => value !== undefined);
    for (const [name, value] of given) {
      if (Object.hasOwn(refused, name))
        throw new ArgumentError(name, `left out here: ${refused[name]}`, `'${value}'`);
    }
    checkOptions(
      options,
      'options',
      Object.keys(translations).filter((name) => !(name in refused)),
    );
    const settings = given.map(([name, value]) =>
      translations[name as keyof LoadOptions](value, name),
    );
    checkTargetAllowsThreads(options);

    // The driver allows logs and a wall time only for the whole link, not for one input.
    const logBytes = place === 'input' ? 0 : mostLogBytes;
    this.#infoLog = new Uint8Array(logBytes);
    this.#errorLog = new Uint8Array(logBytes);
    const reports =
      logBytes === 0
        ? []
        : ([
            [Option.CU_JIT_WALL_TIME, 0],
            [Option.CU_JIT_INFO_LOG_BUFFER, backend.addressOf(this.#infoLog)],
            [Option.CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, logBytes],
            [Option.CU_JIT_ERROR_LOG_BUFFER, backend.addressOf(this.#errorLog)],
            [Option.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, logBytes],
          ] as const);
    const all = [...settings, ...reports];
    this.options = Int32Array.from(all, ([option]) => option);
    this.values = BigUint64Array.from(all, ([, value]) => BigInt(value));
  }

  /** The count and the two arrays, as every function of the driver takes them. */
  get arguments(): [number, Int32Array, BigUint64Array] {
    return [this.options.length, this.options, this.values];
  }

  get infoLog(): string {
    return fromCString(this.#infoLog);
  }

  get errorLog(): string {
    return fromCString(this.#errorLog);
  }

  get wallTimeMs(): number {
    return this.#slot(Option.CU_JIT_WALL_TIME)?.getFloat32(0, true) ?? 0;
  }

  get threadsPerBlock(): number | undefined {
    return this.#slot(Option.CU_JIT_THREADS_PER_BLOCK)?.getUint32(0, true);
  }

  #slot(option: number): DataView | undefined {
    const index = this.options.indexOf(option);
    return index < 0 ? undefined : new DataView(this.values.buffer, 8 * index);
  }
}
