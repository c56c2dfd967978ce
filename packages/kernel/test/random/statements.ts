// Statements that one thread runs by itself. Every loop ends after a few rounds.
import { dtypes } from '@warpline/core';
import { changeElement, declareAggregate, destructure } from './aggregates.ts';
import { approximation } from './approximations.ts';
import { choice } from './choices.ts';
import { atomic } from './cooperation.ts';
import type { Callable, Draft, Kind, Variable } from './draft.ts';
import {
  assignment,
  atom,
  condition,
  constant,
  expression,
  guard,
  KINDS,
  storable,
} from './expressions.ts';
import { indexing } from './indexing.ts';
import { literal } from './values.ts';

/** Stores a value where nothing of it is lost. */
export function observe(draft: Draft, kind: Kind, value: string): string {
  const dtype = { boolean: 'bool', signed: 'i64', unsigned: 'u64' }[kind] ?? 'f64';
  return `${draft.result(dtype)} = ${value};`;
}

function output(draft: Draft): string {
  const { dice } = draft;
  if (dice.oneIn(4)) {
    const dtype = dice.pick(dtypes);
    return `${draft.result(dtype)} = ${storable(draft, dtype, 2)};`;
  }
  const kind = dice.pick(KINDS);
  return observe(draft, kind, expression(draft, kind, 1 + dice.below(3)));
}

function declaration(draft: Draft): string {
  const { dice } = draft;
  const kind = dice.pick(KINDS);
  const value = expression(draft, kind, dice.below(4));
  const keyword = dice.pick(['const', 'const', 'let', 'let', 'let', 'var']);
  const name = draft.declare(kind, keyword !== 'const');
  if (keyword !== 'const' && dice.oneIn(8)) return `${keyword} ${name};\n${name} = ${value};`;
  return `${keyword} ${name} = ${value};`;
}

/** Single operations, each on the last few results. Each is stored, so none can hide another's fault. */
function chain(draft: Draft): string {
  const { dice } = draft;
  const lines = dice.some(3, 7, () => {
    const kind = dice.pick<Kind>(['integer', 'integer', 'integer', 'number']);
    const value = draft.choose(
      [4, () => expression(draft, kind, 1)],
      [
        1,
        () =>
          draft.nested(
            () => `${guard(draft)} ? ${expression(draft, kind, 1)} : ${expression(draft, kind, 1)}`,
          ),
      ],
    );
    const name = draft.declare(kind);
    const shown = dice.oneIn(4) ? `${name} ${dice.pick('+-')} ${atom(draft, 'integer')}` : name;
    return `const ${name} = ${value};\n${observe(draft, kind, shown)}`;
  });
  return lines.join('\n');
}

/** A few statements in the current scope, and then the values of some of its new variables. */
export function statements(draft: Draft, depth: number, most = 3): string {
  const known = new Set(draft.scope.variables);
  const lines = draft.dice.some(1, most, () => statement(draft, depth));
  for (const each of new Set(draft.scope.variables)) {
    if (draft.scope.isInKernel && !known.has(each) && draft.dice.oneIn(2)) {
      lines.push(observe(draft, each.kind, each.name));
    }
  }
  return lines.join('\n');
}

function block(draft: Draft, depth: number, ...jumps: string[]): string {
  return draft.nested(() => {
    draft.scope.jumps.push(...jumps.map((jump) => () => jump));
    return `{\n${statements(draft, depth - 1)}\n}`;
  });
}

function branch(draft: Draft, depth: number): string {
  return draft.nested(() => {
    const test = draft.dice.oneIn(4) ? condition(draft, 2) : guard(draft);
    const text = `if (${test}) ${block(draft, depth)}`;
    return draft.choose(
      [3, () => text],
      [3, () => `${text} else ${block(draft, depth)}`],
      [1, () => `${text} else ${branch(draft, depth - 1)}`],
    );
  });
}

