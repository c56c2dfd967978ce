import {
  ArgumentError,
  type Backend,
  type BackendChoice,
  bytesPerElement,
  type ConvertOptions,
  type DType,
  type DTypeOf,
  type ForeignMemory,
  type HostData,
  type Memory,
  type TypedArray,
  type WaitOptions,
} from '@warpline/core';
import {
  checkedByteLength,
  checkNoOptions,
  checkNotDisposed,
  dtypeOf,
  inspectAs,
  planHostArray,
  Resource,
  runScoped,
  yieldIfDue,
} from '@warpline/core/internal';
import type { KernelArgument } from './arguments.ts';
import { resolveBackend } from './backends.ts';
import { type BuildOptions, type KernelProperties, readBuildOptions } from './build-options.ts';
import { DeviceState } from './device-state.ts';
import type { Engine } from './engine/engine.ts';
import { Kernel } from './kernel.ts';
import { DeviceMemory, initialized } from './memory.ts';
import { kindOf, type MemoryProperties } from './memory-properties.ts';
import type { DeviceMode, EngineName } from './modes.ts';
import { MemoryPool } from './pool/memory-pool.ts';
import { asOptions } from './properties.ts';
import { withProperties } from './source-options.ts';
import { checkOwn, Stream, StreamTag } from './stream.ts';
import { waitWith } from './waiting.ts';
import { announce } from './warnings.ts';
import { storageOver } from './wrapping.ts';

declare module './owners.ts' {
  interface Owners {
    device: Device;
  }
}

/** Why a device has its mode. */
export interface ModeSelection {
  /** In one sentence. */
  readonly reason: string;
  /** The faster modes that `auto` tried first, each with what stopped it. */
  readonly passedOver: readonly { readonly mode: DeviceMode; readonly reason: string }[];
}

/** A processor in one mode. What it has made stays usable after it is disposed. */
export class Device extends Resource implements AsyncDisposable {
  /** Where its kernels run. */
  readonly mode: DeviceMode;
  /** What translates and runs its kernels. */
  readonly engine: EngineName;
  /** The processor, in its maker's words. */
  readonly name: string;
  /** As OCCA gives it: `sm_90` or the like in CUDA mode, the device's name in OpenCL, else `CPU`. */
  readonly arch: string;
  /** OCCA's `memorySize`: all the memory that it has, used or not. */
  readonly totalBytes: number;
  /** Whether its plain memory is apart from the host's. It is in the GPU modes, even on PoCL. */
  readonly hasSeparateMemorySpace: boolean;
  /** Why it has this mode. */
  readonly selection: ModeSelection;
  /** The stream that is current at first. */
  readonly defaultStream: Stream;
  readonly #state: DeviceState;
  readonly #kernelDefaults: object;
  #stream: Stream;

  /** @internal */
  constructor(engine: Engine, selection: ModeSelection, kernelDefaults: object) {
    super(engine.refCount);
    this.mode = engine.mode;
    this.engine = engine.kind;
    this.name = engine.name;
    this.arch = engine.facts.arch;
    this.totalBytes = engine.facts.totalBytes;
    this.hasSeparateMemorySpace = engine.facts.hasSeparateMemorySpace;
    this.selection = selection;
    this.#state = new DeviceState(engine);
    this.#kernelDefaults = kernelDefaults;
    this.defaultStream = new Stream(this, engine.defaultQueue);
    this.#stream = this.defaultStream;
  }

  /** @internal For children, which go on working after the device is disposed. */
  get state(): DeviceState {
    return this.#state;
  }

