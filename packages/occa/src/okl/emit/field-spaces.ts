import { fieldOf, placesOf, targetsOf, treeOf } from '../analyse/aliases.ts';
import { typeOf } from '../evaluate/typing.ts';
import { childrenOf, type Expression } from '../parse/expression-tree.ts';
import { fieldVariables, type Program, type Variable } from '../syntax.ts';
import { declaredBy, expressionsOf, walk } from '../tree.ts';
import { elementOf, type Type } from '../types.ts';

/** Where a pointer was loaded from a field, the field alone tells its address space. */
export function decisive(objects: readonly Variable[]): readonly Variable[] {
  const fields = objects.filter(({ storage }) => storage === 'member');
  return fields.length > 0 ? fields : objects;
}

/** Finds what the pointer fields of structs are set to, anywhere in a program. */
export class FieldTargets {
  /** For a field, or the pointee of a helper's parameter: the objects that it is given. */
  readonly #given = new Map<Variable, Set<Variable>>();

  constructor({ items }: Program) {
    for (const item of items) {
      walk(item.kind === 'function' ? (item.body ?? []) : [], (statement) => {
        for (const { type, value } of declaredBy(statement))
          this.#initialize(type, undefined, treeOf(value));
        for (const tree of expressionsOf(statement).map(treeOf)) {
          if (!tree) continue;
          this.#visit(tree);
          if (item.kind === 'function' && statement.kind === 'jump')
            this.#initialize(item.result, undefined, tree);
        }
      });
    }
  }

  /** The objects that a field may lead into, followed through other fields and through calls. */
  of(field: Variable): Variable[] {
    const reached = new Set([field]);
    for (const each of reached) {
      if (!each.isGlobalPointer) for (const next of this.#given.get(each) ?? []) reached.add(next);
    }
    return [...reached].filter((each) =>
      each.storage === 'member' ? each.isGlobalPointer : !this.#given.has(each),
    );
  }

  #give(receiver: Variable | undefined, objects: readonly Variable[]): void {
    if (!receiver || objects.length === 0) return;
    const known = this.#given.get(receiver) ?? new Set();
    this.#given.set(receiver, known);
    for (const object of decisive(objects)) known.add(object);
  }

  #initialize(type: Type, field: Variable | undefined, value: Expression | undefined): void {
    if (!value) return;
    if (value.kind !== 'list') {
      if (elementOf(type).kind === 'pointer') this.#give(field, targetsOf(value));
    } else if (type.kind === 'record') {
      [...type.fields.values()].forEach((each, index) => {
        this.#initialize(each.type, fieldVariables.get(each), value.values[index]);
      });
    } else if (type.kind === 'array') {
      for (const each of value.values) this.#initialize(type.element, field, each);
    }
  }

  #visit(expression: Expression): void {
    const { kind, at } = expression;
    if (kind === 'assignment')
      this.#initialize(typeOf(expression.left), fieldOf(expression.left), expression.right);
    else if (kind === 'cast') this.#initialize(expression.type, undefined, expression.operand);
    else if (kind === 'call' && at.meaning?.kind === 'function') {
      for (const { parameters } of at.meaning.declarations) {
        expression.values.forEach((value, index) => {
          const { pointee, isReference } = parameters[index] ?? {};
          if (pointee) this.#give(pointee, isReference ? placesOf(value) : targetsOf(value));
        });
      }
    }
    for (const child of childrenOf(expression)) this.#visit(child);
  }
}
