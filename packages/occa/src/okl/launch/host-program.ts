import { WarplineError } from '@warpline/core';
import {
  Effects,
  effectsOf,
  effectsOfBlock,
  effectsOfTokens,
  ownEffectsOf,
} from '../analyse/effects.ts';
import { Environment, type Slot } from '../evaluate/environment.ts';
import { type Action, callHelper, DO_NOTHING, StatementCompiler } from '../evaluate/statements.ts';
import type { Frame } from '../evaluate/values.ts';
import { noteAllocation } from '../heap.ts';
import { NotUnderstood } from '../parse/not-understood.ts';
import { diagnose, fail, type Place } from '../source.ts';
import type { Block, CountedLoop, FunctionDeclaration, Statement, Variable } from '../syntax.ts';
import { declarationOf, declaredBy, isOuter, walk } from '../tree.ts';
import { spell } from '../types.ts';
import { MOST_PASSED_ELEMENTS, scatterArray } from './host-arrays.ts';
import { type NestPlan, type PlanOptions, planNest } from './nest-plan.ts';

/** A host variable whose present value goes to the device with each launch. */
export interface Input extends Slot {
  readonly variable: Variable;
  /** Whether this is a pointer that host code may have moved from the start of an argument. */
  readonly mayBeOffset: boolean;
}

/** One outermost `@outer` loop, as a function of its own on the device. */
export interface DeviceKernel extends NestPlan {
  readonly symbol: string;
  readonly inputs: readonly Input[];
  /** The host's types, constants and tables, which the device declares again. */
  readonly repeated: Block;
}

export type Launch = (kernel: number, frame: Frame) => void;

/** What a GPU mode does on the host for one `@kernel`: all that lies outside its `@outer` loops. */
export interface HostProgram {
  readonly kernels: readonly DeviceKernel[];
  /** Runs with the arguments as the first values of `frame`. */
  run(frame: Frame, launch: Launch): void;
}

/** The variables that host code may change once they are declared. */
function changedOnHost(body: Block): Set<Variable> {
  const changed = new Set<Variable>();
  walk(body, (statement) => {
    if (isOuter(statement)) return false;
    // A loop's own variable keeps its value throughout the body.
    const own = statement.kind === 'for' ? declaredBy(statement) : [];
    for (const variable of ownEffectsOf(statement).mayWrite)
      if (!own.includes(variable)) changed.add(variable);
    return true;
  });
  return changed;
}

class HostCompiler extends StatementCompiler {
  readonly kernels: DeviceKernel[] = [];
  /** Declarations that the host cannot evaluate and no device code has taken over, with the reason. */
  readonly unevaluated = new Map<Variable, NotUnderstood>();
  launch: Launch | undefined;
  readonly #symbol: string;
  readonly #options: PlanOptions;
  readonly #changed: Set<Variable>;
  readonly #takenNames = new Set<string>();
  /** The position of each variable and typedef among the declarations. */
  readonly #order = new Map<Variable | Statement, number>();
  /** The variables that the device can declare again just as they were written. */
  readonly #repeatable = new Set<Variable>();
  /** The typedefs in scope. */
  readonly #typedefs: Statement[] = [];
  /** The variables in scope that the host could not evaluate, and that no nest has met yet. */
  readonly #unseen: Variable[] = [];

  constructor(kernel: FunctionDeclaration, body: Block, options: PlanOptions) {
    super(new Environment(callHelper));
    this.#symbol = `okl_${kernel.at.text}`;
    this.#options = options;
    this.#changed = changedOnHost(body);
    for (const parameter of kernel.parameters) {
      this.environment.declare(parameter, parameter.type);
      this.#takenNames.add(parameter.at.text);
    }
  }

