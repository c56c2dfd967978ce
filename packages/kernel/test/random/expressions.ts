// Expressions whose value is the same to the last bit in JavaScript and in a kernel: see `Kind`.
import type { DType } from '@warpline/core';
import { type ArrayVariable, type Draft, fits, type Kind, kindOf, type Variable } from './draft.ts';
import { isBigint, literal } from './values.ts';

export const COMPARISONS = ['<', '<=', '>', '>=', '<', '<=', '>', '>=', '===', '!==', '==', '!='];
const BITWISE = ['&', '|', '^', '<<', '>>', '>>>'];
const ROUNDINGS = ['floor', 'ceil', 'round', 'trunc'];
const WHOLE_CONSTANTS = [
  ...['MAX_SAFE_INTEGER', 'MIN_SAFE_INTEGER', 'MAX_VALUE', 'NaN'].map((name) => `Number.${name}`),
  ...['Number.POSITIVE_INFINITY', 'Number.NEGATIVE_INFINITY', 'NaN', 'Infinity', '(-0)', '(-0)'],
];
const CONSTANTS = [
  ...['E', 'LN2', 'LN10', 'LOG2E', 'LOG10E', 'PI', 'SQRT1_2', 'SQRT2'].map(
    (name) => `Math.${name}`,
  ),
  ...['Number.EPSILON', 'Number.MIN_VALUE'],
];
const NUMBER_TESTS = [
  ...['isInteger', 'isSafeInteger', 'isFinite', 'isNaN'].map((name) => `Number.${name}`),
  ...['isNaN', 'isFinite', 'Boolean', '!'],
];

/** Kinds, each as often as it should come up. */
export const KINDS: readonly Kind[] = [
  ...Array<Kind>(9).fill('integer'),
  ...(['number', 'number', 'number', 'double', 'single', 'boolean', 'signed', 'unsigned'] as const),
];

export function constant({ dice, values }: Draft, kind: Kind): string {
  if (kind === 'boolean') return literal(dice.oneIn(2));
  if (kind === 'signed') return literal(BigInt.asIntN(64, values.bigint()));
  if (kind === 'unsigned') return literal(BigInt.asUintN(64, values.bigint()));
  if (kind === 'single') return literal(Math.fround(values.number()));
  if (dice.oneIn(25)) return dice.pick(kind === 'integer' ? WHOLE_CONSTANTS : CONSTANTS);
  return literal(kind === 'integer' ? values.integer() : values.number());
}

export function variable(draft: Draft, kind: Kind): Variable | undefined {
  const matches = draft.dice.oneIn(2) ? fits : Object.is;
  return draft.recent(draft.scope.variables.filter((each) => matches(each.kind, kind)));
}

/** A few neighbouring integers. The threads take all of them, so both ends of its range are met. */
function neighbours(draft: Draft): string {
  const { dice, values } = draft;
  const bits = `(id >> ${dice.below(4)} & ${dice.pick([1, 1, 3])})`;
  return draft.choose(
    [6, () => `(${literal(values.integer())} ${dice.pick('+-')} ${bits})`],
    [2, () => `(${bits} ? ${constant(draft, 'integer')} : ${constant(draft, 'integer')})`],
    [1, () => `(${bits} * ${literal(values.integer())})`],
  );
}

/** A variable or a constant, or as good as one: it can be written twice for the same value. */
export function atom(draft: Draft, kind: Kind): string {
  const { dice } = draft;
  if (draft.scope.isInKernel && fits('integer', kind) && dice.oneIn(draft.aimsAtRanges ? 3 : 12)) {
    const isWhole = kind === 'integer' || dice.oneIn(2);
    return isWhole
      ? neighbours(draft)
      : `(${neighbours(draft)} ${dice.pick(['/ 2', '/ 4', '+ 0.5'])})`;
  }
  return (!dice.oneIn(5) && variable(draft, kind)?.name) || constant(draft, kind);
}

/** An index from 0 up to `size`, which is also what `length` gives. */
export function indexBelow(draft: Draft, size: number, length: string, depth: number): string {
  const any = () => expression(draft, 'integer', depth);
  const limit = draft.dice.oneIn(2) ? size : length;
  return draft.choose(
    [draft.scope.isInKernel ? 4 : 0, () => `(id + ${draft.dice.below(9)}) % ${limit}`],
    [2, () => `(${any()} >>> 0) % ${limit}`],
    [1, () => `Math.abs(${any()} | 0) % ${limit}`],
    [1, () => `((${any()} | 0) % ${limit} + ${limit}) % ${limit}`],
    [1, () => `Math.min(Math.max(${any()} | 0, -0), ${limit} - 1)`],
    [1, () => `${any()} & ${2 ** Math.floor(Math.log2(size)) - 1}`],
    [1, () => `${draft.dice.below(size)}`],
  );
}

