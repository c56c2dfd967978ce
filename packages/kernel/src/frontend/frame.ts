import { isDType } from '@warpline/core/internal';
import type * as acorn from 'acorn';
import { constant } from '../ir/program.ts';
import type { Builder } from './builder.ts';
import { Cell } from './cell.ts';
import type { FunctionNode, ParsedFunction, Variable } from './parse.ts';
import { type Callable, NO_STRINGS, plainText, type Term } from './terms.ts';

/** What all the frames of one kernel share. Expressions and functions contain each other, so both come through here. */
export interface Lowering {
  readonly builder: Builder;
  readonly globals: Readonly<Record<string, Term>>;
  /** What to write in place of a captured variable. */
  readonly captureCure: (name: string) => string;
  evaluate(frame: Frame, node: acorn.Expression): Term;
  closure(frame: Frame, node: FunctionNode): Callable;
}

const ATOMICS_CURE = 'Atomics is not in the language. Use thread.atomicAdd and its like';

const isWithin = (inner: unknown, { start, end }: acorn.Node): boolean =>
  start <= (inner as acorn.Node).start && (inner as acorn.Node).end <= end;

/** Whether a variable gets one value, at its one declaration. */
function isAssignedOnce({ defs, references }: Variable): boolean {
  const [declared] = defs.map(({ name }) => name);
  const isItsOwn = ({ identifier }: Variable['references'][number]) => identifier === declared;
  return defs.length === 1 && references.every((each) => !each.isWrite() || isItsOwn(each));
}

/** The variables of one call of a function. */
export class Frame {
  readonly lowering: Lowering;
  readonly source: ParsedFunction;
  readonly node: FunctionNode | undefined;
  readonly #outer: Frame | undefined;
  readonly #bindings = new Map<Variable, Term | Cell>();

  /** Without a `node`, it is what lies round the outermost function of `source`. */
  constructor(lowering: Lowering, source: ParsedFunction, node?: FunctionNode, outer?: Frame) {
    this.lowering = lowering;
    this.source = source;
    this.node = node;
    this.#outer = outer;
  }

  /** The builder, set to attribute what comes next to `node`. */
  at(node: acorn.Node): Builder {
    const { builder } = this.lowering;
    builder.place = this.source.placeOf(node);
    return builder;
  }

  evaluate(node: acorn.Expression): Term {
    return this.lowering.evaluate(this, node);
  }

  /** Gives each `var` its first value, `undefined`. Call it once the parameters are declared. */
  hoist(): void {
    for (const variable of this.source.variablesOf(this.node as FunctionNode)) {
      const isVar = variable.defs.some(
        ({ parent }) => (parent as { kind?: string })?.kind === 'var',
      );
      if (!isVar || this.#bindings.has(variable)) continue;
      const first = this.#declaredFunction(variable) ?? constant(undefined);
      this.#bindings.set(variable, new Cell(this.lowering.builder, variable.name, first));
    }
  }

  /** For a `var`, `region` is the code that cannot run before the declaration has. */
  declare(identifier: acorn.Identifier, term: Term, region?: acorn.Node): void {
    const builder = this.at(identifier);
    const variable = this.source.variableOf(identifier) as Variable;
    const text = plainText(term);
    if (term.kind === 'text' && text !== 'T' && !isDType(text)) builder.refuse(NO_STRINGS);
    const isFixed =
      isAssignedOnce(variable) &&
      variable.references.every(
        (each) => !region || each.isWrite() || isWithin(each.identifier, region),
      );
    const known = this.#bindings.get(variable);
    if (isFixed) this.#bindings.set(variable, term);
    else if (known instanceof Cell) known.set(term);
    else this.#bindings.set(variable, new Cell(builder, variable.name, term));
  }

  get(identifier: acorn.Identifier): Term {
    const binding = this.#find(identifier);
    return binding instanceof Cell ? binding.get() : binding;
  }

  set(identifier: acorn.Identifier, term: Term): void {
    const binding = this.#find(identifier);
    const kind = (this.source.variableOf(identifier)?.defs[0]?.parent as { kind?: string })?.kind;
    if (binding instanceof Cell && kind !== 'const') binding.set(term);
    else this.at(identifier).refuse(`${identifier.name} cannot be assigned. Declare it with let`);
  }

  /** Whether a name is declared neither here nor among the globals. */
  isCaptured(identifier: acorn.Identifier): boolean {
    const isGlobal = Object.hasOwn(this.lowering.globals, identifier.name);
    return !isGlobal && !this.source.variableOf(identifier);
  }

  #declaredFunction({ defs }: Variable): Callable | undefined {
    const { node } = defs.findLast(({ type }) => type === 'FunctionName') ?? {};
    return node && this.lowering.closure(this, node as unknown as FunctionNode);
  }

  #find(identifier: acorn.Identifier): Term | Cell {
    const builder: Builder = this.at(identifier);
    const { name } = identifier;
    if (this.isCaptured(identifier)) {
      const captured = `${name} is not declared in this function, which cannot see the variables round it`;
      builder.refuse(
        name === 'Atomics' ? ATOMICS_CURE : `${captured}. ${this.lowering.captureCure(name)}`,
      );
    }
    const variable = this.source.variableOf(identifier);
    if (!variable) return this.lowering.globals[name] as Term;
    if (variable.defs.length === 0) builder.refuse('There is no `arguments` here. Write (...args)');
    let frame: Frame = this;
    const owner: unknown = variable.scope.variableScope.block;
    while (frame.#outer && frame.node !== owner) frame = frame.#outer;
    const binding = frame.#bindings.get(variable) ?? frame.#declaredFunction(variable);
    return binding ?? builder.refuse(`${name} is used before its declaration. Move that up`);
  }
}