  get #live(): DeviceState {
    checkNotDisposed(this);
    return this.#state;
  }

  /** The backend that carries its calls. */
  get backend(): Backend {
    return this.#state.engine.backend;
  }

  /** What its undisposed memory takes. Wrapped and detached memory does not count. */
  get allocatedBytes(): number {
    return this.#state.allocatedBytes;
  }

  /** The stream that kernels and copies go into. When that is disposed, the default one follows. */
  get stream(): Stream {
    return this.#stream.disposed ? this.defaultStream : this.#stream;
  }

  /** Sends all later calls through another backend. Everything made so far goes on working. */
  async useBackend(backend: BackendChoice): Promise<void> {
    if (backend === undefined) throw new ArgumentError('backend', 'given', 'undefined');
    const chosen = await resolveBackend(backend);
    await this.#live.engine.useBackend(chosen);
  }

  /**
   * Translates OKL and compiles it, or finds that in the cache. Rejects with a `CompileError` that
   * points at the user's file and line. `properties` are laid over those among the options.
   */
  async buildKernel<Args extends readonly KernelArgument[] = KernelArgument[]>(
    options: BuildOptions,
    properties: KernelProperties | string = {},
  ): Promise<Kernel<Args>> {
    const { engine } = this.#live;
    const request = readBuildOptions(
      engine,
      this.#kernelDefaults,
      withProperties(options, properties),
    );
    engine.refCount.retain();
    try {
      const kernel = new Kernel<Args>(this, await engine.build(request), request);
      announce(kernel.warnings);
      await yieldIfDue();
      return kernel;
    } finally {
      engine.refCount.release();
    }
  }

  /** New memory whose elements are not set. */
  alloc<T extends DType>(
    dtype: T,
    length: number,
    properties: MemoryProperties | string = {},
  ): DeviceMemory<T> {
    return new DeviceMemory(
      this,
      this.#live.allocate(checkedByteLength(dtype, length), kindOf(properties)),
      dtype,
      length,
    );
  }

  /** New memory of zeros. */
  zeros<T extends DType>(
    dtype: T,
    length: number,
    properties: MemoryProperties | string = {},
  ): DeviceMemory<T> {
    return initialized(this.alloc(dtype, length, properties), ({ region, byteLength }) => {
      if (byteLength > 0)
        region.storage.fill(this.#state.queue, 0, length, new Uint8Array(bytesPerElement(dtype)));
      // The host may look at such memory as soon as it has it.
      if (region.storage.host) this.#state.queue.finishSync();
    });
  }

  /**
   * New memory with the elements of `data`. It is done with `data` when it returns, and may block to
   * be so. With `dtype` the values are converted. `from` says that `data` holds a type's raw bits.
   */
  from<T extends DType>(
    data: HostData,
    options: MemoryProperties & ConvertOptions & { readonly dtype: T },
  ): DeviceMemory<T>;
  from<A extends TypedArray>(
    data: A,
    options?: MemoryProperties | string,
  ): DeviceMemory<DTypeOf<A>>;
  from(
    data: HostData,
    given: (MemoryProperties & ConvertOptions & { readonly dtype?: DType }) | string = {},
  ): DeviceMemory {
    const options = asOptions(given);
    const { memory, elements, conversion } = this.#allocFor(data, options, ['dtype', 'from']);
    return initialized(memory, () => memory.writeSync(conversion?.finishSync() ?? elements));
  }

  /** As `from`, without blocking. `data` is borrowed until the promise settles. */
  upload<T extends DType>(
    data: HostData,
    options: MemoryProperties & WaitOptions & ConvertOptions & { readonly dtype: T },
  ): Promise<DeviceMemory<T>>;
  upload<A extends TypedArray>(
    data: A,
    options?: (MemoryProperties & WaitOptions) | string,
  ): Promise<DeviceMemory<DTypeOf<A>>>;
  async upload(
    data: HostData,
    given:
      | (MemoryProperties & WaitOptions & ConvertOptions & { readonly dtype?: DType })
      | string = {},
  ): Promise<DeviceMemory> {
    const options = asOptions(given);
    const { memory, elements, conversion } = this.#allocFor(data, options, [
      'dtype',
      'from',
      'signal',
    ]);
    const { signal } = options;
    try {
      if (conversion && !conversion.advance()) await conversion.finish(signal);
      await memory.write(elements, { signal });
      return memory;
    } catch (error) {
      memory.dispose();
      throw error;
    }
  }

  /**
   * Memory over something that exists, with no copy: a host array, whose buffer can then no longer be
   * transferred; a `DeviceArray`, in CUDA mode; or another library's memory, which must outlive it.
   */
  wrap<A extends TypedArray>(data: A): DeviceMemory<DTypeOf<A>>;
  wrap<T extends DType>(memory: Memory<T> | ForeignMemory<T>): DeviceMemory<T>;
  wrap(data: TypedArray | ForeignMemory<DType>): DeviceMemory {
    const state = this.#live;
    const dtype = dtypeOf(data) ?? (data as ForeignMemory<DType> | null)?.dtype;
    const storage = storageOver(state.engine, data);
    return new DeviceMemory(this, state.adopt(storage, 'wrapped'), dtype as DType, data.length);
  }

  /** An empty pool of memory with these properties. */
  createMemoryPool(properties: MemoryProperties | string = {}): MemoryPool {
    checkNotDisposed(this);
    return new MemoryPool(this, kindOf(properties));
  }

  /** A new stream. It does not become the current one. */
  createStream(...none: []): Stream {
    checkNoOptions(none, 'createStream');
    return new Stream(this, this.#live.engine.createQueue());
  }

  /** Makes `stream` the current one. */
  setStream(stream: Stream): void {
    const state = this.#live;
    this.#stream = checkOwn(stream, Stream, this, 'stream');
    state.queue = stream.queue;
  }

  /** Makes `stream` current while `work` runs. `work` must not return a promise. */
  withStream<R>(stream: Stream, work: () => R): R {
    const outer = this.stream;
    this.setStream(stream);
    try {
      return runScoped('withStream', work);
    } finally {
      this.#stream = outer;
      this.#state.queue = this.stream.queue;
    }
  }

  /** Marks the end of the work now in the current stream. */
  tagStream(): StreamTag {
    checkNotDisposed(this);
    return this.stream.tag();
  }

  /** Waits for two tags, and gives the device's time from the first to the second, in seconds. */
  async timeBetween(start: StreamTag, end: StreamTag, options: WaitOptions = {}): Promise<number> {
    const first = checkOwn(start, StreamTag, this, 'start').marker;
    const second = checkOwn(end, StreamTag, this, 'end').marker;
    return waitWith(options, async () => {
      const held = [first.refCount.retain(), second.refCount.retain()];
      try {
        await Promise.all([first.wait(), second.wait()]);
        return second.secondsSince(first);
      } finally {
        for (const refCount of held) refCount.release();
      }
    });
  }

  /** Resolves when the work enqueued so far in the current stream has ended. */
  async finish(options: WaitOptions = {}): Promise<void> {
    await this.#live.finish([this.#state.queue], options);
  }

  /** `finish`, blocking. */
  finishSync(): void {
    this.#live.finishSync([this.#state.queue]);
  }

  /** `finish`, for all its streams. */
  async finishAll(options: WaitOptions = {}): Promise<void> {
    await this.#live.finish([...this.#state.queues], options);
  }

  /** `finishAll`, blocking. */
  finishAllSync(): void {
    this.#live.finishSync([...this.#state.queues]);
  }

  /** Waits for the device's work, then disposes it. */
  async [Symbol.asyncDispose](): Promise<void> {
    // A failure is reported by whatever waits for a result, and disposal is quiet.
    if (!this.disposed) await this.finishAll().catch(() => {});
    this.dispose();
  }

  #allocFor(
    data: HostData,
    options: MemoryProperties & ConvertOptions & { readonly dtype?: DType },
    others: readonly string[],
  ) {
    const state = this.#live;
    const kind = kindOf(options, others);
    const { dtype, elements, conversion } = planHostArray(data, options);
    return {
      memory: new DeviceMemory(
        this,
        state.allocate(elements.byteLength, kind),
        dtype,
        elements.length,
      ),
      elements,
      conversion,
    };
  }
}

inspectAs(Device, ({ mode, name, engine, backend, allocatedBytes }) => ({
  mode,
  name,
  engine,
  backend: backend.name,
  allocatedBytes,
}));