/** An element that exists. */
export function element(draft: Draft, { name, shape }: ArrayVariable, depth: number): string {
  const indices = shape.map((size, axis) =>
    indexBelow(draft, size, `${name}${'[0]'.repeat(axis)}.length`, depth),
  );
  return `${name}[${indices.join('][')}]`;
}

/** Changes a variable, or an element of a plain array, and keeps it of its kind. */
export function assignment(draft: Draft, { name, kind }: Variable, depth: number): string {
  const { dice } = draft;
  const isExact = kind === 'integer' || kind === 'number';
  const operators = {
    integer: ['+', '+', '-', '-', '*', '*', '%', ...BITWISE],
    number: ['+', '+', '-', '*', '/', '/', '%', ...BITWISE],
    double: ['+', '+', '-', '%'],
    signed: ['&', '|', '^'],
    unsigned: ['&', '|', '^'],
  }[kind];
  const assign = (operator: string) => `${name} ${operator}= ${expression(draft, kind, depth)}`;
  return draft.choose(
    [4, () => assign('')],
    [6, () => operators && assign(dice.pick(operators))],
    [1, () => assign(dice.pick(['&&', '||', '&&', '||', '??']))],
    [3, () => isExact && dice.pick([`${name}++`, `${name}--`, `++${name}`, `--${name}`])],
    [1, () => isExact && dice.oneIn(4) && `${name} **= 2`],
  );
}

/** A product or quotient of declared floats. It must not reach a sum. */
function lastProduct(draft: Draft, depth: number): string {
  const kind = draft.dice.pick(['double', 'single'] as const);
  const [a, b] = [expression(draft, kind, depth), expression(draft, kind, depth)];
  return `${kind === 'single' ? 'Math.fround' : ''}(${a} ${draft.dice.pick('*/')} ${b})`;
}

/** Any number, for an operation that makes an integer of it or stores it. */
function anyNumber(draft: Draft, depth: number): string {
  if (draft.dice.oneIn(12)) return lastProduct(draft, depth - 1);
  const kinds: Kind[] = ['integer', 'integer', 'integer', 'number', 'number', 'double', 'single'];
  return expression(draft, draft.dice.pick(kinds), depth);
}

/** A bigint that may need more than 64 bits. */
function wideBigint(draft: Draft, depth: number): string {
  const { dice } = draft;
  const fitting = () => expression(draft, dice.pick(['signed', 'unsigned']), depth - 1);
  if (depth <= 0) return fitting();
  const wide = () => wideBigint(draft, depth - 1);
  return draft.choose(
    [2, fitting],
    [6, () => `(${wide()} ${dice.pick('++--**&|^')} ${wide()})`],
    [1, () => `(${dice.pick('-~')}${wide()})`],
    [1, () => `(${wide()} << BigInt(${expression(draft, 'integer', depth - 1)} & 127))`],
    [1, () => `(${fitting()} ${dice.pick('/%')} (${fitting()} | 1n))`],
    [1, () => `(${wide()} ** ${dice.below(4)}n)`],
  );
}

/** A value for a store to convert. */
export function storable(draft: Draft, dtype: DType, depth: number): string {
  if (isBigint(dtype)) return wideBigint(draft, depth);
  if (dtype === 'bool') return condition(draft, depth);
  return draft.dice.oneIn(3) ? expression(draft, kindOf(dtype), depth) : anyNumber(draft, depth);
}

/** Something to branch on, which need not be a boolean. */
export function condition(draft: Draft, depth: number): string {
  return expression(draft, draft.dice.oneIn(8) ? draft.dice.pick(KINDS) : 'boolean', depth);
}

