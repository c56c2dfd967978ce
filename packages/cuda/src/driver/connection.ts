import type { Backend, NativeCall, NativeError } from '@warpline/core';
import { checkStatuses, type HandleOwner, type RefCount } from '@warpline/core/internal';
import type { Device } from '../device.ts';
import { type Driver, type RawDriver, rawDriver } from './driver.ts';
import { driverFailure, type FailureDetails } from './failures.ts';
import { type DriverRegistry, driverRegistry } from './registry.ts';

/** Makes driver calls in one context. It knows nothing of that context's streams or memory. */
export abstract class DriverConnection implements HandleOwner {
  readonly device: Device;
  /** The primary `CUcontext`. */
  readonly native: bigint;
  /** Keeps the context alive. Each object that is made in it holds this. */
  abstract readonly refCount: RefCount;
  readonly registry: DriverRegistry = driverRegistry(this);
  #connection: { backend: Backend; raw: RawDriver; cu: Driver };

  constructor(backend: Backend, device: Device, native: bigint) {
    this.device = device;
    this.native = native;
    this.#connection = this.#connect(backend);
  }

  get backend(): Backend {
    return this.#connection.backend;
  }

  /** The driver with statuses unchecked, and with no context made current. */
  get raw(): RawDriver {
    return this.#connection.raw;
  }

  /** The driver, with this context current. Use it at once: other code may switch contexts. */
  get cu(): Driver {
    this.makeCurrent();
    return this.#connection.cu;
  }

  get scope(): NonNullable<HandleOwner['scope']> {
    return { enter: this.raw.cuCtxSetCurrent, handle: this.native };
  }

  makeCurrent(): void {
    const status = this.raw.cuCtxSetCurrent.unchecked(this.native);
    if (status !== 0) throw this.failure('cuCtxSetCurrent', status as number);
  }

  useBackend(backend: Backend): void {
    this.#connection = this.#connect(backend);
  }

  failure(functionName: string, status: number, details?: FailureDetails): NativeError {
    return driverFailure(functionName, status, { ...details, ordinal: this.device.ordinal });
  }

  /** Makes a slow driver call on a background thread, in this context, and gives its status. */
  async runInBackground(call: NativeCall): Promise<number> {
    const makeCurrent = this.raw.cuCtxSetCurrent.prepare(this.native);
    this.refCount.retain();
    try {
      // The status of cuCtxSetCurrent is ignored: whatever `call` created must reach the caller.
      const [, status] = await this.backend.run([makeCurrent, call]);
      return status as number;
    } finally {
      this.refCount.release();
    }
  }

  #connect(backend: Backend): { backend: Backend; raw: RawDriver; cu: Driver } {
    const raw = rawDriver(backend);
    return { backend, raw, cu: checkStatuses(raw, (name, status) => this.failure(name, status)) };
  }
}
