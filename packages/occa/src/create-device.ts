import { ArgumentError, type Backend, type BackendChoice, WarplineError } from '@warpline/core';
import {
  checkInteger,
  checkObject,
  checkOneOf,
  checkString,
  cleanUpEndedWorkers,
  inWorker,
  messageOf,
} from '@warpline/core/internal';
import { resolveBackend } from './backends.ts';
import { type KernelProperties, propertiesFor } from './build-options.ts';
import { Device, type ModeSelection } from './device.ts';
import type { Engine } from './engine/engine.ts';
import { findLibocca } from './engine/libocca/installation.ts';
import { checkMode, DEVICE_MODES, type DeviceMode, type EngineName, MODES } from './modes.ts';
import { asOptions } from './properties.ts';
import { mergeProperties } from './source-options.ts';

/** Options of {@link createDevice}. Kernel properties among them hold for all its builds. */
export interface DeviceOptions extends KernelProperties {
  /** By default `auto`: the fastest mode that works here. */
  readonly mode?: DeviceMode | 'auto' | undefined;
  /**
   * Which GPU in CUDA mode, and which device of its platform in OpenCL. The CPU modes ignore it and
   * `platform_id`, as in OCCA, and `auto` passes over a mode that has no such device.
   */
  readonly device_id?: number | undefined;
  /** Which OpenCL platform. Without it, a GPU on any platform is preferred to a CPU. */
  readonly platform_id?: number | undefined;
  /** In CUDA mode, a `Context` of `@warpline/cuda` to share, and with it its current stream. */
  readonly context?: { readonly handle: bigint; readonly backend: Backend } | undefined;
  /** By default the one in `WARPLINE_BACKEND`, or else the first installed of `napi` and `ffi`. */
  readonly backend?: BackendChoice | undefined;
  /** What translates and runs the kernels. By default `builtin`, which needs no libocca. */
  readonly engine?: EngineName | undefined;
  /** OCCA's place for a device's kernel properties. */
  readonly kernel?: KernelProperties | undefined;
}

/** One way to get a device. */
interface Candidate {
  readonly mode: DeviceMode;
  /** Says what makes it the fastest, given that those before it failed. */
  readonly merit: string;
  readonly gpuOnly?: true;
}

const BY_SPEED: Readonly<Record<EngineName, readonly Candidate[]>> = {
  builtin: [
    { mode: 'CUDA', merit: 'an NVIDIA GPU is present' },
    { mode: 'OpenCL', merit: 'it reaches a GPU', gpuOnly: true },
    { mode: 'OpenMP', merit: 'no GPU can be used, and it uses every core' },
    { mode: 'OpenCL', merit: 'no GPU can be used and neither can OpenMP, and it uses every core' },
    { mode: 'Serial', merit: 'no parallel mode can be used' },
  ],
  // libocca does not say whether an OpenCL device is a GPU.
  libocca: [
    ...(['CUDA', 'HIP', 'SYCL', 'Metal'] as const).map((mode) => ({
      mode,
      merit: 'libocca has a device for it',
    })),
    { mode: 'OpenMP', merit: 'no GPU mode can be used, and it uses every core' },
    { mode: 'OpenCL', merit: 'no other parallel mode can be used' },
    { mode: 'Serial', merit: 'no parallel mode can be used' },
  ],
};

interface Request {
  readonly engine: EngineName;
  readonly backend: Backend;
  readonly index: number | undefined;
  readonly platformIndex: number | undefined;
  readonly context: unknown;
  defaultsFor(mode: DeviceMode): Record<string, unknown>;
}

async function openEngine(
  { mode, gpuOnly }: Omit<Candidate, 'merit'>,
  request: Request,
): Promise<Engine> {
  const { backend, index, context } = request;
  const { compiler: named } = request.defaultsFor(mode);
  const compiler = named === undefined ? undefined : checkString(named, 'compiler');
  // Each is imported when it is wanted, which shortens a program's start.
  if (request.engine === 'libocca') {
    const { openLibocca } = await import('./engine/libocca/engine.ts');
    return openLibocca(mode, backend, { ...request, compiler });
  }
  if (mode === 'CUDA')
    return (await import('./engine/cuda/open.ts')).openCuda(backend, index, context);
  if (mode === 'Serial' || mode === 'OpenMP')
    return (await import('./engine/cpu/engine.ts')).openCpu(mode, backend, compiler);
  const device = await (await import('./engine/opencl/devices.ts')).chooseDevice(backend, request);
  if (gpuOnly && device.isCpu)
    throw new WarplineError('NO_DEVICE', `OpenCL has no GPU, only ${device.name}.`);
  return (await import('./engine/opencl/engine.ts')).openOpenCl(backend, device);
}

