import {
  createDevice,
  type Device,
  type DeviceOptions,
  type EngineName,
  type Kernel,
  type KernelProperties,
  type Mode,
  WarplineError,
} from '@warpline/occa';
import {
  type BackendName,
  describeBackends,
  needs,
  type Requirement,
} from '@warpline/testkit/vitest';
import { afterAll, beforeAll, beforeEach } from 'vitest';
import { liboccaFaultIn } from './libocca-faults.ts';

async function needsDevice(options: DeviceOptions, what: string): Promise<Requirement> {
  // No registry carries libocca.
  const optionalInCi = options.engine === 'libocca';
  try {
    (await createDevice(options)).dispose();
    return { missing: undefined };
  } catch (error) {
    if (error instanceof WarplineError && /^(?:LOAD_FAILED|NO_DEVICE)$/.test(error.code))
      return {
        missing: optionalInCi ? `${what}: ${error.message.split('\n')[0]}` : what,
        optionalInCi,
      };
    throw error;
  }
}

/** What each mode needs of the machine. */
export const needsOf: Readonly<Record<Mode, readonly Requirement[]>> = {
  Serial: [await needsDevice({ mode: 'Serial' }, 'a C++ compiler')],
  OpenMP: [await needsDevice({ mode: 'OpenMP' }, 'a C++ compiler with OpenMP')],
  OpenCL: [await needsDevice({ mode: 'OpenCL' }, 'an OpenCL device')],
  CUDA: [needs.gpu, needs.nvrtc],
};

const liboccaWith = async (mode: Mode): Promise<Requirement[]> => [
  await needsDevice({ engine: 'libocca', mode }, `libocca 2 with ${mode}, under OCCA_DIR`),
];

/** The same for libocca. Its OpenCL mode stands for all in which a device has its own memory. */
export const liboccaNeedsOf = {
  Serial: await liboccaWith('Serial'),
  OpenMP: await liboccaWith('OpenMP'),
  OpenCL: await liboccaWith('OpenCL'),
} as const;

export const ALL_MODES = Object.keys(needsOf) as Mode[];

export const kernelFile = (name: string): URL => new URL(`kernels/${name}.okl`, import.meta.url);

/** What the tests of one mode on one backend work with. */
export interface Bench {
  readonly mode: Mode;
  readonly backend: BackendName;
  readonly engine: EngineName;
  /** What gives another device like `device`. */
  readonly options: { mode: Mode; backend: BackendName; engine: EngineName };
  readonly onGpu: boolean;
  readonly device: Device;
  /** Builds a kernel of one of the files in `kernels/`. */
  build(file: string, name: string, properties?: KernelProperties): Promise<Kernel>;
}

/** Whether a bench's device is a real GPU, which `onGpu` holds of PoCL too. */
export const isOnGpu = ({ mode, device }: Bench): boolean =>
  mode === 'CUDA' || (mode === 'OpenCL' && /NVIDIA|gfx/.test(device.name));

type Suite = (bench: Bench) => void;

function describeMode(
  title: string,
  body: Suite,
  [mode, engine]: [Mode, EngineName],
  requirements: readonly Requirement[],
  isLong: boolean,
): void {
  const place = `in ${engine === 'libocca' ? "libocca's " : ''}${mode} mode`;
  const suite = (backend: BackendName): void => {
    const options = { mode, backend, engine };
    let device: Device;
    beforeAll(async () => {
      device = await createDevice(options);
    });
    afterAll(() => device?.[Symbol.asyncDispose]());
    beforeEach(({ task, skip }) => {
      const fault = engine === 'libocca' && liboccaFaultIn(task.name, mode);
      if (fault) skip(`libocca ${fault}`);
    });
    body({
      ...options,
      options,
      onGpu: mode === 'CUDA' || mode === 'OpenCL',
      get device() {
        return device;
      },
      build: (file, name, properties) =>
        device.buildKernel({ file: kernelFile(file), name, ...properties }),
    });
  };
  describeBackends(`${title} ${place}`, requirements, suite, { tags: isLong ? 'long' : [] });
}

/**
 * The same suite in each mode of the builtin engine, on both backends. Its repeats in OpenMP and
 * OpenCL are tagged `long`.
 */
export function describeModes(title: string, body: Suite, modes = ALL_MODES): void {
  const first = modes.find((mode) => mode !== 'CUDA');
  for (const mode of modes)
    describeMode(title, body, [mode, 'builtin'], needsOf[mode], mode !== 'CUDA' && mode !== first);
}

/** The same suite in each mode of both engines, on both backends. */
export function describeEngines(title: string, body: Suite, modes = ALL_MODES): void {
  describeModes(title, body, modes);
  for (const mode of modes) {
    if (mode !== 'CUDA') describeMode(title, body, [mode, 'libocca'], liboccaNeedsOf[mode], true);
  }
}
