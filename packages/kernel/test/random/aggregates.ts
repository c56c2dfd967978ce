// Local objects and arrays.
import type { DType } from '@warpline/core';
import { hostArrayTypes } from '@warpline/core/internal';
import { type Draft, kindOf } from './draft.ts';
import {
  assignment,
  condition,
  constant,
  element,
  expression,
  KINDS,
  storable,
} from './expressions.ts';
import { bounded } from './program.ts';

export const NATIVE_DTYPES: readonly DType[] = [
  'i8',
  'u8',
  'i16',
  'u16',
  'i32',
  'u32',
  'f32',
  'f64',
  'i64',
  'u64',
];

function object(draft: Draft): string {
  const { dice } = draft;
  const [name, other] = [draft.name('o'), draft.name('o')];
  const members = dice.some(2, 3, (at) => ({ key: 'abc'[at], kind: dice.pick(KINDS) }));
  const fields = (list = members) =>
    list.map(({ key, kind }) => `${key}: ${expression(draft, kind, 1)}`).join(', ');
  const expose = (text: string, isMutable: boolean, ...paths: string[]) => {
    for (const path of paths) {
      draft.scope.variables.push(
        ...members.map(({ key, kind }) => ({ name: `${path}.${key}`, kind, isMutable })),
      );
    }
    return text;
  };
  const [first, second] = members;
  return draft.choose(
    [2, () => expose(`const ${name} = { ${fields()} };`, true, name)],
    // Two names for one object, and then a copy of one.
    [
      1,
      () =>
        expose(
          `const ${name} = { ${fields()} }, ${other} = { inner: ${name} };`,
          true,
          name,
          `${other}.inner`,
        ),
    ],
    [
      1,
      () =>
        expose(
          `const ${name} = { ${fields()} }, ${other} = { ...${name}, ${fields([first])} };`,
          true,
          name,
          other,
        ),
    ],
    [
      1,
      () => {
        const start = expose(`const ${name} = { ${fields()} };`, true, name);
        const change = assignment(draft, { name: `${other}.a`, kind: first.kind }, 1);
        return `${start}\n((${other}) => { ${change}; })(${name});`;
      },
    ],
    [
      2,
      () => {
        const start = expose(`let ${name} = { ${fields()} };`, false, name);
        const head = dice.oneIn(2)
          ? `if (${condition(draft, 1)})`
          : 'for (let round = 0; round < 3; round++)';
        return `${start}\n${head} ${name} = { ${dice.oneIn(2) ? fields() : `...${name}, ${fields([second])}`} };`;
      },
    ],
    [
      1,
      () => {
        const source = `${condition(draft, 1)} ? { ${fields()} } : { ${fields()} }`;
        const fallback = expression(draft, first.kind, 1);
        const pattern = `a: ${draft.declare(first.kind, true)}, absent: ${draft.declare(first.kind, true)} = ${fallback}, ...${name}`;
        draft.scope.variables.push({ name: `${name}.b`, kind: second.kind });
        return `let { ${pattern} } = ${source};`;
      },
    ],
  );
}

function plainArray(draft: Draft): string {
  const { dice } = draft;
  const [name, kind, length] = [draft.name('a'), dice.pick(KINDS), 1 + dice.below(4)];
  const items = (count = length) =>
    Array.from({ length: count }, () => expression(draft, kind, 1)).join(', ');
  // The holes of a new array take only numbers and booleans.
  const isBigint = kind.endsWith('signed');
  const row = () => bounded(`[${items()}]`);
  const [text, shape] = dice.pick<() => [string, number[]]>([
    () => [row(), [length]],
    () => [bounded(`[...[${items()}], ${items(1)}]`), [length + 1]],
    () => [
      isBigint ? row() : bounded(`new Array(${length}).fill(${constant(draft, kind)})`),
      [length],
    ],
    () => [bounded(`[${row()}, ${row()}]`), [2, length]],
  ])();
  draft.scope.arrays.push({ name, kind, shape, isMutable: true });
  return `const ${name} = ${text};`;
}

function typedArray(draft: Draft): string {
  const { dice } = draft;
  const [name, dtype, length] = [draft.name('t'), dice.pick(NATIVE_DTYPES), 1 + dice.below(6)];
  const type = hostArrayTypes[dtype].name;
  const text = dice.oneIn(2)
    ? `new ${type}(${length})`
    : `${type}.of(${Array.from({ length }, () => storable(draft, dtype, 1)).join(', ')})`;
  draft.scope.arrays.push({ name, kind: kindOf(dtype), dtype, shape: [length], isMutable: true });
  return `const ${name} = ${bounded(text)};`;
}

export function declareAggregate(draft: Draft): string {
  return draft.dice.pick([object, plainArray, typedArray])(draft);
}

export function changeElement(draft: Draft): string | undefined {
  const array = draft.recent(draft.scope.arrays.filter(({ isMutable }) => isMutable));
  if (!array) return undefined;
  const { kind, dtype } = array;
  const name = element(draft, array, 1);
  if (dtype && draft.dice.oneIn(2)) return `${name} = ${storable(draft, dtype, 2)};`;
  // One f32 sum that is stored as an f32 rounds as JavaScript's does.
  if (dtype === 'f32') return `${name} += ${expression(draft, kind, 1)};`;
  const change = assignment(draft, { name, kind }, 1);
  // The value of an assignment is that before the store converts it.
  return kind === 'integer' ? `const ${draft.declare(kind)} = ${change};` : `${change};`;
}

export function destructure(draft: Draft): string | undefined {
  const { dice, scope } = draft;
  if (dice.oneIn(2)) {
    const targets = scope.variables.filter(({ isMutable }) => isMutable);
    const [a, b] = [draft.recent(targets), draft.recent(targets)];
    if (!a) return undefined;
    const [first, second] = [
      a.kind === b.kind ? b.name : expression(draft, a.kind, 1),
      expression(draft, b.kind, 1),
    ];
    return dice.oneIn(3)
      ? `({ x: ${a.name}, y: ${b.name} } = { y: ${second}, x: ${first} });`
      : `[${a.name}, ${b.name}] = [${first}, ${second}];`;
  }
  const array = draft.recent(
    scope.arrays.filter(({ shape, isMutable }) => isMutable && shape.length === 1),
  );
  if (!array) return undefined;
  const { kind, shape } = array;
  const fallback = constant(draft, kind);
  const names = [draft.declare(kind), '', `${draft.declare(kind)} = ${fallback}`];
  if (shape[0] > 3 && !array.dtype) {
    const rest = draft.name('a');
    scope.arrays.push({ name: rest, kind, shape: [shape[0] - 3] });
    return `const [${names.join(', ')}, ...rest${rest}] = ${array.name}, ${rest} = ${bounded(`rest${rest}`)};`;
  }
  return `const [${names.join(', ')}] = ${array.name};`;
}