async function openFastest(
  request: Request,
): Promise<{ engine: Engine; selection: ModeSelection }> {
  const passedOver: { mode: DeviceMode; reason: string }[] = [];
  // Without this, every mode would fail for the same reason.
  if (request.engine === 'libocca') findLibocca();
  for (const candidate of BY_SPEED[request.engine]) {
    const { mode, merit } = candidate;
    try {
      const engine = await openEngine(candidate, request);
      const reason = `${mode} is the fastest mode that works here: ${merit}.`;
      return {
        engine,
        selection: { reason, passedOver: passedOver.filter((each) => each.mode !== mode) },
      };
    } catch (error) {
      if (!(error instanceof WarplineError) || error instanceof ArgumentError) throw error;
      if (!passedOver.some((each) => each.mode === mode))
        passedOver.push({ mode, reason: messageOf(error) });
    }
  }
  const reasons = passedOver.map(
    ({ mode, reason }) => `${mode}: ${reason.replaceAll('\n', '\n  ')}`,
  );
  throw new WarplineError('NO_DEVICE', ['No mode works on this machine.', ...reasons].join('\n'));
}

/**
 * Starts using a processor. A mode that is named and unavailable is an error, never a fallback.
 * The options may be OCCA's text, as in `"{mode: 'CUDA', device_id: 0}"`.
 *
 * @example
 * using device = await createDevice({ mode: 'auto' });
 * console.log(device.selection.reason);
 */
export async function createDevice(options: DeviceOptions | string = {}): Promise<Device> {
  const given = asOptions(options);
  checkObject(given, 'options');
  const {
    mode: named = 'auto',
    device_id,
    platform_id,
    context,
    backend,
    engine = 'builtin',
    ...rest
  } = given;
  const { kernel = {}, ...loose } = mergeProperties({}, rest);
  checkObject(kernel, 'kernel');
  const { include_occa: _, ...grouped } = kernel as Record<string, unknown>;
  checkOneOf(engine, 'engine', ['builtin', 'libocca']);
  const wanted = checkMode(named, [
    ...(engine === 'libocca' ? DEVICE_MODES : MODES),
    'auto' as const,
  ]);
  const isPlainCuda =
    (wanted === 'CUDA' || wanted === 'auto') &&
    engine === 'builtin' &&
    backend === undefined &&
    device_id === undefined;
  if (context !== undefined && !isPlainCuda) {
    throw new ArgumentError(
      'context',
      "given in the builtin engine's CUDA mode, with no backend or device_id",
      'one that conflicts with those',
    );
  }
  const own = ['mode', 'device_id', 'platform_id', 'context', 'backend', 'engine'];
  const defaults = new Map(
    DEVICE_MODES.map((mode) => [
      mode,
      mergeProperties(propertiesFor(mode, loose, own), propertiesFor(mode, grouped)),
    ]),
  );
  const request: Request = {
    engine,
    index: device_id === undefined ? undefined : checkInteger(device_id, 'device_id'),
    platformIndex: platform_id === undefined ? undefined : checkInteger(platform_id, 'platform_id'),
    context,
    backend: await resolveBackend(backend ?? context?.backend),
    defaultsFor: (mode) => defaults.get(mode) ?? {},
  };
  // A new Worker often replaces one that has ended.
  if (inWorker()) cleanUpEndedWorkers(request.backend);
  const mode = context === undefined ? wanted : 'CUDA';
  const opened =
    mode === 'auto'
      ? await openFastest(request)
      : {
          engine: await openEngine({ mode }, request),
          selection: { reason: `${mode} was asked for.`, passedOver: [] },
        };
  return new Device(opened.engine, opened.selection, request.defaultsFor(opened.engine.mode));
}
