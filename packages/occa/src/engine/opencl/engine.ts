import { ArgumentError, type Backend, type HostArray } from '@warpline/core';
import {
  CleanupEntry,
  cleanUpEndedWorkers,
  HANDLE,
  inWorker,
  outWord,
  RefCount,
  type TrackedHandle,
} from '@warpline/core/internal';
import * as CL from '../../generated/opencl-constants.ts';
import { prepareNative } from '../../native/compile.ts';
import { compileOkl } from '../../okl/compile.ts';
import { Budget, hostBudget } from '../budget.ts';
import { pickKernel } from '../building.ts';
import type {
  BuildRequest,
  Engine,
  EngineFacts,
  MemoryKind,
  Queue,
  Runnable,
  Storage,
} from '../engine.ts';
import { GpuRunnable } from '../gpu/runnable.ts';
import { allocateOnHeap, retainHostArray } from '../host-arrays.ts';
import { OpenClBuffer } from './buffer.ts';
import { checkBufferSize, type DeviceFacts, engineFactsOf } from './devices.ts';
import { OpenClFunction } from './function.ts';
import {
  type OpenCl,
  type OpenClRegistry,
  openClFailure,
  openClOf,
  openClRegistry,
  queryNumber,
  writing,
} from './library.ts';
import { NativeOpenClKernel } from './native-kernel.ts';
import { buildProgram } from './program.ts';
import { type OpenClContext, OpenClQueue } from './queue.ts';
import { Releases } from './releases.ts';
import { flushEnqueuedFrees } from './staging.ts';
import { OpenClStorage } from './storage.ts';

/** By device id, since all contexts on a device share its memory. */
const budgets = new Map<bigint, Budget>();

function budgetOf({ id, name, isCpu, globalBytes }: DeviceFacts): Budget {
  if (isCpu) return hostBudget;
  // The driver needs some for itself, and does not say how much is free.
  const budget = budgets.get(id) ?? new Budget(`on ${name}`, (live) => 0.95 * globalBytes - live);
  budgets.set(id, budget);
  return budget;
}

class OpenClEngine implements Engine, OpenClContext {
  readonly kind = 'builtin';
  readonly mode = 'OpenCL';
  readonly refCount: RefCount;
  readonly name: string;
  readonly facts: EngineFacts;
  readonly native: bigint;
  readonly device: DeviceFacts;
  readonly defaultQueue: OpenClQueue;
  readonly root: RefCount;
  readonly registry: OpenClRegistry = openClRegistry(this);
  readonly budget: Budget;
  readonly releases: Releases = new Releases(this);
  readonly queues = new Set<OpenClQueue>();
  backend: Backend;

  constructor(backend: Backend, device: DeviceFacts, context: CleanupEntry) {
    this.backend = backend;
    this.device = device;
    this.name = device.name;
    this.facts = engineFactsOf(device);
    this.native = context.handle;
    this.budget = budgetOf(device);
    this.root = new RefCount(() => {
      const status = context.release(this.raw.clReleaseContext.unchecked, this.native);
      if (status !== 0) throw openClFailure('clReleaseContext', status as number);
    });
    try {
      this.defaultQueue = new OpenClQueue(this, this.root);
    } finally {
      this.root.release();
    }
    this.refCount = this.defaultQueue.refCount;
  }

  get raw(): OpenCl['raw'] {
    return openClOf(this.backend).raw;
  }

  get cl(): OpenCl['cl'] {
    return openClOf(this.backend).cl;
  }

  async useBackend(backend: Backend): Promise<void> {
    openClOf(backend);
    this.backend = backend;
  }

  createQueue(): Queue {
    return new OpenClQueue(this, this.refCount);
  }

  /** Blocks until the frees that wait for work in flight have happened. */
  settle(): void {
    for (const queue of this.queues) queue.flushCopies();
    flushEnqueuedFrees(this);
    cleanUpEndedWorkers(this.backend);
  }

  allocate(_: Queue, byteLength: number, kind: MemoryKind): Storage {
    checkBufferSize(this.device, byteLength);
    if (kind === 'device') {
      const buffer = OpenClBuffer.allocate(this, byteLength, () => this.settle());
      return new OpenClStorage(this, buffer, true);
    }
    const { host, refCount } = allocateOnHeap(this, byteLength);
    return new OpenClStorage(this, OpenClBuffer.over(this, host, refCount));
  }

  wrapHost(data: HostArray): Storage {
    return new OpenClStorage(
      this,
      OpenClBuffer.over(this, data, retainHostArray(data, this.refCount)),
    );
  }

  wrapNative(native: bigint, byteLength: number): Storage {
    const { cl } = this;
    if (
      outWord((out) => cl.clGetMemObjectInfo(native, CL.CL_MEM_CONTEXT, 8, out, null)) !==
      this.native
    ) {
      throw new ArgumentError('address', "a cl_mem of this device's context", 'one of another');
    }
    const size = queryNumber((...rest) => cl.clGetMemObjectInfo(native, CL.CL_MEM_SIZE, ...rest));
    if (byteLength > size)
      throw new ArgumentError('length', `within the buffer's ${size} bytes`, `${byteLength} bytes`);
    const reference = this.registry.own('clReleaseMemObject', (out) => {
      cl.clRetainMemObject(native);
      out[0] = native;
    });
    return new OpenClStorage(this, new OpenClBuffer(this, reference, this.refCount.retain()));
  }

  async build(request: BuildRequest): Promise<Runnable> {
    const { source, name, compilerFlags } = request;
    const { limits } = this.device;
    const native = request.isNative ? prepareNative(request, this.mode) : undefined;
    const compilation = native ?? compileOkl(source, this.mode, { name, limits });
    const kernel = pickKernel(compilation, name);
    const references: TrackedHandle[] = [];
    const refCount = new RefCount(() => {
      for (const { release } of references.reverse()) release();
    }, this.refCount);
    try {
      const flags = [...(native?.searchFlags ?? []), ...compilerFlags];
      const built = await buildProgram(this, compilation, flags);
      references.push(built);
      const create = (symbol: string): bigint => {
        const reference = this.registry.own(
          'clReleaseKernel',
          writing('clCreateKernel', (status) =>
            this.raw.clCreateKernel(built.native, symbol, status),
          ),
        );
        references.push(reference);
        return reference.native;
      };
      if (native) return new NativeOpenClKernel(this, create(kernel.name), native, refCount);
      const functions = (kernel.host?.kernels ?? []).map(
        (each) => new OpenClFunction(this, create(each.symbol), each),
      );
      return new GpuRunnable(this, kernel, { refCount, functions, compilation, limits });
    } catch (error) {
      refCount.release();
      throw error;
    }
  }
}

/** Starts using a device. Its context is made off the main thread. */
export async function openOpenCl(backend: Backend, device: DeviceFacts): Promise<Engine> {
  const { clCreateContext: create, clReleaseContext: release } = openClOf(backend).raw;
  const status = new Int32Array(1);
  const args = [null, 1, BigUint64Array.of(device.id), null, null, status] as const;
  const context = new CleanupEntry(backend, () => ({
    stage: 'root',
    call: release.prepare(HANDLE),
  }));
  await context.fillInBackground(async (out) => {
    // A Worker calls synchronously: a background call's result would be lost if it were terminated.
    out[0] = inWorker()
      ? create(...args)
      : ((await backend.run([create.prepare(...args)]))[0] as bigint);
    if (status[0] !== 0) throw openClFailure('clCreateContext', status[0] as number);
  });
  return new OpenClEngine(backend, device, context);
}
