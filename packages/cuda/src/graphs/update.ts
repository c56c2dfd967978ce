import { ArgumentError } from '@warpline/core';
import {
  checkInteger,
  checkLeftOut,
  checkObject,
  checkOptions,
  describe,
} from '@warpline/core/internal';
import { CUDA_KERNEL_NODE_PARAMSLayout } from '@warpline/core/raw';
import type { DriverConnection } from '../driver/connection.ts';
import type { Driver } from '../driver/driver.ts';
import { requireDriver } from '../driver/requirements.ts';
import { Kernel, type KernelArgument } from '../kernels/kernel.ts';
import type { LaunchConfig } from '../kernels/launch-config.ts';
import type { Recording } from '../streams/recording.ts';
import type { CapturedLaunch, LaunchShape } from './captured-work.ts';

/** What `Graph.update` sets. */
export interface GraphUpdate<Args extends readonly unknown[] = KernelArgument[]> {
  /** All the kernel's arguments. */
  readonly args: Readonly<Args>;
  /** A new shape, with no `stream`. By default it stays. With zero threads, replays skip the launch. */
  readonly config?: LaunchConfig | undefined;
  /** Which of the kernel's launches, counted in the order of their capture. Needed if there are several. */
  readonly index?: number | undefined;
}

const { fields, size } = CUDA_KERNEL_NODE_PARAMSLayout;
/** Reused, since a loop may update a graph before each replay. */
const parameters = new DataView(new ArrayBuffer(size));
/** From the grid to the shared bytes, in the order of a `LaunchShape`. */
const sizes = new Uint32Array(parameters.buffer, fields.gridDimX[0]);

const hasThreads = (shape: LaunchShape): boolean => !shape.sizes.slice(0, 3).includes(0);

function findLaunch(
  launches: readonly CapturedLaunch[] | undefined,
  name: string,
  index: number | undefined,
): CapturedLaunch {
  if (!launches) throw new ArgumentError('kernel', 'one that the graph launches', name);
  if (index === undefined && launches.length > 1) {
    const expected = `given, since the graph has ${launches.length} launches of ${name}`;
    throw new ArgumentError('index', expected, 'undefined');
  }
  return launches[checkInteger(index ?? 0, 'index', 0, launches.length - 1)] as CapturedLaunch;
}

/** Sets the arguments of one kernel node in a recording's executable graph. */
export function updateLaunch(
  context: DriverConnection,
  recording: Recording,
  kernel: unknown,
  options: GraphUpdate<readonly unknown[]>,
): void {
  requireDriver(context, 12030, 'Updating a graph');
  if (!(kernel instanceof Kernel))
    throw new ArgumentError('kernel', 'a Kernel of a module', describe(kernel));
  checkOptions(options, 'options', ['args', 'config', 'index']);
  const { args, config, index } = options;
  if (!Array.isArray(args)) throw new ArgumentError('args', 'an array', describe(args));
  if (config !== undefined) {
    checkObject(config, 'config');
    checkLeftOut(config, 'stream', 'since a replay chooses it');
  }
  const { work } = recording;
  const launch = findLaunch(work.launches.get(kernel.handle), kernel.name, index);
  const { shape = launch.shape, address, buffer, ranges } = kernel.packForGraph(config, args);
  if (shape.attributes !== launch.shape.attributes) {
    throw new ArgumentError(
      'config',
      'as captured in its cooperative, cluster and programmaticStreamSerialization',
      'one that differs',
    );
  }

  const wasEnabled = hasThreads(launch.shape);
  const update = (cu: Driver): void => {
    const { executable } = recording.natives;
    const { node, native } = launch;
    if (hasThreads(shape)) {
      sizes.set(shape.sizes);
      parameters.setBigUint64(fields.func[0], native, true);
      parameters.setBigUint64(fields.kernelParams[0], address, true);
      cu.cuGraphExecKernelNodeSetParams_v2(executable, node, parameters);
    }
    if (hasThreads(shape) !== wasEnabled)
      cu.cuGraphNodeSetEnabled(executable, node, Number(hasThreads(shape)));
  };
  context.inOrder(update, [], [buffer]);
  launch.shape = shape;
  work.replaceUses(launch, kernel.name, hasThreads(shape) ? ranges : []);
}
