import { type Backend, type HostArray, NativeError, WarplineError } from '@warpline/core';
import { fromCString, outWord, RefCount } from '@warpline/core/internal';
import type { DeviceMode } from '../../modes.ts';
import { withScalarPointers } from '../../native/scalar-pointers.ts';
import { CUDA_GROUP_LIMITS, type GroupLimits } from '../../okl/launch/group-shape.ts';
import { atExit } from '../at-exit.ts';
import { type Compiler, checkOpenMp, findCompiler } from '../cpu/compiler.ts';
import { hostFacts, processorName } from '../cpu/engine.ts';
import type {
  BuildRequest,
  Engine,
  EngineFacts,
  MemoryKind,
  Queue,
  Runnable,
  Storage,
} from '../engine.ts';
import { checkBufferSize, chooseDevice, type DeviceFacts } from '../opencl/devices.ts';
import { WorkList } from '../ordered/work-list.ts';
import { Allocator } from './allocator.ts';
import { type BuildTarget, withBuild } from './building.ts';
import { type Libocca, loadShim, prepareLibocca } from './library.ts';
import { type ModeTraits, TRAITS } from './modes.ts';
import { prepareNativeSource } from './native-source.ts';
import { createQueue } from './queue.ts';
import { LiboccaRunnable, layoutOf } from './runnable.ts';
import { type Shim, ShimStatus, type Tracked } from './shim.ts';
import { prepareSource } from './source.ts';
import type { LiboccaStorage, StorageContext } from './storage.ts';
import { NativeStream } from './stream.ts';

function describeDevice(shim: Shim, native: bigint): { name: string; totalBytes: number } {
  const text = new Uint8Array(256);
  const total = outWord((out) => shim.call('describe', native, out, text, text.length));
  return { name: fromCString(text).trim(), totalBytes: Number(total) };
}

class LiboccaEngine implements Engine, StorageContext, BuildTarget {
  readonly kind = 'libocca';
  readonly refCount: RefCount;
  readonly work = new WorkList();
  readonly stream: NativeStream = new NativeStream(this);
  readonly defaultQueue: Queue;
  readonly libocca: Libocca;
  readonly mode: DeviceMode;
  readonly name: string;
  readonly native: bigint;
  readonly opening: BuildTarget['opening'];
  readonly traits: ModeTraits;
  readonly facts: EngineFacts;
  readonly limits: GroupLimits | undefined;
  shim: Shim;
  readonly #allocator: Allocator;
  readonly #device: Tracked;
  readonly #openCl: DeviceFacts | undefined;
  #hasHalfMadeMemory = false;

