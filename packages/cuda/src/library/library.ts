import type { Backend, NativeArgument, NativeCall } from '@warpline/core';
import {
  type CheckedInterface,
  checkStatuses,
  FactoryMade,
  type HandleFunction,
  HandleRegistry,
  mapLazily,
  perBackend,
  withAllCaptureLocks,
} from '@warpline/core/internal';
import type { InterfaceTable, RawInterface } from '@warpline/core/raw';
import { backlog } from '../driver/backlog.ts';
import { LibraryContext } from './context.ts';
import {
  type CallKinds,
  callWhenIdle,
  type LibraryFunction,
  orderedCall,
} from './ordered-calls.ts';

/** What the kit must know of a C library whose functions return a status, zero for success. */
export interface LibraryDefinition<T extends InterfaceTable> {
  /** Opens the library and binds its functions. It is called once for each backend. */
  open(backend: Backend): RawInterface<T>;
  /** Makes the error for a status. A fault of the device is reported in its place. */
  failure(functionName: string, status: number, backend: Backend): Error;
  /**
   * The destroy functions that need care. A `parent` is that of an object which must outlast the
   * library's others. A `synchronizing` one waits for the whole context, which would spoil any
   * thread's capture, so it runs only between captures: call it from `atEnd`, where that never blocks.
   */
  readonly destructors?: { readonly [Name in keyof T]?: 'parent' | 'synchronizing' };
  /**
   * The functions for `callInBackground` that need care. For one that is `loading`, as any that creates a
   * handle is, the driver waits for the whole device. One that is `synchronizing` would also spoil a capture.
   * One that is `enqueuing` follows the work that is held back, and is taken to load code at its first use.
   */
  readonly slowCalls?: { readonly [Name in keyof T]?: 'loading' | 'synchronizing' | 'enqueuing' };
  /** A function of none of these kinds first has all work that is held back enqueued, which may block. */
  readonly calls?: CallKinds;
}

/** A native object. If its Worker is terminated, another thread destroys it. */
export interface Owned {
  /** Its handle. */
  readonly native: bigint;
  /** Destroys it, after any call that is held back and names it. Throws if that fails at once. A second call does nothing. */
  destroy(): void;
}

/** A context, or just a backend for the calls that need no GPU. */
type Host = LibraryContext | { readonly backend: Backend };

/** The clean-up stage of each kind of destructor. */
const STAGES = { parent: 'containers', synchronizing: 'synchronizing' } as const;
const RUNNERS = {
  loading: 'runWhileIdle',
  synchronizing: 'runSynchronizing',
  enqueuing: 'runEnqueuing',
} as const;

/** A library's checked functions and its objects, in one context. */
export class BoundLibrary<T extends InterfaceTable> extends FactoryMade {
  readonly #definition: LibraryDefinition<T>;
  readonly #host: Host;
  readonly #context: LibraryContext | undefined;
  readonly #functionsFor: (backend: Backend) => CheckedInterface<T>;
  readonly #loadingFunctionsFor: (backend: Backend) => CheckedInterface<T>;
  readonly #registry: HandleRegistry<string>;

