import { constantOf, integerOf } from '../evaluate/constants.ts';
import { allowOnly, argumentsOf, findAttribute } from '../parse/attributes.ts';
import type { NameSupply } from '../parse/cursor.ts';
import { checkExpression } from '../parse/expressions.ts';
import { fail } from '../source.ts';
import type { Axis, Block, CountedLoop, ForLoop, Statement, Token, Tokens } from '../syntax.ts';
import { textOf } from '../tokens.ts';
import {
  expressionsOf,
  isInner,
  isOuter,
  keywordOf,
  variablesIn,
  walk,
  withBlocks,
} from '../tree.ts';
import { readRange } from './ranges.ts';

type Placement = Pick<CountedLoop, 'role' | 'axis'>;

function readPlacement(attributes: Tokens): Placement {
  const outer = findAttribute(attributes, '@outer');
  const inner = findAttribute(attributes, '@inner');
  if (outer && inner)
    fail(inner, 'a loop cannot be both @outer and @inner; use @tile(size, @outer, @inner)');
  const attribute = outer ?? inner;
  if (!attribute) return { role: 'plain', axis: undefined };
  const role = outer ? 'outer' : 'inner';
  if (!attribute.parts?.length) return { role, axis: undefined };
  const axis = argumentsOf(attribute).length === 1 ? integerOf(attribute.parts) : undefined;
  if (axis !== 0 && axis !== 1 && axis !== 2)
    fail(attribute, `the axis of ${attribute.text} must be the constant 0, 1 or 2`);
  return { role, axis: axis as Axis };
}

function readSizes(attribute: Token | undefined, most: number): number[] | undefined {
  if (!attribute) return undefined;
  const sizes = argumentsOf(attribute).map((tokens) => integerOf(tokens) ?? 0);
  if (sizes.length === 0 || sizes.length > most || sizes.some((size) => size < 1)) {
    fail(
      attribute,
      `${attribute.text} takes ${most > 1 ? `1 to ${most} positive constants` : 'one positive constant'}`,
    );
  }
  return sizes;
}

function readTile(tile: Token): { size: Tokens; checked: boolean; halves: [Tokens, Tokens] } {
  const usage = '@tile takes a size, up to two loop attributes, and check=true or check=false';
  const [size, ...rest] = argumentsOf(tile);
  if (!size?.length || size.some(({ kind, text }) => kind === 'attribute' || text === '='))
    fail(tile, usage);
  checkExpression(size);
  const fixed = constantOf(size);
  if (fixed !== undefined && !(Number.isInteger(Number(fixed)) && fixed > 0)) {
    fail(size[0] as Token, `the size of a tile must be a positive integer, but is ${fixed}`);
  }
  let checked = true;
  const last = rest.at(-1) ?? [];
  if (textOf(last.slice(0, 2)).replace(' ', '') === 'check=') {
    checked = (integerOf(last.slice(2)) ?? fail(last[0] as Token, usage)) !== 0;
    rest.pop();
  }
  if (rest.length > 2 || rest.flat().some(({ kind }) => kind !== 'attribute')) fail(tile, usage);
  for (const half of rest) allowOnly(half, ['@outer', '@inner', '@nobarrier'], 'half of a tile');
  return { size, checked, halves: [rest[0] ?? [], rest[1] ?? []] };
}

/** The one statement of a block, looking through bare braces. */
function soleStatement(block: Block): Statement | undefined {
  const [only, ...others] = block.filter(
    (each) => each.kind !== 'pragma' && !(each.kind === 'simple' && each.tokens.length === 0),
  );
  if (others.length > 0) return undefined;
  const braced = only?.kind === 'compound' && keywordOf(only) === '' ? only.clauses[0] : undefined;
  return braced ? soleStatement(braced.body) : only;
}

/** In nested tiles, moves the `@outer` halves above the `@inner` half that they lie directly in. */
function hoistOuterHalves(within: CountedLoop): CountedLoop {
  const next = isInner(within) ? soleStatement(within.body) : undefined;
  if (!next || !isOuter(next) || next.part !== 'tiles') return within;
  if (expressionsOf(next).some((tokens) => variablesIn(tokens).includes(within.range.iterator))) {
    fail(
      next.at,
      `these tiles depend on ${within.range.iterator.at.text}, so their @outer loop cannot be moved outside its @inner loop`,
    );
  }
  return { ...next, body: [hoistOuterHalves({ ...within, body: next.body })] };
}

function lowerLoop(loop: ForLoop, names: NameSupply): Statement {
  const { at, attributes, body } = loop;
  const placement = readPlacement(attributes);
  const tileAttribute = findAttribute(attributes, '@tile');
  if (placement.role === 'plain' && !tileAttribute) {
    fail(attributes[0] as Token, `${attributes[0]?.text} goes on an @outer or @inner loop`);
  }
  readSizes(findAttribute(attributes, '@simd_length'), 1);
  const range = readRange(loop);
  const stem = range.iterator.at.text;
  const whole: CountedLoop = {
    kind: 'counted',
    at,
    ...placement,
    range,
    counter: names.fresh(stem),
    part: 'whole',
    noBarrier: findAttribute(attributes, '@nobarrier') !== undefined,
    innerLimits: readSizes(findAttribute(attributes, '@max_inner_dims'), 3),
    body,
  };
  if (!tileAttribute) return whole;
  if (placement.role !== 'plain')
    fail(tileAttribute, `give @${placement.role} to @tile as one of its arguments`);
  const { size, checked, halves } = readTile(tileAttribute);
  const tile = { size, checked, counter: names.fresh(`${stem}_tile`) };
  const half = (own: Tokens): CountedLoop => {
    const { role, axis } = readPlacement(own);
    const noBarrier =
      findAttribute(own, '@nobarrier') !== undefined || (whole.noBarrier && role === 'inner');
    return { ...whole, role, axis, tile, noBarrier };
  };
  const [first, second] = halves.map(half) as [CountedLoop, CountedLoop];
  // Where neither order nor grouping can be told apart, the loop is left in one piece.
  if (first.role === 'plain' && second.role === 'plain') return { ...loop, attributes: [] };
  if (first.role === 'plain' && second.role === 'outer')
    return { ...whole, role: 'outer', axis: second.axis };
  const within = hoistOuterHalves({ ...second, part: 'within', innerLimits: undefined });
  return { ...first, part: 'tiles', counter: tile.counter, body: [within] };
}

/** A helper's OKL loops stay ordinary ones, but their attributes must still make sense. */
export function checkLoopAttributes(block: Block): void {
  walk(block, (statement) => {
    if (statement.kind !== 'for') return;
    const tile = findAttribute(statement.attributes, '@tile');
    for (const attributes of [statement.attributes, ...(tile ? readTile(tile).halves : [])])
      readPlacement(attributes);
  });
}

/** Turns a kernel's OKL loops into counted loops, two for each tiled one. */
export function lowerLoops(block: Block, names: NameSupply): Block {
  return block.map((original) => {
    const statement = withBlocks(original, (inner) => lowerLoops(inner, names));
    return statement.kind === 'for' && statement.attributes.length > 0
      ? lowerLoop(statement, names)
      : statement;
  });
}
