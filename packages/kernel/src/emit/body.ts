// The statements of a program in C. What only a GPU's threads can do is left to the caller.
import { type Use, usesOf } from '../analysis/flow.ts';
import { isOperator } from '../ir/operators.ts';
import type { Instruction, Label, Operation, User, Value } from '../ir/program.ts';
import type { Form, Forms } from './forms.ts';
import { declareBuffer, spellElement, spellLoaded, spellStored } from './memory.ts';
import { spellOperator } from './operators.ts';

/** Gives the statement of an operation with an effect, or for one with a result its expression. */
export type EffectSpeller = (operation: Operation, form: Form | undefined) => string;

/** Where jumps can go without a `goto`. */
interface Surroundings {
  /** The label that the end of this list leads to. */
  readonly next?: Label | undefined;
  /** The label that a `break` leads to. */
  readonly afterLoop?: Label | undefined;
}

/** Earlier branches of a longer chain leave by `goto`, which does not nest. */
const MOST_ELSES = 4;

const endsAt = (body: readonly Instruction[], label: Label | undefined): boolean => {
  const last = body.at(-1);
  return last?.kind === 'jump' && last.label === label;
};

/** One pass. It goes backwards, so that the uses of a value have asked for its forms before it is defined. */
class Pass {
  readonly #forms: Forms;
  readonly #spellEffect: EffectSpeller;
  readonly #gotos = new Map<Label, string>();

  constructor(forms: Forms, spellEffect: EffectSpeller) {
    this.#forms = forms;
    this.#spellEffect = spellEffect;
  }

  list(body: readonly Instruction[], around: Surroundings): string[] {
    let reversed: string[] = [];
    let elses = 0;
    for (const each of body.toReversed()) {
      const hasElse =
        each.kind === 'if' && endsAt(each.body, around.next) && endsAt(body, around.next);
      if (hasElse && elses++ < MOST_ELSES) {
        const otherwise = reversed.length > 0 ? ['} else {', ...reversed.reverse()] : [];
        const lines = [...this.list(each.body, around), ...otherwise];
        const isEmpty = lines.length === 0;
        reversed = isEmpty ? [] : [`if (${this.#condition(each)}) {`, ...lines, '}'].reverse();
        continue;
      }
      const isLast = each === body.at(-1);
      for (const line of this.#instruction(each, around, isLast).reverse()) reversed.push(line);
    }
    return reversed.reverse();
  }

  #condition(instruction: User): string {
    return this.#forms.truthy(usesOf(instruction)[0] as Use);
  }

  #instruction(each: Instruction, around: Surroundings, isLast: boolean): string[] {
    const { afterLoop } = around;
    switch (each.kind) {
      case 'operation':
        return this.#operation(each);
      case 'if':
        return [`if (${this.#condition(each)}) {`, ...this.list(each.body, { afterLoop }), '}'];
      case 'jump': {
        const { label } = each;
        const moves = this.#moves(each, label);
        if (label === around.next) return moves;
        if (label === afterLoop) return [...moves, 'break;'];
        if (!this.#gotos.has(label)) this.#gotos.set(label, `after${this.#gotos.size}`);
        return [...moves, `goto ${this.#gotos.get(label)};`];
      }
      case 'block': {
        const body = this.list(each.body, { next: each.label, afterLoop });
        const name = this.#gotos.get(each.label);
        return [
          ...this.#declarations(each.label),
          ...(name ? ['{', ...body, '}', `${name}: ;`] : body),
        ];
      }
      case 'loop': {
        const body = this.list(each.body, {
          next: each.label,
          afterLoop: isLast ? around.next : undefined,
        });
        return [
          ...this.#declarations(each.label),
          ...this.#moves(each, each.label),
          'for (;;) {',
          ...body,
          '}',
        ];
      }
    }
  }

  #declarations({ phis }: Label): string[] {
    const forms = this.#forms;
    return phis.flatMap((phi) =>
      forms.askedOf(phi).map((form) => `${forms.typeOf(phi, form)} ${forms.nameOf(phi, form)};`),
    );
  }

  /** Sets the phis of a label. One may get another's old value, so those go through copies. */
  #moves(jump: User, { phis }: Label): string[] {
    const forms = this.#forms;
    const [copies, moves]: [string[], string[]] = [[], []];
    const own = new Set(phis);
    for (const use of usesOf(jump)) {
      const phi = phis[use.at] as Value;
      for (const form of use.value === phi ? [] : forms.askedOf(phi)) {
        const [name, value] = [forms.nameOf(phi, form), forms.as(use, phi, form)];
        if (own.has(use.value))
          copies.push(`${forms.typeOf(phi, form)} const ${name}Next = ${value};`);
        moves.push(`${name} = ${own.has(use.value) ? `${name}Next` : value};`);
      }
    }
    return [...copies, ...moves];
  }

  #operation(operation: Operation): string[] {
    const forms = this.#forms;
    const { name, result, dtype } = operation;
    if (name === 'store' && dtype) {
      const value = spellStored(forms, dtype, usesOf(operation)[2] as Use);
      return [`${spellElement(forms, operation)} = ${value};`];
    }
    if (name === 'clear') {
      const [buffer] = forms.analysis.buffersOf(operation.operands[0] as Value);
      return [`for (int k = 0; k < ${buffer?.length}; ++k) ${buffer?.name}[k] = 0;`];
    }
    if (!result) return [this.#spellEffect(operation, undefined)];
    const spell = (form: Form): string => {
      if (isOperator(name)) return spellOperator(forms, operation, form);
      return name === 'load' ? spellLoaded(forms, operation) : this.#spellEffect(operation, form);
    };
    const asked = forms.askedOf(result);
    const hasEffect = !isOperator(name) && name !== 'load';
    if (hasEffect && asked.length === 0) return [`${spell(forms.nativeForms(result)[0] as Form)};`];
    return asked.map(
      (form) =>
        `${forms.typeOf(result, form)} const ${forms.nameOf(result, form)} = ${spell(form)};`,
    );
  }
}

/** The declarations of its arrays, and its statements. */
export function emitBody(
  forms: Forms,
  spellEffect: EffectSpeller,
): [arrays: string[], code: string[]] {
  const { flow, buffers } = forms.analysis;
  for (;;) {
    const { demand } = forms;
    const lines = new Pass(forms, spellEffect).list(flow.body, {});
    if (forms.demand === demand) return [buffers.flatMap(declareBuffer), lines];
  }
}