  /** @internal */
  constructor(definition: LibraryDefinition<T>, host: Host) {
    super();
    const { open, destructors = {} } = definition;
    const failure = (name: string, status: number): Error => this.#failure(name, status);
    const kinds = Object.entries<keyof typeof STAGES>(destructors);
    this.#definition = definition;
    this.#host = host;
    this.#context = host instanceof LibraryContext ? host : undefined;
    this.#functionsFor = perBackend((backend) => this.#bind(open(backend), false));
    this.#loadingFunctionsFor = perBackend((backend) => this.#bind(open(backend), true));
    this.#registry = new HandleRegistry<string>(this.#context?.state ?? host, {
      open: open as (backend: Backend) => Record<string, HandleFunction>,
      stages: Object.fromEntries(kinds.map(([name, kind]) => [name, STAGES[kind]])),
      failure,
    });
  }

  /** The functions, which throw on failure. The user may swap the backend, so do not keep them. */
  get functions(): CheckedInterface<T> {
    return this.#functionsFor(this.#host.backend);
  }

  /** The same, for a call that may load code, such as a plan's first run. On a busy device it is held back. */
  get loadingFunctions(): CheckedInterface<T> {
    return this.#loadingFunctionsFor(this.#host.backend);
  }

  /**
   * Calls a function that enqueues nothing but may load code, and then runs `then`. On a busy device both
   * are held back, and a throw fails the user's next wait. A later call that reads what this one writes
   * must be given that in a `SharedArrayBuffer`, since any other host memory is copied when a call is held back.
   */
  callWhenIdle<Name extends keyof T & string>(
    name: Name,
    args: Parameters<CheckedInterface<T>[Name]>,
    then: (failure?: Error) => void,
  ): void {
    const target = this.#functionOf(this.#definition.open(this.#host.backend), name);
    callWhenIdle(this.#context as LibraryContext, target, args as NativeArgument[], then);
  }

  /** Calls a slow function on a background thread, with the context current there. */
  async callInBackground<Name extends keyof T & string>(
    name: Name,
    ...args: Parameters<CheckedInterface<T>[Name]>
  ): Promise<void> {
    const { backend } = this.#host;
    const { prepare } = this.#definition.open(backend)[name];
    const call = (prepare as (...values: unknown[]) => NativeCall)(...args);
    const kind = this.#definition.slowCalls?.[name];
    const status = this.#context
      ? await this.#context[kind ? RUNNERS[kind] : 'runInBackground'](call)
      : (await backend.run([call]))[0];
    if (status !== 0) throw this.#failure(name, status as number);
  }

  /**
   * Owns the handle that `create` writes to `out`. `destroy` names the function that takes it as
   * its only argument. `create` must not call `own`.
   */
  own(create: (out: BigUint64Array) => void, destroy: keyof T & string): Owned {
    return this.#owned(this.#registry.create(destroy, create), destroy);
  }

  /** As `own`, where `create` makes its call on a background thread. */
  async ownInBackground(
    create: (out: BigUint64Array) => Promise<void>,
    destroy: keyof T & string,
  ): Promise<Owned> {
    return this.#owned(await this.#registry.createInBackground(destroy, create), destroy);
  }

  #bind(raw: RawInterface<T>, isLoading: boolean): CheckedInterface<T> {
    const context = this.#context;
    if (!context) return checkStatuses(raw, (name, status) => this.#failure(name, status));
    const { calls = {} } = this.#definition;
    return mapLazily(raw, (name) =>
      orderedCall(context, calls, this.#functionOf(raw, name), isLoading),
    );
  }

  #functionOf(raw: RawInterface<T>, name: string): LibraryFunction {
    const failure = (status: number): Error => this.#failure(name, status);
    return { name, raw: raw[name] as unknown as LibraryFunction['raw'], failure };
  }

  #owned(native: bigint, name: keyof T & string): Owned {
    const release = (): void => this.#registry.release(name, native);
    const synchronizes = this.#definition.destructors?.[name] === 'synchronizing';
    let isDestroyed = false;
    const destroy = (): void => {
      if (isDestroyed) return;
      isDestroyed = true;
      if (synchronizes) withAllCaptureLocks(this.#host.backend, release);
      else if (this.#context && backlog.names(native)) this.#context.state.inOrder(release);
      else release();
    };
    return { native, destroy };
  }

  #failure(functionName: string, status: number): Error {
    // Made first, since a library may keep its explanation only until the next call.
    const own = this.#definition.failure(functionName, status, this.#host.backend);
    return this.#context?.findFault() ?? own;
  }
}

/** A native library. Making one opens nothing. */
export class Library<T extends InterfaceTable> {
  /** Opens it through a backend. These functions return their status. */
  readonly raw: (backend: Backend) => RawInterface<T>;
  readonly #definition: LibraryDefinition<T>;
  readonly #bound = new WeakMap<Host, BoundLibrary<T>>();

  constructor(definition: LibraryDefinition<T>) {
    this.raw = perBackend((backend) => definition.open(backend));
    this.#definition = { ...definition, open: this.raw };
  }

  /** The library in a context, or on a bare backend for calls that need no GPU. */
  in(host: Host): BoundLibrary<T> {
    let bound = this.#bound.get(host);
    if (!bound) {
      bound = new BoundLibrary(this.#definition, host);
      this.#bound.set(host, bound);
    }
    return bound;
  }
}
