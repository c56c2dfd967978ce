// What `console.log` and failures show. The kernel sends scalars, and the host puts them in place.
import type { Primitive, Value } from '../ir/program.ts';
import type { Builder } from './builder.ts';
import { scalarOf } from './choices.ts';
import { elementsOf } from './members.ts';
import { describeTerm, entriesOf, type Term } from './terms.ts';

/** What one message has room for. */
export const MOST_VALUES = 24;

type Restore = (values: readonly Primitive[]) => unknown;

/** Appends `print` or `fail` with the arguments of a `console.log`. */
export function sendMessage(
  builder: Builder,
  name: 'print' | 'fail',
  terms: readonly Term[],
): void {
  const operands: Value[] = [];
  const restorerOf = (term: Term | string): Restore => {
    if (typeof term === 'string') return () => term;
    if (term.kind === 'null') return () => null;
    if (term.kind === 'callable')
      builder.refuse(`${describeTerm(term)} cannot be shown. Show numbers`);
    if (term.kind === 'text') {
      const parts = term.parts.map(restorerOf);
      return (values) => parts.map((part) => `${part(values)}`).join('');
    }
    if (term.kind === 'array' || term.kind === 'memory') {
      const elements = elementsOf(builder, term).map(restorerOf);
      return (values) => elements.map((element) => element(values));
    }
    if (term.kind === 'object') {
      const members = entriesOf(builder, term).map(
        ([key, each]) => [key, restorerOf(each)] as const,
      );
      return (values) => Object.fromEntries(members.map(([key, each]) => [key, each(values)]));
    }
    const at = operands.push(scalarOf(builder, term)) - 1;
    if (at >= MOST_VALUES) builder.refuse(`A message can have ${MOST_VALUES} values. Split it`);
    return (values) => values[at];
  };
  const restorers = terms.map(restorerOf);
  builder.effect(name, operands, { format: (values) => restorers.map((each) => each(values)) });
}
