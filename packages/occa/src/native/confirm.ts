// Our preprocessor lacks a compiler's own macros and headers, so it may read a type otherwise. These
// declarations make that a compile error, and never a wrong argument.
import { hasNarrowLong } from '../okl/emit/wide-long.ts';
import type { Variable } from '../okl/syntax.ts';
import { textOf } from '../okl/tokens.ts';
import { isFloating, SCALARS, type ScalarType, sizeOf, type Type } from '../okl/types.ts';
import { LONG_TYPEDEFS } from './narrow-long.ts';
import type { Language, Prototype } from './signature.ts';

/** A parameter's type, without its reference. */
export function typeNameOf(parameter: Variable): string {
  const { specifiers, declarator } = parameter;
  const tokens = [...specifiers, ...declarator].filter(
    (token) => token.meaning !== parameter && !/^(?:&&?|__restrict__|register)$/.test(token.text),
  );
  return `__typeof__(${tokens.map(({ text }) => text).join(' ')})`;
}

/** What `__builtin_classify_type` gives for a real. */
const REAL_CLASS = 8;

function scalarFacts(type: ScalarType, value: string): string[] {
  const { dtype } = type;
  const facts = [
    `sizeof(${value}) == ${sizeOf(type)}`,
    `__builtin_classify_type(${value}) ${isFloating(dtype) ? '==' : '!='} ${REAL_CLASS}`,
  ];
  // The sign of a `char` or an enum is the compiler's choice.
  if (isFloating(dtype) || type !== SCALARS[dtype]) return facts;
  return [...facts, `(__typeof__(${value}))-1 ${dtype.startsWith('i') ? '<' : '>'} 0`];
}

/** What holds of an expression that has this type, as far as arguments depend on it. */
function factsOf(type: Type, value: string, isBehindPointer = false): string[] {
  if (type.kind === 'scalar') return scalarFacts(type, value);
  if (type.kind === 'array') return factsOf(type.element, `${value}[0]`, isBehindPointer);
  if (type.kind === 'pointer')
    return isBehindPointer ? [] : factsOf(type.target, `${value}[0]`, true);
  if (type.kind !== 'record') return [];
  if (type.lane) return scalarFacts(type.lane, `${value}.x`);
  if (isBehindPointer) return [];
  return [
    `sizeof(${value}) == ${type.size}`,
    ...[...type.fields].flatMap(([name, field]) => [
      `__builtin_offsetof(__typeof__(${value}), ${name}) == ${field.offset}`,
      ...factsOf(field.type, `${value}.${name}`),
    ]),
  ];
}

/** Stands for a file's name in errors about these declarations, and so carries their cure. */
export const CONFIRMATION = '<the parameters as Warpline read them; correct them with signature>';

/** Text to follow the source. */
export function confirmPrototype(name: string, prototype: Prototype, language: Language): string {
  const { parameters, spelled } = prototype;
  const list = parameters.map(({ specifiers, declarator }) =>
    textOf([...specifiers, ...declarator]),
  );
  const declaration = {
    'c++': `typedef char _okl_fits[sizeof(static_cast<void (*)(${list.join(', ')})>(${name}))];`,
    c: `void ${name}(${list.join(', ') || 'void'});`,
    opencl: `__kernel void ${name}(${textOf(spelled) || 'void'});`,
  }[language];
  const keyword = language === 'c++' ? 'static_assert' : '_Static_assert';
  const assertions = parameters.flatMap((parameter, index) => {
    const facts = factsOf(parameter.type, `(*(${typeNameOf(parameter)} *)0)`);
    const message = `"parameter ${index + 1} of ${name} has another type for the compiler"`;
    return facts.map((fact) => `${keyword}(${fact}, ${message});`);
  });
  const typedefs = language !== 'opencl' && hasNarrowLong() ? [LONG_TYPEDEFS] : [];
  return [...typedefs, declaration, ...assertions, ''].join('\n');
}