function switchStatement(draft: Draft, depth: number): string {
  const { dice } = draft;
  const subject = dice.oneIn(2) ? atom(draft, 'number') : `${expression(draft, 'integer', 2)} % 4`;
  const labels = dice.some(1, 4, () => {
    return `case ${dice.oneIn(4) ? expression(draft, 'number', dice.below(2)) : literal(draft.values.small())}:`;
  });
  if (!dice.oneIn(3)) labels.splice(dice.below(labels.length + 1), 0, 'default:');
  const cases = labels.map((label) =>
    dice.oneIn(5)
      ? label
      : `${label} ${block(draft, depth - 1, 'break;')}${dice.pick(['', ' break;'])}`,
  );
  return `switch (${subject}) {\n${cases.join('\n')}\n}`;
}

/** The head of a `for` loop, whose variable is then in scope. */
function loopHead(draft: Draft): string {
  const { dice, values } = draft;
  const counter: Variable = { name: draft.name('k'), kind: 'integer' };
  const k = counter.name;
  const whole = () => expression(draft, 'integer', 1);
  const withCounter = (head: string, kind: Kind = 'integer') => {
    draft.scope.variables.push({ name: k, kind }, { name: k, kind });
    return head;
  };
  // Past 2 ** 53 a counter would stand still.
  const edge = Math.max(Math.min(values.edge(), 2 ** 53 - 8), 8 - 2 ** 53);
  const [step, rounds] = [dice.pick([1, 1, 2, 3]), dice.below(5)];
  const orEqual = dice.pick(['', '=']);
  const array = draft.recent(
    draft.scope.arrays.filter(({ shape }) => shape.length === 1 && shape[0] < 10),
  );
  return draft.choose(
    [
      2,
      () =>
        withCounter(
          `let ${k} = 0; ${k} <${orEqual} ${dice.oneIn(2) ? rounds : `(${whole()} & 3)`}; ${k}++`,
        ),
    ],
    [
      2,
      () =>
        withCounter(
          `let ${k} = ${literal(edge - rounds)}; ${k} <${orEqual} ${literal(edge)}; ${k} += ${step}`,
        ),
    ],
    [
      2,
      () =>
        withCounter(
          `let ${k} = ${literal(edge + rounds)}; ${k} >${orEqual} ${literal(edge)}; ${k} -= ${step}`,
        ),
    ],
    [1, () => withCounter(`var ${k} = ${whole()} % 5; ${k} >${orEqual} 0; --${k}`)],
    [
      1,
      () =>
        withCounter(
          `let ${k} = ${step}; ${k} <${orEqual} ${literal(edge)}; ${k} *= ${dice.pick([256, 1000, 65536])}`,
        ),
    ],
    [
      1,
      () =>
        withCounter(
          `let ${k} = ${whole()} >>> 0; ${k} ${dice.pick(['> 0', '!== 0', ''])}; ${k} >>>= 9`,
        ),
    ],
    [1, () => withCounter(`let ${k} = 0; ${k} < 1; ${k} += 0.3`, 'number')],
    [
      1,
      () =>
        withCounter(
          `let ${k} = ${whole()} | 0, end = ${k} + ${rounds}; ${k} <${orEqual} end; ${k}++`,
        ),
    ],
    [
      2,
      () =>
        array && withCounter(`${dice.pick(['const', 'let'])} ${k} of ${array.name}`, array.kind),
    ],
    [
      3,
      () => {
        const [start, round] = [whole(), draft.name('n')];
        draft.scope.variables.push({ ...counter, isMutable: true });
        return `let ${k} = ${start}, ${round} = 0; ${guard(draft)} && ${round} < 4; ${round}++, ${assignment(draft, counter, 1)}`;
      },
    ],
  );
}