/** A test that bounds a variable, which then becomes the likeliest to be used. */
export function guard(draft: Draft): string {
  const { dice } = draft;
  const tested = variable(draft, dice.pick(['integer', 'integer', 'number', 'double', 'signed']));
  if (!tested) return condition(draft, 1);
  const { name, kind } = tested;
  const limit = () => (dice.oneIn(3) ? atom(draft, kind) : constant(draft, kind));
  const compare = (operator = dice.pick(COMPARISONS)) =>
    dice.oneIn(4) ? `${limit()} ${operator} ${name}` : `${name} ${operator} ${limit()}`;
  const size = literal(Math.abs(draft.values.integer()));
  const [above, below] = [dice.pick(['>', '>=']), dice.pick(['<', '<='])];
  const isNumber = kind !== 'signed';
  const text = draft.choose(
    [4, () => compare()],
    [3, () => `${name} ${above} ${dice.pick(['0', `-${size}`, '-1'])} && ${name} ${below} ${size}`],
    [1, () => `${name} ${below} ${dice.pick(['0', `-${size}`])} || ${name} ${above} ${size}`],
    [2, () => `${compare()} ${dice.pick(['&&', '||'])} ${compare()}`],
    [1, () => `${compare()} ${dice.pick(['&&', '||'])} ${condition(draft, 2)}`],
    [1, () => isNumber && `Math.abs(${name}) ${below} ${size}`],
    [1, () => isNumber && `${name} ${dice.pick('+-')} ${limit()} ${below} ${limit()}`],
    [1, () => isNumber && `${dice.pick(NUMBER_TESTS)}(${name})`],
  );
  draft.scope.variables.push(tested, tested);
  return dice.oneIn(4) ? `(!(${text}))` : `(${text})`;
}

/** Operations that give one of their operands, or its negation. */
function selection(draft: Draft, operand: () => string): string {
  const { dice } = draft;
  return draft.choose(
    [3, () => `Math.${dice.pick(['min', 'max'])}(${dice.some(2, 3, operand).join(', ')})`],
    [2, () => `(${dice.pick('---+')}${operand()})`],
    [2, () => `${dice.pick(['Math.abs', 'Math.abs', 'Math.sign', 'Number'])}(${operand()})`],
  );
}

function integerOperation(draft: Draft, depth: number): string {
  const { dice } = draft;
  const whole = () => expression(draft, 'integer', depth);
  const any = () => (dice.oneIn(3) ? anyNumber(draft, depth) : whole());
  const of = (...kinds: Kind[]) => expression(draft, dice.pick(kinds), depth);
  return draft.choose(
    [30, () => `(${whole()} ${dice.pick('+++--***%%')} ${whole()})`],
    [10, () => `(${any()} ${dice.pick(BITWISE)} ${any()})`],
    [6, () => `(${any()} ${dice.pick(['| 0', '>>> 0', '& 255', '>> 16', '& 65535', '<< 1'])})`],
    [9, () => selection(draft, whole)],
    [
      2,
      () =>
        `Math.min(Math.max(${whole()}, ${constant(draft, 'integer')}), ${constant(draft, 'integer')})`,
    ],
    [4, () => `Math.${dice.pick(ROUNDINGS)}(${whole()} / ${whole()})`],
    [2, () => `(${whole()} / ${whole()} ${dice.pick(['| 0', '>>> 0'])})`],
    [4, () => `Math.${dice.pick(ROUNDINGS)}(${anyNumber(draft, depth)})`],
    [2, () => dice.pick([() => `(~${any()})`, () => `Math.clz32(${any()})`])()],
    [2, () => `Math.imul(${any()}, ${any()})`],
    [1, () => `(+${of('boolean')})`],
    [2, () => `Number(${of('boolean', 'signed', 'unsigned')})`],
    // These powers are exact in any engine.
    [1, () => (dice.oneIn(2) ? `(2 ** (${whole()} & 63))` : `((${whole()} % 9) ** 2)`)],
    [1, () => dice.oneIn(8) && 'Math.floor(Math.random())'],
  );
}

function floatOperation(draft: Draft, kind: Kind, depth: number): string {
  const { dice } = draft;
  const same = () => expression(draft, kind, depth);
  const round = kind === 'single' ? 'Math.fround' : '';
  const operators = kind === 'number' ? '++--**///%' : '++--%';
  return draft.choose(
    [10, () => `${round}(${same()} ${dice.pick(operators)} ${same()})`],
    [4, () => selection(draft, same)],
    [1, () => `${round}(Math.sqrt(${same()}))`],
    [
      3,
      () => {
        if (kind !== 'single') return integerOperation(draft, depth);
        return `Math.${dice.pick(['fround', 'fround', 'f16round'])}(${expression(draft, 'double', depth)})`;
      },
    ],
    // An f32 beside an f64 is widened.
    [
      1,
      () =>
        kind === 'double' &&
        draft.scope.isInKernel &&
        `(${expression(draft, 'single', depth)} + wide)`,
    ],
  );
}

