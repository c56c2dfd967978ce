import { ArgumentError, describe, WarplineError } from '../errors.ts';
import { scalarCodec } from '../scalars.ts';
import type { Backend, NativeArgument, NativeCall, NativeResult } from './backend.ts';
import { cString } from './c-data.ts';
import type { ArgumentsOf, Declaration, InterfaceTable, ResultOf, Signature } from './signature.ts';
import { checkDeclaration, layoutOf } from './signature.ts';

/** A C function. Its arguments are checked for kind and range; what pointers lead to is not. */
export interface RawFunction<D extends Declaration> {
  (...args: ArgumentsOf<D['parameters']>): ResultOf<D['result']>;
  /** False where the installed library lacks the symbol; calling it then throws `UNSUPPORTED`. */
  readonly available: boolean;
  /** The call as a value, for `Backend.run`. */
  prepare(...args: ArgumentsOf<D['parameters']>): NativeCall;
  /** The backend's own function, for hot paths whose arguments are known to be right. */
  readonly unchecked: (...args: NativeArgument[]) => NativeResult;
}

/** The functions of a table. Each is bound at its first use, unless the backend binds ahead. */
export type RawInterface<T extends InterfaceTable> = { readonly [K in keyof T]: RawFunction<T[K]> };

/** A library that is open in a backend. */
export interface OpenLibrary {
  /** The backend that opened it. */
  readonly backend: Backend;
  /** What messages call it. */
  readonly name: string;
  /** What it was opened by: a path, or a bare name that the system's loader found. */
  readonly path: string;
  /** The address of an export, or undefined where it has none by that name. */
  symbol(name: string): bigint | undefined;
}

interface ArgumentRule {
  readonly expected: string;
  accepts(value: unknown): boolean;
}

function isPointer(value: unknown): boolean {
  return typeof value === 'bigint'
    ? BigInt.asUintN(64, value) === value
    : value === null || ArrayBuffer.isView(value);
}

function ruleFor(type: Declaration['parameters'][number]): ArgumentRule {
  if (type === 'pointer') return { expected: 'an address, a view or null', accepts: isPointer };
  if (type === 'string') {
    return {
      expected: 'a string with no NUL in it, an address, a view or null',
      accepts: (value) => (typeof value === 'string' ? !value.includes('\0') : isPointer(value)),
    };
  }
  if (typeof type === 'string') return scalarCodec(type);
  const { size } = layoutOf(type);
  return {
    expected: `a view of the struct's ${size} bytes`,
    accepts: (value) => ArrayBuffer.isView(value) && value.byteLength === size,
  };
}

function missingFunction(library: OpenLibrary, name: string, { since }: Declaration): object {
  const refuse = (): never => {
    throw new WarplineError(
      'UNSUPPORTED',
      `${library.name} (${library.path}) has no ${name}: this feature needs ` +
        `${since ? `a version for ${since} or newer` : 'a newer version'}.`,
    );
  };
  return Object.assign(refuse, { available: false, prepare: refuse, unchecked: refuse });
}

function bindFunction(library: OpenLibrary, name: string, declaration: Declaration): object {
  checkDeclaration(declaration, name);
  const address = library.symbol(name);
  if (address === undefined) return missingFunction(library, name, declaration);
  const { backend } = library;
  const { parameters, result } = declaration;
  const signature: Signature = {
    parameters: parameters.map((type) => (type === 'string' ? 'pointer' : type)),
    result: result === 'string' ? 'pointer' : result,
  };
  const unchecked = backend.bind(address, signature);
  const rules = parameters.map(ruleFor);

  function toNative(args: unknown[]): NativeArgument[] {
    if (args.length !== rules.length) {
      throw new ArgumentError(`The argument count of ${name}`, `${rules.length}`, `${args.length}`);
    }
    for (let index = 0; index < args.length; index++) {
      const value = args[index];
      const rule = rules[index] as ArgumentRule;
      if (!rule.accepts(value)) {
        throw new ArgumentError(`Argument ${index + 1} of ${name}`, rule.expected, describe(value));
      }
      if (typeof value === 'string') args[index] = cString(value);
    }
    return args as NativeArgument[];
  }

  function call(...args: unknown[]): NativeResult | string | null {
    const value = unchecked(...toNative(args));
    if (result !== 'string') return value;
    return value ? backend.readString(value as bigint) : null;
  }

  const prepare = (...args: unknown[]): NativeCall => ({
    address,
    signature,
    args: toNative(args),
  });
  return Object.assign(call, { available: true, prepare, unchecked });
}

/**
 * Binds a function to fixed arguments, for repeated calls. The arguments must not include views.
 */
export function bindCall(backend: Backend, call: NativeCall): () => NativeResult {
  return (
    backend.bindCall?.(call) ??
    backend.bind(call.address, call.signature).bind(undefined, ...call.args)
  );
}

/** Makes one call off this thread, as soon as can be. It must use no thread-local state. */
export async function runOnAnyThread(backend: Backend, call: NativeCall): Promise<NativeResult> {
  return backend.runOnAnyThread ? backend.runOnAnyThread(call) : (await backend.run([call]))[0];
}

/** An object with the keys of `source`, whose values are made on first use. */
export function mapLazily<R extends object>(source: object, make: (key: string) => unknown): R {
  // V8 keeps this as a hash table. It would rebuild a literal's layout as each getter became a value,
  // which takes most of a millisecond among hundreds of keys.
  const target: object = Object.setPrototypeOf(Object.create(null), Object.prototype);
  for (const key of Object.keys(source)) {
    Object.defineProperty(target, key, {
      enumerable: true,
      configurable: true,
      get() {
        const value = make(key);
        Object.defineProperty(target, key, { value, enumerable: true });
        return value;
      },
    });
  }
  return target as R;
}

/** Turns a table of C signatures into functions. */
export function bindInterface<const T extends InterfaceTable>(
  library: OpenLibrary,
  table: T,
): RawInterface<T> {
  const bind = (name: string): object => bindFunction(library, name, table[name] as Declaration);
  if (!library.backend.bindsAhead) return mapLazily(table, bind);
  return Object.fromEntries(
    Object.keys(table).map((name) => [name, bind(name)]),
  ) as RawInterface<T>;
}

/** Remembers what `make` returns for each backend. Failures are not remembered. */
export function perBackend<R>(make: (backend: Backend) => R): (backend: Backend) => R {
  const made = new WeakMap<Backend, R>();
  return (backend) => {
    if (!made.has(backend)) made.set(backend, make(backend));
    return made.get(backend) as R;
  };
}
