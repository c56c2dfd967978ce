import {
  type Backend,
  type NativeCall,
  NativeError,
  type RunCalls,
  WarplineError,
} from '@warpline/core';
import {
  type CheckedInterface,
  checkStatuses,
  dottedVersion,
  fromCString,
  HandleRegistry,
  OLDEST_CUDNN,
  perBackend,
  statusName,
} from '@warpline/core/internal';
import {
  cudnnStatus_t,
  type dnnInterface,
  type Interfaces,
  interfacesOf,
} from '@warpline/core/raw';
import { type ContextState, checkNoKnownFault, deviceFaultIn } from '@warpline/cuda/internal';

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
    `cuDNN ${version} is too old. Install ${dottedVersion(OLDEST_CUDNN)} or newer, and name its folder in WARPLINE_LIBRARY_PATH.`,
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
  readonly context?: ContextState;
}

function failure(
  { context }: Connection,
  functionName: string,
  status: number,
  log: Uint8Array,
): WarplineError {
  return (context && deviceFaultIn(context)) ?? ownFailure(functionName, status, log);
}

/** The error for a call that has just failed on this thread, where cuDNN keeps its explanation. */
function failureHere(connection: Connection, functionName: string, status: number): WarplineError {
  const log = new Uint8Array(LOG_BYTES);
  rawCudnn(connection.backend).cudnnGetLastErrorString(log, log.length);
  return failure(connection, functionName, status, log);
}

type CheckedCudnn = CheckedInterface<typeof dnnInterface>;

const checked = new WeakMap<Connection, (backend: Backend) => CheckedCudnn>();

/** The same functions, throwing with cuDNN's own explanation where the status is not success. */
export function checkedCudnn(connection: Connection): CheckedCudnn {
  let through = checked.get(connection);
  if (!through) {
    through = perBackend((backend) =>
      checkStatuses(rawCudnn(backend), (name, status) => failureHere(connection, name, status)),
    );
    checked.set(connection, through);
  }
  return through(connection.backend);
}

type CudnnRegistry = HandleRegistry<Extract<keyof RawCudnn, `cudnn${string}Destroy${string}`>>;

const registries = new WeakMap<Connection, CudnnRegistry>();

/** The registry through which a connection creates and destroys its handles and descriptors. */
export function registryOf(connection: Connection): CudnnRegistry {
  let registry = registries.get(connection);
  if (!registry) {
    registry = new HandleRegistry(connection.context ?? connection, {
      open: rawCudnn,
      stages: { cudnnDestroy: 'containers' },
      failure: (name, status) => failureHere(connection, name, status),
    });
    registries.set(connection, registry);
  }
  return registry;
}

/**
 * Makes the context current. It is a separate batch so that a failure stops the cuDNN call, which
 * would otherwise run in whatever context the thread had before.
 */
async function enter(context: ContextState, run: RunCalls): Promise<void> {
  const [status] = await run([context.raw.cuCtxSetCurrent.prepare(context.native)]);
  if (status !== 0) throw context.failure('cuCtxSetCurrent', status as number);
}

/** Makes a slow call on a background thread. The explanation of a failure is read there too. */
export async function callInBackground<Name extends keyof RawCudnn>(
  connection: Connection,
  name: Name,
  ...args: Parameters<RawCudnn[Name]['prepare']>
): Promise<void> {
  const { backend, context } = connection;
  if (context) checkNoKnownFault(context);
  const raw = rawCudnn(backend);
  const log = new Uint8Array(LOG_BYTES);
  const readLog = raw.cudnnGetLastErrorString.prepare(log, log.length);
  const call = (raw[name].prepare as (...values: unknown[]) => NativeCall)(...args);
  const [, status] = await backend.withThread(async (run) => {
    if (context) await enter(context, run);
    // The first read discards what an earlier call left on that thread.
    return run([readLog, call, readLog]);
  });
  if (status !== 0) throw failure(connection, name, status as number, log);
}