  override block(block: Block): Action {
    const { length } = this.#typedefs;
    const start = this.#order.size;
    const action = super.block(block);
    this.#typedefs.length = length;
    while (this.#unseen.length > 0 && this.#positionOf(this.#unseen.at(-1) as Variable) >= start)
      this.#unseen.pop();
    return action;
  }

  override statement(statement: Statement): Action {
    noteAllocation();
    if (isOuter(statement)) return this.#nest(statement);
    if (statement.kind === 'typedef') {
      this.#order.set(statement, this.#order.size);
      this.#typedefs.push(statement);
    }
    return super.statement(statement);
  }

  override declare(variable: Variable): Action {
    // On the device, the variables of all the host's scopes share one.
    if (this.#takenNames.has(variable.at.text)) this.#options.names.setApart(variable);
    this.#takenNames.add(variable.at.text);
    this.#order.set(variable, this.#order.size);
    const { mentions, reads, writes } = effectsOfTokens(variable.value);
    const steady =
      reads.size + writes.size === 0 &&
      ![variable, ...mentions.keys()].some((each) => this.#changed.has(each));
    let action = DO_NOTHING;
    try {
      action = super.declare(variable);
    } catch (thrown) {
      if (!(thrown instanceof NotUnderstood) || !steady) throw thrown;
      this.unevaluated.set(variable, thrown);
      this.#unseen.push(variable);
    }
    if (steady && !this.#isPassed(variable)) this.#repeatable.add(variable);
    return action;
  }

  #isPassed(variable: Variable): boolean {
    const slot = this.environment.slots.get(variable);
    if (!slot || variable.constant !== undefined) return false;
    return variable.storage === 'parameter' || spell(slot.type) !== undefined;
  }

  #positionOf(declared: Variable | Statement): number {
    return this.#order.get(declared) as number;
  }

  /** The device's declaration of a variable that is not passed. Adds what must run before the launch. */
  #declarationOnDevice(variable: Variable, use: Place, preparations: Action[]): Statement {
    if (this.#repeatable.has(variable)) return declarationOf(variable);
    const slot = this.environment.slots.get(variable);
    const array = slot && scatterArray(variable, slot.type, this.#options.names);
    if (!array) {
      fail(
        use,
        `${variable.at.text} cannot reach the @outer loop: a host array must be constant, hold at most ${MOST_PASSED_ELEMENTS} numbers, or be passed as memory`,
      );
    }
    for (const element of array.elements) preparations.push(super.declare(element));
    return declarationOf(array.gathered);
  }

  #nest(nest: CountedLoop): Action {
    const plan = planNest(nest, this.environment, this.#options);
    const needed = effectsOfBlock(this.#typedefs, new Effects().add(effectsOf(plan.loop)));
    // What the host could not evaluate is repeated even if unused, so that a compiler sees it.
    for (const variable of this.#unseen.splice(0)) {
      this.unevaluated.delete(variable);
      needed.mentions.set(variable, variable.at);
    }
    const repeated = new Map(this.#typedefs.map((each) => [each, this.#positionOf(each)]));
    const preparations: Action[] = [];
    const inputs: Input[] = [];
    // The map grows on the way, by what the repeated declarations name.
    for (const [variable, at] of needed.mentions) {
      if (variable.storage === 'file' || needed.declares.has(variable)) continue;
      if (this.#isPassed(variable)) {
        const slot = this.environment.slots.get(variable) as Slot;
        const isDerived = variable.storage !== 'parameter' || this.#changed.has(variable);
        inputs.push({ ...slot, variable, mayBeOffset: slot.type.kind === 'pointer' && isDerived });
      } else {
        const declaration = this.#declarationOnDevice(variable, at, preparations);
        repeated.set(declaration, this.#positionOf(variable));
        effectsOfBlock([declaration], needed);
      }
    }
    inputs.sort((one, other) => one.index - other.index);
    const index = this.kernels.length;
    this.kernels.push({
      ...plan,
      symbol: `${this.#symbol}_${index}`,
      inputs,
      repeated: [...repeated].sort((one, other) => one[1] - other[1]).map(([each]) => each),
    });
    return (frame) => {
      for (const prepare of preparations) prepare(frame);
      this.launch?.(index, frame);
      return undefined;
    };
  }
}

/** The error for arguments with which a kernel cannot run, placed in its source. */
export function cannotRun(
  kernel: string,
  at: Place,
  reason: string,
  code: 'INVALID_ARGUMENT' | 'UNSUPPORTED',
): WarplineError {
  const { file, line } = diagnose('error', at, reason);
  return new WarplineError(
    code,
    `${file}:${line}: ${kernel} cannot run with these arguments: ${reason}`,
  );
}

/** Prepares the host's part of a kernel, and plans a device kernel for each of its outer nests. */
export function compileHostProgram(
  kernel: FunctionDeclaration,
  body: Block,
  options: PlanOptions,
): HostProgram {
  const compiler = new HostCompiler(kernel, body, options);
  const refuse = ({ at, reason }: NotUnderstood): never =>
    fail(
      at.source ? at : kernel.at,
      `${reason} (in GPU modes, the code outside @outer loops runs on the host)`,
    );
  let action: Action;
  try {
    action = compiler.block(body);
  } catch (thrown) {
    if (thrown instanceof NotUnderstood) refuse(thrown);
    throw thrown;
  }
  for (const reason of compiler.unevaluated.values()) refuse(reason);
  return {
    kernels: compiler.kernels,
    run(frame, launch) {
      compiler.launch = launch;
      try {
        action(frame);
      } catch (thrown) {
        if (!(thrown instanceof NotUnderstood)) throw thrown;
        throw cannotRun(
          kernel.at.text,
          thrown.at.source ? thrown.at : kernel.at,
          thrown.reason,
          'INVALID_ARGUMENT',
        );
      } finally {
        compiler.launch = undefined;
      }
    },
  };
}