function loop(draft: Draft, depth: number): string {
  const { dice } = draft;
  const label = dice.oneIn(3) && draft.name('l');
  const head = label ? `${label}: ` : '';
  const body = () =>
    block(
      draft,
      depth,
      'break;',
      'continue;',
      ...(label ? [`break ${label};`, `continue ${label};`] : []),
    );
  if (!dice.oneIn(3)) return draft.nested(() => `${head}for (${loopHead(draft)}) ${body()}`);
  const round = draft.name('n');
  const goesOn = () =>
    `${round}++ < ${1 + dice.below(4)}${dice.oneIn(2) ? ` && ${guard(draft)}` : ''}`;
  draft.scope.variables.push({ name: round, kind: 'integer' });
  const text = draft.choose(
    [2, () => `while (${goesOn()}) ${body()}`],
    [2, () => `do ${body()} while (${goesOn()});`],
    [
      1,
      () =>
        `${dice.pick(['for (;;)', 'while (true)'])} {\nif (!(${goesOn()})) break;\n${body()}\n}`,
    ],
  );
  return `let ${round} = 0;\n${head}${text}`;
}

/** The parameters and the body of a function that sees the current scope. */
export function functionParts(
  draft: Draft,
  depth: number,
): Callable & { list: string[]; body: string } {
  const { dice } = draft;
  const kind = dice.pick(KINDS);
  const parameters = dice.some(0, 3, () => dice.pick(KINDS));
  const result = () => `return ${expression(draft, kind, 2)};`;
  return draft.nested(
    () => {
      const list = parameters.map((each) => draft.declare(each, true));
      if (dice.oneIn(4)) list.push(`${draft.declare(kind, true)} = ${constant(draft, kind)}`);
      const body = `{\n${dice.oneIn(3) ? '' : `${statements(draft, depth, 2)}\n`}${result()}\n}`;
      return { name: draft.name('f'), kind, parameters, list, body };
    },
    // Each call is inlined, so long chains of calls would take long to compile.
    { jumps: [result], functions: draft.scope.functions.slice(0, 1) },
  );
}

function closure(draft: Draft, depth: number): string {
  const { list, body, ...callable } = functionParts(draft, Math.min(depth - 1, 1));
  const { name } = callable;
  draft.scope.functions.push(callable);
  return draft.dice.pick([
    `const ${name} = (${list.join(', ')}) => ${body};`,
    `const ${name} = function (${list.join(', ')}) ${body};`,
    `function ${name}(${list.join(', ')}) ${body}`,
  ]);
}

function assertion(draft: Draft): string {
  const value = atom(draft, 'number');
  const holds = draft.mayFail ? `!!${guard(draft)}` : `${value} <= ${value} || isNaN(${value})`;
  return draft.dice.oneIn(2)
    ? `thread.assert(${holds}, 'It should hold');`
    : `if (!(${holds})) throw new Error('It should hold');`;
}

export function statement(draft: Draft, depth: number): string {
  const { dice, scope } = draft;
  const inKernel = (weight: number) => (scope.isInKernel ? weight : 0);
  const nesting = (weight: number) => (depth > 0 ? weight : 0);
  return draft.choose(
    [10, () => declaration(draft)],
    [inKernel(draft.aimsAtRanges ? 30 : 2), () => chain(draft)],
    [
      14,
      () => {
        const target = draft.recent(scope.variables.filter(({ isMutable }) => isMutable));
        return target && `${assignment(draft, target, dice.below(3))};`;
      },
    ],
    [inKernel(14), () => output(draft)],
    [inKernel(draft.mayFail ? 25 : 8), () => indexing(draft)],
    [inKernel(2), () => approximation(draft)],
    [inKernel(2), () => atomic(draft)],
    [inKernel(5), () => choice(draft)],
    [inKernel(1), () => assertion(draft)],
    [4, () => declareAggregate(draft)],
    [2, () => destructure(draft)],
    [4, () => changeElement(draft)],
    // A thread that returns soon tests little.
    [
      scope.jumps.length > 1 ? 7 : 1,
      () => {
        const jump = draft.recent(scope.jumps);
        return jump && `if (${guard(draft)}) ${jump()}`;
      },
    ],
    [nesting(12), () => branch(draft, depth)],
    [nesting(12), () => loop(draft, depth)],
    [nesting(3), () => switchStatement(draft, depth)],
    [nesting(4), () => closure(draft, depth)],
    [
      nesting(1),
      () => {
        const label = draft.name('l');
        return `${label}: ${block(draft, depth, `break ${label};`)}`;
      },
    ],
  );
}