  /** `openCl` is the same device, as the driver describes it. */
  constructor(
    shim: Shim,
    libocca: Libocca,
    mode: DeviceMode,
    properties: object,
    openCl: DeviceFacts | undefined,
  ) {
    this.shim = shim;
    this.libocca = libocca;
    this.mode = mode;
    this.#openCl = openCl;
    this.traits = TRAITS[mode];
    this.opening = [this.traits.name, JSON.stringify(properties)];
    this.#device = shim.track('device', (out) => shim.call('open', ...this.opening, out));
    this.native = this.#device.native;
    const { onHost } = this.traits;
    // A driver may run kernels on threads of this process, and crash if it ends under them.
    const forget = onHost ? undefined : atExit(() => this.#finishQuietly());
    const free = (): void => {
      forget?.();
      this.untrack();
      if (!this.#hasHalfMadeMemory && this.stream.mayFree)
        this.shim.call('free_device', this.native);
    };
    this.refCount = new RefCount(free);
    try {
      const { name, totalBytes } = onHost
        ? { name: processorName(), totalBytes: 0 }
        : describeDevice(shim, this.native);
      this.name = name;
      const { hasAddresses } = this.traits;
      const viewAlignment = openCl?.subBufferAlignment ?? 1;
      this.facts = onHost
        ? hostFacts()
        : { totalBytes, arch: name, hasSeparateMemorySpace: true, hasAddresses, viewAlignment };
      this.limits = onHost ? undefined : (openCl?.limits ?? CUDA_GROUP_LIMITS);
      this.#allocator = new Allocator(this, name, totalBytes);
    } catch (error) {
      this.refCount.release();
      throw error;
    }
    this.defaultQueue = createQueue(this, RefCount.none);
  }

  get backend(): Backend {
    return this.shim.backend;
  }

  get isIdle(): boolean {
    return this.stream.isIdle;
  }

  pause(): Promise<void> {
    return this.stream.pause();
  }

  noteFailedAllocation(): void {
    if (!this.#openCl || this.shim.canFreeAfterFailure) return;
    this.#hasHalfMadeMemory = true;
    this.untrack();
  }

  untrack(): void {
    this.#device.untrack();
  }

  async useBackend(backend: Backend): Promise<void> {
    this.shim = await loadShim(backend, this.libocca);
  }

  createQueue(): Queue {
    return createQueue(this, this.refCount);
  }

  allocate(_: Queue, byteLength: number, kind: MemoryKind): Storage {
    if (this.#openCl) checkBufferSize(this.#openCl, byteLength);
    return this.#allocator.allocate(byteLength, kind, () => {
      this.work.completeAll();
      this.stream.finishSync();
    });
  }

  allocateTemporary(byteLength: number): LiboccaStorage {
    // This is called from inside a job of the work list, so the list cannot be completed here.
    return this.#allocator.allocate(byteLength, 'device', () => this.stream.finishSync());
  }

  wrapHost(data: HostArray): Storage {
    return this.#allocator.wrapHost(data);
  }

  wrapNative(native: bigint, byteLength: number): Storage {
    return this.#allocator.wrapNative(native, byteLength);
  }

  async build(request: BuildRequest): Promise<Runnable> {
    const source = (request.isNative ? prepareNativeSource : prepareSource)(request, this.mode);
    const compiler = await compilerFor(this.backend, this.mode, request.compiler);
    const layout = layoutOf(source, this.mode);
    const { slots } = layout;
    const native = await withBuild(this, request, source, compiler, (kernel) =>
      outWord((out) =>
        this.shim.call('build', this.native, ...kernel, slots, slots.length / 2, out),
      ),
    );
    const runnable = new LiboccaRunnable(this, native, source, layout);
    return source.native?.language === 'c' ? withScalarPointers(this, runnable) : runnable;
  }

  #finishQuietly(): void {
    try {
      this.stream.finishSync();
    } catch {
      // Only those who wait for a result are told of a failure.
    }
  }
}

/** In the GPU modes libocca has its own default, such as `hipcc`. */
async function compilerFor(
  backend: Backend,
  mode: DeviceMode,
  named: string | undefined,
): Promise<Compiler | undefined> {
  if (!TRAITS[mode].onHost) return named === undefined ? undefined : findCompiler(backend, named);
  // As in libocca itself, OCCA_CXX takes precedence over the `compiler` property.
  const compiler = await findCompiler(backend, process.env.OCCA_CXX || named);
  // Without OpenMP support, libocca would only print a warning and run the kernels serially.
  if (mode === 'OpenMP') await checkOpenMp(backend, compiler);
  return compiler;
}

/** Which device of a mode is wanted, and the compiler that was named for it. */
export interface LiboccaChoice {
  readonly index: number | undefined;
  readonly platformIndex: number | undefined;
  readonly compiler: string | undefined;
}

/** Opens a device of the installed libocca. A mode that it lacks is an error. */
export async function openLibocca(
  mode: DeviceMode,
  backend: Backend,
  { index = 0, platformIndex = 0, compiler }: LiboccaChoice,
): Promise<Engine> {
  const libocca = await prepareLibocca(backend, TRAITS[mode].onHost ? compiler : undefined);
  if (TRAITS[mode].onHost) await compilerFor(backend, mode, compiler);
  const shim = await loadShim(backend, libocca);
  const openCl =
    mode === 'OpenCL' ? await chooseDevice(backend, { index, platformIndex }) : undefined;
  try {
    const properties = { device_id: index, platform_id: platformIndex };
    return new LiboccaEngine(shim, libocca, mode, properties, openCl);
  } catch (cause) {
    if (!(cause instanceof NativeError)) throw cause;
    const problem =
      cause.status === ShimStatus.NO_SUCH_MODE
        ? `has no ${mode} mode: it was built without it, or its driver does not start`
        : `cannot open that ${mode} device: ${cause.log}`;
    throw new WarplineError('NO_DEVICE', `libocca (${libocca.path}) ${problem}`, { cause });
  }
}
