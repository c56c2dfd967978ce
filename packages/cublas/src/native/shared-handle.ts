import type { Backend } from '@warpline/core';
import { HandleRegistry, perBackend, withAllCaptureLocks } from '@warpline/core/internal';
import { type ContextState, deviceFaultIn, type StreamState } from '@warpline/cuda/internal';
import { cublasMath_t, cublasPointerMode_t } from '../generated/cublas-constants.ts';
import { Launcher } from '../kernels/launcher.ts';
import {
  type CheckedLibraries,
  checkedLibraries,
  cublasFailure,
  rawCublas,
  rawCublasLt,
} from './library.ts';
import { ResultSlots } from './result-slots.ts';
import type { Workspace } from './workspaces.ts';

/** Where the scalars that a call reads or writes through pointers lie. */
export type ScalarPlace = 'host' | 'device';

/** No TF32, and partial sums of 16-bit products are kept in f32. */
const MATH_MODE = cublasMath_t.CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;

const handles = new WeakMap<ContextState, Promise<SharedHandle>>();

function failureIn(context: ContextState): (functionName: string, status: number) => Error {
  return (functionName, status) => deviceFaultIn(context) ?? cublasFailure(functionName, status);
}

/** cuBLASLt's descriptors, by the functions that destroy them. */
export type LtRegistry =
  HandleRegistry<`cublasLt${'MatmulDesc' | 'MatmulPreference' | 'MatrixLayout'}Destroy`>;

/**
 * The one `cublasHandle_t` of a context, which cuBLASLt takes as well. Destroying a handle waits
 * for the whole device, which `dispose` must not do, so it lasts as long as the context and each
 * call sets it up for itself.
 */
export class SharedHandle {
  readonly context: ContextState;
  readonly native: bigint;
  readonly resultSlots: ResultSlots;
  readonly launcher: Launcher;
  readonly ltRegistry: LtRegistry;
  /**
   * Set once raw calls may have changed the handle's settings. Every call then reapplies them all.
   */
  exposed = false;
  readonly #librariesFor: (backend: Backend) => CheckedLibraries;
  #settings: { stream: StreamState; workspace: Workspace } | undefined;
  #scalars: ScalarPlace | undefined;

  private constructor(context: ContextState, native: bigint) {
    this.context = context;
    this.native = native;
    this.resultSlots = new ResultSlots(context);
    this.launcher = new Launcher(context);
    const failure = failureIn(context);
    this.#librariesFor = perBackend((backend) => checkedLibraries(backend, failure));
    this.ltRegistry = new HandleRegistry(context, { open: rawCublasLt, failure });
  }

  /**
   * The context's handle, made on first use. Retain the context until this resolves. Failure is not
   * cached.
   */
  static of(context: ContextState): Promise<SharedHandle> {
    let handle = handles.get(context);
    if (!handle) {
      handle = SharedHandle.#create(context);
      handles.set(context, handle);
      handle.catch(() => handles.delete(context));
    }
    return handle;
  }

  static async #create(context: ContextState): Promise<SharedHandle> {
    const failure = failureIn(context);
    const registry = new HandleRegistry<'cublasDestroy_v2'>(context, {
      open: rawCublas,
      stages: { cublasDestroy_v2: 'synchronizing' },
      failure,
    });
    const native = await registry.createInBackground('cublasDestroy_v2', async (out) => {
      const create = rawCublas(context.backend).cublasCreate_v2.prepare(out);
      const status = await context.runInBackground(create);
      if (status !== 0) throw failure('cublasCreate_v2', status);
    });
    context.atEnd(() =>
      withAllCaptureLocks(context.backend, () => registry.release('cublasDestroy_v2', native)),
    );
    return new SharedHandle(context, native);
  }

  /** The libraries, bound through the context's current backend. */
  get libraries(): CheckedLibraries {
    return this.#librariesFor(this.context.backend);
  }

  /** Makes the context current and sets the handle up for the next call. */
  configure(stream: StreamState, workspace: Workspace, scalars: ScalarPlace): void {
    const { blas } = this.libraries;
    const { native, exposed } = this;
    this.context.makeCurrent();
    if (exposed || this.#settings?.stream !== stream || this.#settings.workspace !== workspace) {
      this.#settings = undefined;
      blas.cublasSetMathMode(native, MATH_MODE);
      // Setting the stream makes cuBLAS forget the workspace.
      blas.cublasSetStream_v2(native, stream.native);
      blas.cublasSetWorkspace_v2(native, workspace.address, workspace.byteLength);
      this.#settings = { stream, workspace };
    }
    if (exposed || this.#scalars !== scalars) {
      const { CUBLAS_POINTER_MODE_HOST: host, CUBLAS_POINTER_MODE_DEVICE: device } =
        cublasPointerMode_t;
      blas.cublasSetPointerMode_v2(native, scalars === 'host' ? host : device);
      this.#scalars = scalars;
    }
  }
}