function booleanOperation(draft: Draft, depth: number): string {
  const { dice } = draft;
  const of = (...kinds: Kind[]) => expression(draft, dice.pick(kinds), depth);
  const compare = (a: string, b: string) => `(${a} ${dice.pick(COMPARISONS)} ${b})`;
  const alike = (kind: Kind) => compare(of(kind), of(kind));
  const bigint = () => of('signed', 'unsigned');
  return draft.choose(
    [8, () => alike(dice.pick(KINDS))],
    [3, () => `(!!${guard(draft)})`],
    [2, () => compare(`${of('integer')} * ${of('integer')}`, of('integer'))],
    [1, () => compare(bigint(), bigint())],
    [1, () => `(${bigint()} ${dice.pick(['<', '<=', '>', '>=', '==', '!='])} ${of('double')})`],
    [2, () => `(${dice.pick(NUMBER_TESTS)}(${anyNumber(draft, depth)}))`],
    [1, () => `(!${condition(draft, depth)})`],
  );
}

function bigintOperation(draft: Draft, kind: Kind, depth: number): string {
  const { dice } = draft;
  const same = () => expression(draft, kind, depth);
  const whole = () => expression(draft, 'integer', depth);
  const isSigned = kind === 'signed';
  const bits = dice.pick([64, 64, 64, 64, 63, 53, 33, 32, 31, 8, 1]);
  return draft.choose(
    [6, () => `BigInt.as${isSigned ? 'Int' : 'Uint'}N(${bits}, ${wideBigint(draft, depth + 1)})`],
    [
      2,
      () =>
        `(${wideBigint(draft, depth + 1)} & ${2n ** BigInt(Math.min(bits, isSigned ? 63 : 64)) - 1n}n)`,
    ],
    [2, () => `(${same()} ${dice.pick('&|^')} ${same()})`],
    [2, () => `(${same()} >> BigInt(${whole()} & 127))`],
    [2, () => `(${same()} ${isSigned ? '%' : dice.pick('/%')} (${same()} | 1n))`],
    [2, () => `BigInt(${whole()} ${isSigned ? '| 0' : '>>> 0'})`],
    [1, () => isSigned && `BigInt((${whole()} | 0) * (${whole()} | 0))`],
    [1, () => `BigInt(${expression(draft, 'boolean', depth)})`],
  );
}

function operation(draft: Draft, kind: Kind, depth: number): string {
  if (kind === 'integer') return integerOperation(draft, depth);
  if (kind === 'boolean') return booleanOperation(draft, depth);
  if (kind === 'signed' || kind === 'unsigned') return bigintOperation(draft, kind, depth);
  return floatOperation(draft, kind, depth);
}

export function expression(draft: Draft, kind: Kind, depth: number): string {
  const { dice, scope } = draft;
  if (depth <= 0) return atom(draft, kind);
  const same = () => expression(draft, kind, depth - 1);
  const fitting = <T extends { kind: Kind }>(list: T[]) =>
    draft.recent(list.filter((each) => fits(each.kind, kind)));
  const change = (target?: Variable) => target && assignment(draft, target, depth - 1);
  const mutable = scope.variables.filter(({ isMutable }) => isMutable);
  return draft.choose(
    [24, () => operation(draft, kind, depth - 1)],
    [4, () => atom(draft, kind)],
    [
      4,
      () => {
        const array = fitting(scope.arrays);
        return array && element(draft, array, depth - 2);
      },
    ],
    [
      3,
      () => {
        const called = fitting(scope.functions);
        const given = called?.parameters.map((each) => expression(draft, each, depth - 1));
        return called && `${called.name}(${given.join(', ')})`;
      },
    ],
    [
      3,
      () =>
        draft.nested(
          () =>
            `(${dice.oneIn(2) ? guard(draft) : condition(draft, depth - 1)} ? ${same()} : ${same()})`,
        ),
    ],
    [
      kind === 'boolean' ? 6 : 2,
      () => `(${same()} ${dice.pick(['&&', '||', '&&', '||', '??'])} ${same()})`,
    ],
    [
      2,
      () => {
        const text = change(fitting(mutable));
        return text && `(${text})`;
      },
    ],
    [
      1,
      () => {
        const text = change(draft.recent(mutable));
        return text && `(${text}, ${same()})`;
      },
    ],
  );
}
