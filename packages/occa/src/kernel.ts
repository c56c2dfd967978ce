import type { Diagnostic, KernelParameter } from '@warpline/core';
import {
  argumentCountError,
  checkNotDisposed,
  inspectAs,
  Resource,
  spellParameters,
  yieldIfDue,
} from '@warpline/core/internal';
import { type ArgumentCheck, argumentCheck, type KernelArgument } from './arguments.ts';
import type { DeviceState } from './device-state.ts';
import type { Argument, Runnable } from './engine/engine.ts';
import type { Device } from './owners.ts';

/** A built `@kernel`. `Args` has TypeScript check each run too. */
export class Kernel<Args extends readonly KernelArgument[] = KernelArgument[]> extends Resource {
  /** Its name in the source. */
  readonly name: string;
  /** What every run is checked against. */
  readonly parameters: readonly KernelParameter[];
  /** What the OKL compiler warned of in its source. */
  readonly warnings: readonly Diagnostic[];
  readonly #device: Device;
  readonly #state: DeviceState;
  readonly #runnable: Runnable;
  readonly #checks: readonly ArgumentCheck[];

  /** @internal */
  constructor(device: Device, runnable: Runnable) {
    super(runnable.refCount);
    const { name, parameters, types, warnings } = runnable;
    this.name = name;
    this.parameters = parameters;
    this.warnings = warnings;
    this.#device = device;
    this.#state = device.state;
    this.#runnable = runnable;
    this.#checks = parameters.map((parameter, index) =>
      argumentCheck(device.state, name, parameter, index, types?.[index]),
    );
  }

  /** The device that built it. */
  get device(): Device {
    return this.#device;
  }

  /**
   * Runs it in the device's current stream: to its end in the CPU modes, and only enqueued in the
   * GPU modes. A wrong argument throws before anything runs.
   */
  run(...args: Args): void {
    this.#runnable.run(this.#state.queue, this.#checked(args));
  }

  /** Runs it without blocking, in any mode, and resolves when it has ended. */
  async runAsync(...args: Args): Promise<void> {
    await this.#runnable.runAsync(this.#state.queue, this.#checked(args));
    await yieldIfDue();
  }

  /** Works in place, on the array that the call made for its arguments. */
  #checked(args: readonly unknown[]): Argument[] {
    checkNotDisposed(this);
    const checks = this.#checks;
    if (args.length !== checks.length)
      throw argumentCountError(this.name, this.parameters, args.length);
    const values = args as Argument[];
    for (let index = 0; index < checks.length; index++)
      values[index] = (checks[index] as ArgumentCheck)(args[index]);
    return values;
  }
}

inspectAs(Kernel, ({ name, parameters, device }) => ({
  name,
  parameters: spellParameters(parameters),
  mode: device.mode,
}));
