import { ArgumentError, type Backend, type BackendChoice, WarplineError } from '@warpline/core';
import {
  bindInterface,
  checkOptions,
  describe,
  driverCudaVersion,
  FactoryMade,
  fromCString,
  inspectAs,
  inWorker,
  openDriver,
  outInt,
  outWord,
  runOnAnyThread,
} from '@warpline/core/internal';
import { CUdevice_attribute, CUresult, contextInterface } from '@warpline/core/raw';
import { resolveBackend } from './backends.ts';
import { checkedDriver, type Driver, rawDriver } from './driver/driver.ts';
import { byMemberName, type MemberName } from './driver/enum-names.ts';
import { driverFailure } from './driver/failures.ts';

/** A `CU_DEVICE_ATTRIBUTE_*` of the driver in camel case, such as `multiprocessorCount`. */
export type DeviceAttribute = MemberName<typeof CUdevice_attribute, 'CU_DEVICE_ATTRIBUTE_'>;

const attributeCode = byMemberName(
  CUdevice_attribute,
  'CU_DEVICE_ATTRIBUTE_',
  "a device attribute, such as 'multiprocessorCount'",
);

/** A GPU. It describes the hardware and owns nothing. */
export class Device extends FactoryMade {
  /** Its number among the visible devices. */
  readonly ordinal: number;
  /** The product's name. */
  readonly name: string;
  /** As `nvidia-smi -L` prints it. */
  readonly uuid: string;
  /** The size of its memory. */
  readonly totalBytes: number;
  /** Such as `{ major: 9, minor: 0 }`. */
  readonly computeCapability: { readonly major: number; readonly minor: number };
  /** What to compile for, such as `sm_90`. */
  readonly arch: `sm_${number}`;
  readonly #cu: Driver;
  readonly #id: number;

  /** @internal */
  constructor(backend: Backend, ordinal: number) {
    super();
    const cu = checkedDriver(backend);
    const id = outInt((out) => cu.cuDeviceGet(out, ordinal));
    this.#cu = cu;
    this.#id = id;
    this.ordinal = ordinal;
    const text = Buffer.alloc(256);
    cu.cuDeviceGetName(text, text.length, id);
    this.name = fromCString(text);
    cu.cuDeviceGetUuid_v2(text, id);
    this.uuid = text
      .toString('hex', 0, 16)
      .replace(/^(.{8})(.{4})(.{4})(.{4})/, 'GPU-$1-$2-$3-$4-');
    this.totalBytes = Number(outWord((out) => cu.cuDeviceTotalMem_v2(out, id)));
    const major = this.attribute('computeCapabilityMajor');
    const minor = this.attribute('computeCapabilityMinor');
    this.computeCapability = { major, minor };
    this.arch = `sm_${10 * major + minor}`;
  }

  /** The driver's `CUdevice`. */
  get handle(): number {
    return this.#id;
  }

  /** Asks the driver for one attribute. Flags are 0 or 1. */
  attribute(name: DeviceAttribute): number {
    const code = attributeCode(name);
    return outInt((out) => this.#cu.cuDeviceGetAttribute(out, code, this.#id));
  }

  /** Whether this device can reach the memory of another directly. */
  canAccessPeer(peer: Device): boolean {
    if (!(peer instanceof Device)) throw new ArgumentError('peer', 'a Device', describe(peer));
    if (peer.ordinal === this.ordinal) return false;
    return outInt((out) => this.#cu.cuDeviceCanAccessPeer(out, this.#id, peer.#id)) === 1;
  }
}

inspectAs(Device, ({ ordinal, name, arch, totalBytes }) => ({ ordinal, name, arch, totalBytes }));

const OLDEST_CUDA = 12000;

/** What is slow only the first time, between the driver's start and that of a context. */
function prepareForDevices(backend: Backend): void {
  const raw = rawDriver(backend);
  const names = [
    'Get',
    'GetAttribute',
    'GetCount',
    'GetName',
    'GetUuid_v2',
    'PrimaryCtxRetain',
    'TotalMem_v2',
  ] as const;
  for (const name of names) void raw[`cuDevice${name}`];
  attributeCode('warpSize');
  // This loads a module of Node's.
  inWorker();
}

/** Initializes the driver, off this thread, and counts the visible devices. */
export async function countDevices(backend: Backend): Promise<number> {
  const version = driverCudaVersion(backend);
  if (version !== undefined && version < OLDEST_CUDA) {
    throw new WarplineError(
      'UNSUPPORTED',
      `The NVIDIA driver supports only CUDA ${Math.floor(version / 1000)}.${(version % 1000) / 10}. ` +
        'Warpline needs one for CUDA 12.0 or newer: install driver 525 or later.',
    );
  }
  // The other functions are bound while the driver starts.
  const { cuInit } = bindInterface(openDriver(backend), { cuInit: contextInterface.cuInit });
  const initializing = runOnAnyThread(backend, cuInit.prepare(0));
  const cu = checkedDriver(backend);
  prepareForDevices(backend);
  const status = await initializing;
  if (status === CUresult.CUDA_ERROR_NO_DEVICE) return 0;
  if (status !== 0) throw driverFailure('cuInit', status as number);
  return outInt(cu.cuDeviceGetCount);
}

/** The visible GPUs, which may be none. Rejects with `LOAD_FAILED` where there is no driver. */
export async function listDevices(
  options: { readonly backend?: BackendChoice | undefined } = {},
): Promise<Device[]> {
  checkOptions(options, 'options', ['backend']);
  const backend = await resolveBackend(options.backend);
  const length = await countDevices(backend);
  return Array.from({ length }, (_, ordinal) => new Device(backend, ordinal));
}
