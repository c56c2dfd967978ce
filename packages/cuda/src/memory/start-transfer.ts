import { inWorker } from '@warpline/core/internal';
import { copyOnHost } from './host-copy.ts';
import { findLocked, type LockedRange } from './host-memory.ts';
import { lateDownloads } from './host-uses.ts';
import { partSize, type Slot } from './staging.ts';
import { Transfer } from './transfer.ts';
import { deviceRangeOf, type TransferRequest } from './transfer-request.ts';

/** A wait for a copy spins longer by the time that the copy may take, up to a limit. */
const SLOW_BUS_BYTES_PER_MS = 1e7;
const LONGEST_CROSSING_MS = 0.1;

/** The page-locked memory that the device can copy directly, if the host array is such. */
function directRange({ host, direction }: TransferRequest): LockedRange | undefined {
  const locked = findLocked(host);
  // A Worker's own memory is freed when it is terminated, and the device would go on writing.
  return locked?.isRegistered && inWorker() && direction === 'download' ? undefined : locked;
}

/** Where the host's side of the copy is: the array itself, or a slot. */
function routeOf(request: TransferRequest): LockedRange | Slot {
  const { stream, shape, direction } = request;
  const isLinearUpload = direction === 'upload' && shape.rows === 1;
  return (
    directRange(request) ??
    stream.context.staging.slotFor(stream, shape.rows * shape.rowBytes, isLinearUpload)
  );
}

/** Enqueues a linear copy whose numbers are known to be right. */
function enqueueLinear(
  { direction, stream, device, shape }: TransferRequest,
  onHost: bigint,
): void {
  const { context } = stream;
  const isUpload = direction === 'upload';
  const { offset } = isUpload ? shape.target : shape.source;
  const onDevice = offset === 0 ? device.address : device.address + BigInt(offset);
  context.makeCurrent();
  const status = isUpload
    ? context.raw.cuMemcpyHtoDAsync_v2.unchecked(onDevice, onHost, shape.rowBytes, stream.native)
    : context.raw.cuMemcpyDtoHAsync_v2.unchecked(onHost, onDevice, shape.rowBytes, stream.native);
  if (status === 0) return;
  throw context.failure(`cuMemcpy${isUpload ? 'HtoD' : 'DtoH'}Async_v2`, status as number);
}

/** Starts a copy that nobody waits for. */
export function startTransfer(request: TransferRequest): Transfer {
  return new Transfer({ ...request, after: lateDownloads.of(request.host) }, routeOf(request));
}

/**
 * Starts a copy that somebody waits for. Most small ones are over within moments and need no
 * `Transfer`, whose steps would take as long as the copy: those give undefined.
 */
export function runTransfer(request: TransferRequest): Transfer | undefined {
  const { direction, stream, device, shape, signal } = request;
  if (lateDownloads.of(request.host)) return startTransfer(request);
  const { usage } = device.block;
  const route = routeOf(request);
  const slot = 'bytes' in route ? route : undefined;
  const isOnePart =
    !slot || (!slot.lastTransfer && shape.rowBytes <= partSize(slot, shape.rowBytes));
  if (!isOnePart && !slot.lastTransfer) stream.context.backend.expectCopy?.();
  if (!isOnePart || shape.rows > 1 || signal || usage.pendingTransfer || request.conversion) {
    return new Transfer(request, route);
  }

  const { backend } = stream.context;
  const isUpload = direction === 'upload';
  const onHost = isUpload ? shape.source : shape.target;
  const range = deviceRangeOf(request);
  stream.ordering.beginWork();
  stream.ordering.orderHostCopy(range, isUpload);
  if (slot && isUpload) copyOnHost(backend, request, slot, 0, shape);
  enqueueLinear(request, slot ? slot.address : route.address + BigInt(onHost.offset));
  stream.ordering.note(range, isUpload);
  const crossingMs = Math.min(shape.rowBytes / SLOW_BUS_BYTES_PER_MS, LONGEST_CROSSING_MS);
  if (!stream.guard(() => stream.drainsSoon(crossingMs))) return new Transfer(request, route, true);
  if (slot && !isUpload) copyOnHost(backend, request, slot, 0, shape);
  return undefined;
}
