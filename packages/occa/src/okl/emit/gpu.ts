import { isMemory } from '../analyse/effects.ts';
import { integerOf, typeOfValue } from '../evaluate/constants.ts';
import type { DeviceKernel, Input } from '../launch/host-program.ts';
import { code, joined } from '../lexer.ts';
import { LIBRARY_CONSTANTS } from '../library.ts';
import { type AtomicUpdate, readAtomic } from '../lower/atomics.ts';
import { isBuiltInHeader } from '../preprocess/includes.ts';
import { fail } from '../source.ts';
import type {
  Atomic,
  Axis,
  CountedLoop,
  FunctionDeclaration,
  Single,
  Token,
  Tokens,
} from '../syntax.ts';
import { nameOf } from '../tree.ts';
import { isFloating, isInteger, type ScalarType, sizeOf, spell } from '../types.ts';
import { atomicStatements } from './atomic-update.ts';
import { countingMacros, countOf, restOfTiles } from './counting.ts';
import { Emitter } from './emitter.ts';
import type { Unit } from './unit.ts';

/** The index of a group or a thread along an axis, and how many there are. */
export interface HardwareIndex {
  readonly index: string;
  readonly count: string;
}

export const offsetNameOf = (axis: Axis): string => `_okl_first_group${axis}`;
export const OVERFLOW_NAME = '_okl_overflow';

/** What CUDA and OpenCL share: loops become groups and threads. */
export abstract class GpuEmitter extends Emitter {
  protected readonly unit: Unit;
  protected usesAtomics = false;
  /** The target's word for the type of an expression. */
  protected abstract readonly typeOperator: string;
  #kernel: DeviceKernel | undefined;
  /** The axes of the `@inner` loops around the statement being written. */
  readonly #coveredAxes: Axis[] = [];
  /** The tests of the tiles around the one being written, which it makes together with its own. */
  readonly #tileTests: Tokens[] = [];

  constructor(unit: Unit) {
    super();
    this.unit = unit;
  }

  protected abstract hardware(role: 'outer' | 'inner', axis: Axis): HardwareIndex;

  /** Whether an update's target is memory that other threads can see. */
  protected abstract isVisible(update: AtomicUpdate): boolean;

  protected deviceKernelsOf(declaration: FunctionDeclaration): readonly DeviceKernel[] {
    return declaration.isKernel && declaration.body ? this.unit.plan(declaration).kernels : [];
  }

  protected commonPrelude(): string {
    const { program, headers } = this.unit;
    const constants = [...LIBRARY_CONSTANTS].filter(
      ([name]) => program.names.has(name) && !program.declared.has(name),
    );
    return [
      ...headers
        .filter((header) => !isBuiltInHeader(header))
        .map((header) => `#include <${header}>\n`),
      ...constants.map(([name, value]) => `#ifndef ${name}\n#define ${name} ${value}\n#endif\n`),
      countingMacros('0'),
    ].join('');
  }

  /** The declaration of a host variable as a parameter of a device kernel. */
  protected inputTokens({ variable, type }: Input): Tokens {
    const { specifiers, declarator, storage } = variable;
    if (storage !== 'parameter') return code`${spell(type) as string} ${nameOf(variable)}`;
    return code`${specifiers} ${declarator.filter(({ text }) => text !== '&')}`;
  }

  protected kernelBody(kernel: DeviceKernel): void {
    this.#kernel = kernel;
    this.block(kernel.repeated);
    this.parallelLoop(kernel.loop);
    this.#kernel = undefined;
  }

