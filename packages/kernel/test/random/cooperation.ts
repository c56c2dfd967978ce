// Statements through which threads meet. No result depends on the order in which they run.
import { convert, type DType, dtypes } from '@warpline/core';
import { type ArrayVariable, type Draft, type Kind, kindOf } from './draft.ts';
import { element, expression, indexBelow, KINDS, storable } from './expressions.ts';
import { forReference, product } from './program.ts';
import { observe, statements } from './statements.ts';
import { isFloat } from './values.ts';

const ATOMIC_DTYPES: readonly DType[] = ['i32', 'u32', 'i64', 'u64', 'f32', 'f64'];

/** A call at which the reference's thread hands over to the next. */
const meeting = (name: string, ...given: string[]): string =>
  `${forReference('(yield ')}thread.${name}(${given.join(', ')})${forReference(')')}`;

/** A value that `dtype` holds as it is. */
function heldBy(draft: Draft, dtype: DType): string {
  const value = expression(draft, kindOf(dtype), 2);
  return { i32: `${value} | 0`, u32: `${value} >>> 0` }[dtype] ?? value;
}

/** An operation that gives the same in any order, and an operand. Sums of floats stay exact. */
function commutative(draft: Draft, dtype: DType): [name: string, operand: string] {
  const name = draft.dice.pick([
    'Add',
    'Min',
    'Max',
    ...(isFloat(dtype) ? [] : ['And', 'Or', 'Xor']),
  ]);
  const isSum = name === 'Add' && isFloat(dtype);
  return [
    `atomic${name}`,
    isSum ? `(${expression(draft, 'integer', 1)} & 7) - 3` : heldBy(draft, dtype),
  ];
}

export function atomic(draft: Draft): string {
  const { dice, values } = draft;
  const dtype = dice.pick(ATOMIC_DTYPES);
  const [name, operand] = commutative(draft, dtype);
  if (dice.oneIn(2)) {
    const data = name === 'atomicAdd' ? convert([0, 1, 2, 3, 4], dtype) : values.array(dtype, 5);
    const cells = draft.addArray('cells', dtype, data);
    const index =
      draft.mayFail && dice.oneIn(3) ? 'id % 6' : indexBelow(draft, 5, `${cells}.length`, 1);
    return `thread.${name}(${cells}, ${index}, ${operand});${dice.oneIn(4) ? '\nthread.fence();' : ''}`;
  }
  // The old value is known only of an element that one thread has to itself.
  const own = draft.addArray('own', dtype, values.array(dtype, draft.threads));
  const expected = () => `id & 1 ? ${own}[id] : ${heldBy(draft, dtype)}`;
  const call = draft.choose(
    [2, () => `${name}(${own}, id, ${operand})`],
    [1, () => `atomicExchange(${own}, id, ${heldBy(draft, dtype)})`],
    [1, () => !isFloat(dtype) && `atomicCompareExchange(${own}, id, ${expected()}, ${operand})`],
  );
  return `const ${draft.declare(kindOf(dtype))} = thread.${call};`;
}

function keep(draft: Draft, kind: Kind, value: string): string {
  const name = draft.declare(kind);
  return `const ${name} = ${value};\n${observe(draft, kind, name)}`;
}

/** A shuffle or a vote, for a place that all lanes reach unless they have returned. */
export function warpCall(draft: Draft): string {
  const { dice } = draft;
  if (dice.oneIn(3)) {
    const name = dice.pick(['any', 'all', 'ballot']);
    return keep(
      draft,
      name === 'ballot' ? 'integer' : 'boolean',
      meeting(name, expression(draft, 'boolean', 2)),
    );
  }
  const kind = dice.pick(KINDS);
  const name = `shuffle${dice.pick(['', 'Up', 'Down', 'Xor'])}`;
  const value = expression(draft, kind, 2);
  const lanes = dice.oneIn(2)
    ? `${dice.pick([0, 1, 1, 2, 5, 16, 31, 32, 33])}`
    : `${expression(draft, 'integer', 1)} ${dice.pick(['& 31', '& 31', '& 63', '% 40', '/ 2'])}`;
  return keep(draft, kind, meeting(name, value, lanes));
}

