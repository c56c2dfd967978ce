// The checks of backends, the driver and GPUs.
import { basename } from 'node:path';
import { LoadError } from '@warpline/core';
import { driverCudaVersion, openDriver } from '@warpline/core/internal';
import { listDevices } from '@warpline/cuda';
import { resolveBackend } from '@warpline/cuda/raw';
import { formatBytes } from '../output.ts';
import { type Check, type Facts, factsOfError, partsOf } from './finding.ts';

/** The full path of a library that the system's loader has found by its name. */
export function loadedPath(name: string): string | undefined {
  const { sharedObjects } = process.report.getReport() as unknown as { sharedObjects: string[] };
  return sharedObjects.find((path) => path === name || basename(path) === name);
}

const backend = (name: 'napi' | 'ffi'): Check => ({
  section: 'backends',
  name,
  async run() {
    try {
      const isInUse = (await resolveBackend(name)) === (await resolveBackend().catch(() => {}));
      return { detail: isInUse ? 'in use' : undefined };
    } catch (error) {
      const reason = (error instanceof LoadError && error.searched[0]) || '';
      if (reason.includes(`Cannot find package '@warpline/backend-${name}'`))
        return { ...factsOfError(error), detail: 'It is not installed.' };
      // The package is there, and its own message says what is wrong.
      const message = reason.replace(/^\S+: /, '');
      const searched = message.split('\n').flatMap((line) => /^ {2}(.*)/.exec(line)?.[1] ?? []);
      const { detail, remedy } =
        searched.length > 0 ? partsOf(message) : { ...factsOfError(error), detail: message };
      return { status: 'failed', detail, remedy, searched };
    }
  },
});

const DRIVER_COMMAND =
  'On Ubuntu that is `sudo ubuntu-drivers install`; on Debian, `sudo apt install nvidia-driver`.';

const driver: Check = {
  section: 'libraries',
  name: 'NVIDIA driver',
  async run() {
    const backend = await resolveBackend();
    let path: string;
    try {
      path = openDriver(backend).path;
    } catch (error) {
      const facts = factsOfError(error);
      return { ...facts, remedy: `${facts.remedy}\n${DRIVER_COMMAND}` };
    }
    const cuda = driverCudaVersion(backend);
    const own: Facts = {
      version: cuda ? `CUDA ${Math.floor(cuda / 1000)}.${(cuda % 1000) / 10}` : undefined,
      path: loadedPath(path) ?? path,
    };
    try {
      if ((await listDevices()).length > 0) return own;
      const advice = 'Check `nvidia-smi -L`, and that CUDA_VISIBLE_DEVICES hides none.';
      return { ...own, detail: `It sees no GPU. ${advice}` };
    } catch (error) {
      // The toolkit's stub has no version, and only stands where a driver is missing.
      return { ...own, ...factsOfError(error), status: cuda ? 'failed' : 'missing' };
    }
  },
};

const gpus: Check = {
  section: 'gpus',
  name: 'GPUs',
  async run() {
    // The driver's check says why there is none.
    const devices = await listDevices().catch(() => []);
    return devices.map(({ ordinal, name, arch, totalBytes }) => {
      const detail = `device ${ordinal}, ${arch}, ${formatBytes(totalBytes)}`;
      return { name, ordinal, arch, totalBytes, detail };
    });
  },
};

export const machineChecks: readonly Check[] = [backend('napi'), backend('ffi'), driver, gpus];