  /** Runs `fill` in the first thread only, along the axes that no loop around it spreads over. */
  #inFirstThread(at: Token, fill: () => void): void {
    const spare = this.#kernel?.innerAxes.filter((axis) => !this.#coveredAxes.includes(axis)) ?? [];
    const tests = spare.map((axis) => code`${this.hardware('inner', axis).index} == 0`);
    if (tests.length === 0) fill();
    else this.braces(at, code`if (${joined(tests, '&&')})`, fill);
  }

  protected override single({ at, body }: Single): void {
    this.#inFirstThread(at, () => this.block(body));
  }

  protected parallelLoop(loop: CountedLoop): void {
    if (loop.role === 'outer') {
      this.#dealOut(loop);
      return;
    }
    this.#coveredAxes.push(loop.axis as Axis);
    if (loop.innermost) this.#inFirstThread(loop.at, () => this.#dealOut(loop));
    else this.#dealOut(loop);
    this.#coveredAxes.pop();
  }

  #dealOut(loop: CountedLoop): void {
    const kernel = this.#kernel as DeviceKernel;
    const { at, counter } = loop;
    const axis = loop.axis as Axis;
    const hardware = this.hardware(loop.role as 'outer' | 'inner', axis);
    const own =
      loop.role === 'outer' && axis > 0
        ? `${offsetNameOf(axis)} + ${hardware.index}`
        : hardware.index;
    const count = kernel.constantCountOf(loop) ?? countOf(loop);
    const mapping = kernel.mappingOf(loop);
    const end = `${counter}_end`;
    const fill = (): void => this.iteration(loop);
    if (mapping === 'strided') {
      const head = code`for (long ${counter} = ${own}, ${end} = ${count}; ${counter} < ${end}; ${counter} += ${hardware.count})`;
      this.braces(at, head, fill);
      return;
    }
    this.braces(undefined, [], () => {
      this.line(at, code`const long ${counter} = ${own};`);
      if (mapping === 'exact') {
        fill();
        return;
      }
      const test = this.#tileTestOf(loop);
      if (test) {
        this.#withinTile(loop, test);
        return;
      }
      this.line(at, code`const long ${end} = ${count};`);
      if (mapping === 'checked')
        this.line(at, code`if (${end} > (long)${hardware.count}) *${OVERFLOW_NAME} = 1;`);
      this.braces(at, code`if (${counter} < ${end})`, fill);
    });
  }

  /** Whether a thread has an iteration, where it has at most one of a tile that is cheap to test. */
  #tileTestOf(loop: CountedLoop): Tokens | undefined {
    const kernel = this.#kernel as DeviceKernel;
    const size = loop.tile && integerOf(loop.tile.size);
    const isEligible = size && loop.role === 'inner' && kernel.mappingOf(loop) === 'guarded';
    const rest = isEligible && restOfTiles(loop);
    if (!rest) return undefined;
    const test = code`((unsigned)${loop.counter} < ${rest})`;
    const hasSpareThreads = kernel.fixedShape?.[loop.axis as Axis] !== size;
    return hasSpareThreads ? code`(${loop.counter} < ${size}) & ${test}` : test;
  }

  /** Nested tiles share one branch: with two, a thread would wait for its indices twice. */
  #withinTile(loop: CountedLoop, test: Tokens): void {
    const [next, ...others] = loop.body;
    const fill = (): void => this.iteration(loop);
    this.#tileTests.push(test);
    if (next?.kind === 'counted' && others.length === 0 && this.#tileTestOf(next)) fill();
    else this.braces(loop.at, code`if (${joined(this.#tileTests.splice(0), '&')})`, fill);
  }

  protected atomic(atomic: Atomic): void {
    const { at, body } = atomic;
    const update = readAtomic(atomic);
    if (!update) {
      fail(
        at,
        'a GPU can make only one update of one number atomic, such as x += y, x = max(x, y) or old = x++',
      );
    }
    if (!this.isVisible(update)) {
      this.braces(at, [], () => this.block(body));
      return;
    }
    const { type, operator, operand = [] } = update;
    if (type.kind !== 'unknown' && (type.kind !== 'scalar' || (sizeOf(type) as number) < 4)) {
      fail(at, 'on a GPU, @atomic needs a number of 32 or 64 bits');
    }
    // Adding a real to an integer rounds the sum, which no instruction does.
    const exact = isFloating((type as ScalarType).dtype) || isInteger(typeOfValue(operand));
    this.usesAtomics = true;
    this.braces(at, [], () => {
      const adds = exact && (operator === '+' || operator === '-');
      for (const tokens of atomicStatements(update, this.typeOperator, adds)) this.line(at, tokens);
    });
  }
}

export const reachesMemory = ({ places }: AtomicUpdate): boolean =>
  places.length === 0 || places.some(isMemory);
