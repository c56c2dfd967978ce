import {
  type Backend,
  type NativeCall,
  NativeError,
  type RunCalls,
  WarplineError,
} from '@warpline/core';
import { dottedVersion, fromCString, OLDEST_CUDNN, statusName } from '@warpline/core/library';
import {
  cudnnStatus_t,
  type dnnInterface,
  type Interfaces,
  interfacesOf,
} from '@warpline/core/raw';
import { type BoundLibrary, Library, type LibraryContext } from '@warpline/cuda/library';

const LOG_BYTES = 4096;

/** Every function of cuDNN. Most return a status. */
export type RawCudnn = Interfaces['dnn'];

/** Opens cuDNN through a backend. */
export function rawCudnn(backend: Backend): RawCudnn {
  return interfacesOf(backend).dnn;
}

/** The loaded cuDNN's version, such as `9.12.0`. Refuses one that is too old. */
export function cudnnVersion(backend: Backend): string {
  const code = Number(rawCudnn(backend).cudnnGetVersion());
  const version = dottedVersion(code);
  if (code >= OLDEST_CUDNN) return version;
  throw new WarplineError(
    'UNSUPPORTED',
    `cuDNN ${version} is too old. Install ${dottedVersion(OLDEST_CUDNN)} or newer, as \`npx warpline install cudnn\` does, or name its folder in WARPLINE_LIBRARY_PATH.`,
  );
}

function ownFailure(functionName: string, status: number, log: Uint8Array): NativeError {
  const isShortage = status === cudnnStatus_t.CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  const isUnsupported =
    Math.floor(status / 1000) * 1000 === cudnnStatus_t.CUDNN_STATUS_NOT_SUPPORTED;
  return new NativeError(
    { functionName, status, statusName: statusName(cudnnStatus_t, status), log: fromCString(log) },
    isShortage ? 'OUT_OF_MEMORY' : isUnsupported ? 'UNSUPPORTED' : 'NATIVE_FAILURE',
  );
}

/**
 * The backend and context for cuDNN calls. Both are read on each call, as the backend can change.
 */
export interface Connection {
  readonly backend: Backend;
  /** Undefined when planning for a GPU's profile, without the device itself. */
  readonly context?: LibraryContext;
}

const cudnn = new Library<typeof dnnInterface>({
  open: rawCudnn,
  failure(functionName, status, backend) {
    // cuDNN keeps its explanation on the thread whose call failed.
    const log = new Uint8Array(LOG_BYTES);
    rawCudnn(backend).cudnnGetLastErrorString(log, log.length);
    return ownFailure(functionName, status, log);
  },
  destructors: { cudnnDestroy: 'parent' },
  calls: {
    immediate: /^cudnnBackend(CreateDescriptor|[SG]etAttribute|Finalize)$/,
    setting: /^cudnnSetStream$/,
    enqueuing: /^cudnnBackendExecute$/,
  },
});

export type BoundCudnn = BoundLibrary<typeof dnnInterface>;

/** cuDNN's checked functions, and the owner of its handles and descriptors. */
export function cudnnOf(connection: Connection): BoundCudnn {
  return cudnn.in(connection.context ?? connection);
}

/** Makes a slow call on a background thread. The explanation of a failure is read there too. */
export async function callInBackground<Name extends keyof RawCudnn>(
  connection: Connection,
  name: Name,
  ...args: Parameters<RawCudnn[Name]['prepare']>
): Promise<void> {
  const { backend, context } = connection;
  context?.checkNoKnownFault();
  const raw = rawCudnn(backend);
  const log = new Uint8Array(LOG_BYTES);
  const readLog = raw.cudnnGetLastErrorString.prepare(log, log.length);
  const call = (raw[name].prepare as (...values: unknown[]) => NativeCall)(...args);
  // The first read discards what an earlier call left on that thread.
  const work = (run: RunCalls): ReturnType<RunCalls> => run([readLog, call, readLog]);
  const status =
    context && name === 'cudnnCreate'
      ? await context.runWhileIdle(call, { before: readLog, after: readLog })
      : (await (context ?? backend).withThread(work))[1];
  if (status !== 0) throw context?.findFault() ?? ownFailure(name, status as number, log);
}
