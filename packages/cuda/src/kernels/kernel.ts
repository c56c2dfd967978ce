import type { KernelParameter, Memory, NativeResult } from '@warpline/core';
import {
  bindCall,
  checkInteger,
  checkNotDisposed,
  checkOptions,
  debug,
  Extent,
  FactoryMade,
  inspectAs,
  Reference,
  spellParameters,
  UNCLONEABLE,
} from '@warpline/core/internal';
import { backlog } from '../driver/backlog.ts';
import type { DriverConnection } from '../driver/connection.ts';
import type { RawDriver } from '../driver/driver.ts';
import { isWrongContext } from '../driver/failures.ts';
import { noteLastNode } from '../graphs/capture-info.ts';
import { accessesOf, type PackedLaunch } from '../graphs/captured-work.ts';
import type { Context, Module } from '../owners.ts';
import { capturing } from '../streams/capture.ts';
import { launchAlone } from '../streams/fault-finder.ts';
import { reserveStack, USUAL_STACK_BYTES } from '../streams/loading.ts';
import { followHeldWork } from '../streams/lost-writes.ts';
import type { StreamState } from '../streams/stream-state.ts';
import type { MemoryRange } from '../streams/usage.ts';
import type { Pointees } from '../structs/pointees.ts';
import { ArgumentBlock } from './argument-block.ts';
import type { BlockTraits } from './block-traits.ts';
import { type KernelAttribute, KernelLimits } from './kernel-limits.ts';
import { ConfigBlock, type Dimensions, type LaunchConfig } from './launch-config.ts';

/**
 * A scalar; a device array, a `StructArray` or `null` for a pointer; a library's argument; or for a
 * struct an object with its members, a packed struct or its bytes.
 */
export type KernelArgument = number | bigint | boolean | Memory | null | object;

/** How well blocks of some size fill the device. */
export interface Occupancy {
  /** Threads in a block: the size asked about, or else the best. */
  readonly blockSize: number;
  /** How many such blocks one multiprocessor runs at once. */
  readonly blocksPerMultiprocessor: number;
  /** How many blocks the device runs at once, which is also the largest cooperative grid. */
  readonly residentBlocks: number;
  /** The share of a multiprocessor's warps that are in use, from 0 to 1. */
  readonly ratio: number;
}

export interface KernelParts {
  readonly name: string;
  readonly native: bigint;
  readonly parameters: readonly KernelParameter[];
  /** What the structs among the module's variables point to. */
  readonly pointees: readonly Pointees[];
  readonly variables: MemoryRange;
  /** Reads the image, so it is called only when a block must be chosen. */
  readonly readBlockTraits: () => BlockTraits | undefined;
  /** Called when the user sets an attribute. */
  readonly noteChanged: () => void;
}

/** A `__global__` function of a module. It can be launched until that module is disposed. */
export class Kernel<Args extends readonly KernelArgument[] = KernelArgument[]> extends FactoryMade {
  /** The name by which it was asked for. */
  readonly name: string;
  /** What every launch is checked against. */
  readonly parameters: readonly KernelParameter[];
  /** @internal */
  readonly uncloneable: symbol = UNCLONEABLE;
  readonly #module: Module;
  readonly #moduleLabel: string;
  readonly #native: bigint;
  /** The module's variables. Each launch uses them, and so keeps the module loaded. */
  readonly #variables: MemoryRange;
  readonly #noteChanged: () => void;
  readonly #limits: KernelLimits;
  readonly #config: ConfigBlock;
  readonly #arguments: ArgumentBlock;
  readonly #context: Context;
  readonly #connection: DriverConnection;
  /** The launch of whatever the two blocks hold, and the driver that it goes through. */
  #call!: () => NativeResult;
  #driver: RawDriver | undefined;
  #isBoundCooperative = false;
  /** Where the last launch ran, and that stream's `version` just after it. */
  #lastStream: StreamState | undefined;
  #lastVersion = 0;
  /** `Reference.releases` when the module and all the arguments were last found to be live. */
  #checkedAt = -1;
  /** What each of its threads needs. */
  readonly #stackBytes: number;

