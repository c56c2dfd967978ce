import { code, joined } from '../lexer.ts';
import type { NameSupply } from '../parse/cursor.ts';
import { createVariable, type Tokens, type Variable } from '../syntax.ts';
import { nameOf } from '../tree.ts';
import { elementOf, sizeOf, type Type } from '../types.ts';

/** OpenCL promises room for 128 arguments of eight bytes. */
export const MOST_PASSED_ELEMENTS = 64;

/** A host array on its way to the device, one launch argument for each element. */
export interface ScatteredArray {
  /** Host variables that take the present values of the elements. */
  readonly elements: readonly Variable[];
  /** The array as the device declares it, from those variables. */
  readonly gathered: Variable;
}

function elementsIn(array: Tokens, type: Type): Tokens[] {
  if (type.kind !== 'array') return [array];
  return Array.from({ length: type.length ?? 0 }, (_, index) =>
    elementsIn(code`${array}[${index}]`, type.element),
  ).flat();
}

/** Undefined unless `type`, which is the variable's on the host, is a short array of numbers. */
export function scatterArray(
  variable: Variable,
  type: Type,
  names: NameSupply,
): ScatteredArray | undefined {
  const element = elementOf(type);
  if (type.kind !== 'array' || element.kind !== 'scalar') return undefined;
  const count = (sizeOf(type) ?? 0) / (sizeOf(element) as number);
  if (count === 0 || count > MOST_PASSED_ELEMENTS) return undefined;
  const elements = elementsIn([nameOf(variable)], type).map((value) =>
    createVariable(variable.at, {
      type: element,
      storage: 'local',
      spelling: names.fresh(variable.at.text),
      initializer: code` = ${value}`,
      value,
    }),
  );
  const value = code`{${joined(
    elements.map((each) => [nameOf(each)]),
    ',',
  )}}`;
  return { elements, gathered: { ...variable, initializer: code` = ${value}`, value } };
}
