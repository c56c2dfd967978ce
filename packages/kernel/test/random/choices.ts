// Values whose type, or whose identity, depends on the way that a thread took.
import type { Draft } from './draft.ts';
import { atom, COMPARISONS, condition, element, expression, guard } from './expressions.ts';
import { observe } from './statements.ts';

/** A variable that may be a number, a boolean or `undefined`. */
function mixedTypes(draft: Draft): string {
  const { dice } = draft;
  const any = () =>
    dice.pick([
      () => atom(draft, 'number'),
      () => expression(draft, 'integer', 1),
      () => expression(draft, 'boolean', 1),
      () => 'undefined',
      () => 'void 0',
    ])();
  const name = draft.name('m');
  const start = dice.pick([
    () => `const ${name} = ${guard(draft)} ? ${any()} : ${any()};`,
    () => `const ${name} = ${any()} ${dice.pick(['&&', '||', '??'])} ${any()};`,
    () => `const ${name} = [${any()}, ${any()}, ${any()}][id % 3];`,
    () => `let ${name};\nif (${guard(draft)}) ${name} = ${any()};`,
    () =>
      `let ${name} = ${any()};\nfor (let round = id & 3; round > 0; round--) ${name} = round & 1 ? ${any()} : ${name};`,
    () =>
      `const ${name} = (${guard(draft)} ? { a: ${any()} } : ${dice.pick(['null', 'undefined'])})?.a;`,
  ])();
  const use = () =>
    dice.pick([
      () => `${name} ${dice.pick(COMPARISONS)} ${any()}`,
      () =>
        `${name} ${dice.pick(['===', '==', '!==', '!='])} ${dice.pick(['undefined', 'null', 'true', 'false', '0', '1', name])}`,
      () =>
        `${name} ${dice.pick(['+', '-', '*', '/', '%', '|', '>>>', '??', '??', '||', '&&'])} ${any()}`,
      () =>
        `${dice.pick(['Number.isNaN', 'Number.isInteger', 'Number.isSafeInteger', 'Number.isFinite', 'isNaN', 'isFinite', 'Math.abs', 'Math.max', '!', '-', '~'])}(${name})`,
      () => `${name} ${dice.pick(COMPARISONS)} ${any()} ? ${name} : ${any()}`,
      () => `((x = 7) => x)(${name})`,
    ])();
  return [start, ...dice.some(2, 4, () => observe(draft, 'number', use()))].join('\n');
}

/** One of two arrays, which trade places in a loop. */
function swappedArrays(draft: Draft): string {
  const { dice, values } = draft;
  const dtype = dice.pick(['i32', 'u32', 'u8'] as const);
  const [a, b] = [3, 5].map((length) => draft.addArray('x', dtype, values.array(dtype, length)));
  const [first, second] = [draft.name('r'), draft.name('r')];
  const text = dice.oneIn(2)
    ? `const ${first} = ${condition(draft, 1)} ? ${a} : ${b};`
    : `let ${first} = ${a}, ${second} = ${b};\nfor (let round = id % 3; round > 0; round--) [${first}, ${second}] = [${second}, ${first}];`;
  const read = element(draft, { name: first, kind: 'integer', shape: [3] }, 1);
  return `${text}\nconst ${draft.declare('integer')} = ${read} + ${first}.length;`;
}

/** A function that takes an array and a function, or any number of arguments. */
function higherOrder(draft: Draft): string {
  const { dice } = draft;
  const array = draft.recent(
    draft.scope.arrays.filter(
      ({ kind, shape }) => kind === 'integer' && shape.length === 1 && shape[0] < 10,
    ),
  );
  const step = draft.nested(
    () =>
      `(${draft.declare('integer')}, ${draft.declare('integer')}) => ${expression(draft, 'integer', 2)}`,
  );
  const items = array?.name ?? dice.some(1, 3, () => atom(draft, 'integer')).join(', ');
  const fold = `(f, total, ${array ? '' : '...'}items) => { for (const item of items) total = f(total, item); return total; }`;
  const call = `(${fold})(${step}, ${atom(draft, 'integer')}, ${items})`;
  return `const ${draft.declare('integer')} = ${call};`;
}

export function choice(draft: Draft): string {
  return draft.dice.pick([mixedTypes, mixedTypes, swappedArrays, higherOrder])(draft);
}