  /** @internal */
  constructor(module: Module, parts: KernelParts) {
    super();
    const { name, native, parameters, variables, readBlockTraits } = parts;
    const { state } = module.context;
    this.name = name;
    this.parameters = parameters;
    this.#module = module;
    this.#context = module.context;
    this.#connection = state;
    this.#moduleLabel = `The module of ${name}`;
    this.#native = native;
    this.#noteChanged = parts.noteChanged;
    this.#variables = variables;
    this.#limits = new KernelLimits(state, name, native, readBlockTraits);
    this.#stackBytes = this.#limits.attribute('localSizeBytes');
    this.#config = new ConfigBlock(state, this.#limits);
    this.#arguments = new ArgumentBlock(state, name, native, parameters, parts.pointees);
  }

  /** The module that holds it. */
  get module(): Module {
    return this.#module;
  }

  /** The driver's `CUfunction`. */
  get handle(): bigint {
    this.#checkLoaded();
    return this.#native;
  }

  /** Enqueues the kernel. A wrong shape or argument throws before anything runs. */
  launch(config: LaunchConfig, ...args: Args): void {
    const { releases } = Reference;
    // While nothing is disposed, what the last launch checked is still right.
    const isChecked = releases === this.#checkedAt;
    if (!isChecked && this.#module.disposed) this.#checkLoaded();
    const hasThreads = this.#config.pack(config);
    // `args` is only indexed here, so that V8 need not allocate it.
    this.#arguments.begin(args.length);
    for (let index = 0; index < args.length; index++) {
      const value = args[index];
      if (!(isChecked && this.#arguments.holds(index, value))) this.#arguments.pack(index, value);
    }
    this.#checkedAt = releases;
    const stream = this.#context.resolveStream(config.stream);
    if (!hasThreads) return;
    // A loop that repeats one launch has nothing new to wait for, or to log.
    const isRepeat =
      stream === this.#lastStream &&
      !this.#arguments.hasNewArrays &&
      stream.ordering.isUnchangedSince(this.#lastVersion);
    if (isRepeat) this.#enqueue();
    else this.#enqueueInOrder(stream);
  }

  #enqueueInOrder(stream: StreamState): void {
    this.#lastStream = undefined;
    stream.ordering.beginWork();
    stream.ordering.order(this.#variables, false);
    this.#arguments.orderOn(stream);
    this.#config.setStream(stream);
    if (this.#stackBytes > USUAL_STACK_BYTES) reserveStack(this.#connection, this.#stackBytes);
    if (debug.faults) this.#enqueueWatched(stream);
    else this.#enqueue();
    stream.ordering.note(this.#variables, false);
    if (capturing.current) {
      const parts = { native: this.#native, shape: this.#config.shape };
      const launch = capturing.current.work.addLaunch(parts, () => this.#arguments.noteOn(stream));
      noteLastNode(stream, launch);
      return;
    }
    this.#arguments.noteOn(stream);
    if (debug.faults) return;
    this.#lastStream = stream;
    this.#lastVersion = stream.ordering.version;
  }

  /** @internal Checks and packs a launch for a graph's node. The result holds until the next launch. */
  packForGraph(config: LaunchConfig | undefined, args: readonly unknown[]): PackedLaunch {
    if (config !== undefined) this.#config.pack(config);
    this.#arguments.begin(args.length);
    for (const [index, value] of args.entries()) this.#arguments.pack(index, value);
    const { address, buffer } = this.#arguments;
    return { shape: config && this.#config.shape, address, buffer, ranges: this.#ranges() };
  }

  /** Those of the packed arguments. */
  #ranges(): PackedLaunch['ranges'] {
    const ranges: PackedLaunch['ranges'] = [];
    const order = (range: MemoryRange, isWrite: boolean): void =>
      void ranges.push({ range, isWrite: isWrite || range.isAlwaysWritten });
    this.#arguments.orderOn({ ordering: { order } });
    return ranges;
  }

  #enqueue(): void {
    const isBound =
      this.#connection.direct === this.#driver &&
      this.#config.isCooperative === this.#isBoundCooperative;
    if (!isBound) this.#bind();
    const status = backlog.isActive ? this.#enqueueLater() : this.#call();
    if (status !== 0) this.#recover(status);
  }

  #enqueueLater(): 0 {
    const buffers = [this.#config.buffer, this.#arguments.buffer];
    const { lastCall } = backlog;
    this.#connection.callLater('cuLaunchKernelEx', this.#call, [this.#config.stream], buffers);
    followHeldWork(accessesOf(this.#ranges()), lastCall);
    return 0;
  }

  #enqueueWatched(stream: StreamState): void {
    if (!capturing.current) {
      launchAlone(stream, `the kernel ${this.name}`, () => this.#enqueue());
      return;
    }
    this.#enqueue();
    capturing.current.kernels.add(this.name);
  }

  #bind(): void {
    const { backend, direct } = this.#connection;
    const { isCooperative } = this.#config;
    // A cooperative launch is documented to take its arguments by pointers alone.
    const extraAddress = isCooperative ? undefined : this.#arguments.extraAddress;
    const call = direct.cuLaunchKernelEx.prepare(
      this.#config.address,
      this.#native,
      extraAddress ? 0n : this.#arguments.address,
      extraAddress ?? 0n,
    );
    this.#call = bindCall(backend, call);
    this.#driver = direct;
    this.#isBoundCooperative = isCooperative;
  }

  /** Setting the context costs a native call, so it is done only once a launch has missed it. */
  #recover(firstStatus: NativeResult): void {
    const { state } = this.#context;
    let status = firstStatus;
    if (isWrongContext(status as number)) {
      state.makeCurrent();
      status = this.#call();
    }
    if (status === 0) return;
    const log = `This came up at a launch of ${this.name}.`;
    throw state.failure('cuLaunchKernelEx', status as number, { log });
  }

  /** Asks the driver for one attribute, such as `numRegs` or `sharedSizeBytes`. */
  attribute(name: KernelAttribute): number {
    this.#checkLoaded();
    return this.#limits.attribute(name);
  }

  /** Sets an attribute that the driver lets be set, such as `preferredSharedMemoryCarveout`. */
  setAttribute(name: KernelAttribute, value: number): void {
    this.#checkLoaded();
    this.#noteChanged();
    this.#limits.setAttribute(name, checkInteger(value, 'value', -1, 2 ** 31 - 1));
  }

  /** The occupancy of a block: by default the one that `{ threads }` would use, or else the best. */
  occupancy(
    options: {
      readonly block?: Dimensions | undefined;
      readonly sharedBytes?: number | undefined;
    } = {},
  ): Occupancy {
    this.#checkLoaded();
    checkOptions(options, 'options', ['block', 'sharedBytes']);
    const limits = this.#limits;
    const { device } = this.#module.context;
    const { sharedBytes = 0 } = options;
    limits.allowSharedBytes(sharedBytes);
    const block = new Extent('block');
    block.read(
      options.block ?? limits.statedBlock(sharedBytes) ?? limits.bestBlockSize(sharedBytes),
      1,
    );
    limits.checkBlock(block);
    const blocksPerMultiprocessor = limits.blocksPerMultiprocessor(block.total, sharedBytes);
    const warpSize = device.attribute('warpSize');
    const threads = blocksPerMultiprocessor * Math.ceil(block.total / warpSize) * warpSize;
    return {
      blockSize: block.total,
      blocksPerMultiprocessor,
      residentBlocks: blocksPerMultiprocessor * device.attribute('multiprocessorCount'),
      ratio: threads / device.attribute('maxThreadsPerMultiprocessor'),
    };
  }

  #checkLoaded(): void {
    checkNotDisposed(this.#module, this.#moduleLabel);
  }
}

inspectAs(
  Kernel,
  ({ name, parameters }) => ({ name, parameters: spellParameters(parameters) }),
  ({ module }) => module.disposed,
);