function blockCall(draft: Draft): string {
  const { dice } = draft;
  if (dice.oneIn(3)) {
    const kind = dice.pick<Kind>(['integer', 'integer', 'number', 'double', 'single']);
    return keep(
      draft,
      kind,
      meeting(dice.pick(['blockMin', 'blockMax']), expression(draft, kind, 2)),
    );
  }
  // These sums are exact in any order, though they pass 32 bits.
  const [kind, bound] = dice.pick<[Kind, string]>([
    ['integer', '| 0'],
    ['integer', '>>> 0'],
    ['integer', '& 255'],
    ['number', '>> 4'],
  ]);
  const term = `(${expression(draft, 'integer', 2)} ${bound})${kind === 'number' ? ' / 8' : ''}`;
  return keep(
    draft,
    kind,
    meeting(dice.pick(['blockSum', 'blockScan', 'blockExclusiveScan']), term),
  );
}

/** Shared memory is written between two barriers, and may be read anywhere else. */
function sharedArray(draft: Draft): string {
  const { dice } = draft;
  const size = product(draft.block);
  const isAtomic = dice.oneIn(3);
  const dtype = dice.pick(isAtomic ? ATOMIC_DTYPES : dtypes);
  const shape = isAtomic ? [3] : dice.oneIn(2) ? [size + 1] : [Math.ceil(size / 4), 5];
  const array: ArrayVariable = { name: draft.name('s'), kind: kindOf(dtype), shape };
  const { name } = array;
  const start = `const ${name} = thread.shared('${dtype}', ${shape.length > 1 ? `[${shape}]` : shape});`;
  const own = shape.length > 1 ? `${name}[local >> 2][local & 3]` : `${name}[${size - 1} - local]`;
  const write = () => {
    if (!isAtomic) return `${own} = ${storable(draft, dtype, 2)};`;
    const [operation, operand] = commutative(draft, dtype);
    return `thread.${operation}(${name}, ${indexBelow(draft, 3, '3', 1)}, ${operand});`;
  };
  const barrier = `${meeting('barrier')};`;
  const first = `${dice.oneIn(3) ? 'if (local % 3 !== 1) ' : ''}${write()}`;
  const second = dice.oneIn(2) ? [barrier, write(), barrier] : [];
  const read = keep(draft, array.kind, element(draft, array, 1));
  draft.scope.arrays.push(array);
  return [start, first, barrier, read, ...second].join('\n');
}

/** Lanes pass values through shared memory, with no barrier of the whole block. */
function warpExchange(draft: Draft): string {
  const [name, size] = [draft.name('s'), product(draft.block)];
  return `const ${name} = thread.shared('f64', ${size + 1});
${name}[local] = ${expression(draft, 'double', 2)};
${meeting('warpBarrier')};
${keep(draft, 'double', `${name}[local ^ 1]`)}`;
}

/** A loop or a branch that all threads of a block take alike, with meetings in it. */
function uniformControl(draft: Draft): string {
  const round = draft.name('k');
  const head = draft.dice.pick([
    `for (let ${round} = 0; ${round} < 2 + (thread.block.x & 1); ${round}++)`,
    `for (let ${round} = 4; ${round} > 0; ${round} >>= 1)`,
    'if (thread.block.x % 2 === 0)',
  ]);
  const call = () => draft.dice.pick([warpCall, blockCall])(draft);
  return draft.nested(() => `${head} {\n${call()}\n${statements(draft, 1)}\n${call()}\n}`);
}

/** For a place that all threads of the block reach. */
export function blockStatement(draft: Draft): string {
  const writers = [
    sharedArray,
    sharedArray,
    blockCall,
    blockCall,
    warpCall,
    warpExchange,
    uniformControl,
  ];
  return draft.dice.pick(writers)(draft);
}
