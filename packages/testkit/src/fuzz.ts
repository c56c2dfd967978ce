// Seeded fuzzing. A target runs a fixed number of cases, or for WARPLINE_FUZZ_SECONDS where that is
// set; WARPLINE_TEST_SEED chooses other cases.
import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { createContext, Script } from 'node:vm';
import { WarplineError } from '@warpline/core';
import { messageOf } from '@warpline/core/internal';
import { test } from 'vitest';
import { Dice } from './dice.ts';
import { seededRandom } from './numeric.ts';

export { Dice };

const SEED = Number(process.env.WARPLINE_TEST_SEED ?? 1);
const LONG_RUN_MS = 1000 * Number(process.env.WARPLINE_FUZZ_SECONDS ?? 0);
/** Far beyond what linear work takes on the largest input, and far below what quadratic work does. */
const MOST_CPU_SECONDS = 8;
/** A busy machine stretches wall-clock time, so this limit is only for catching hangs. */
const HANG_MS = 200_000;
const PUMPED_LENGTH = 300_000;
const SHRINKING_MS = 15_000;
const MOST_FINDINGS = 8;

const AWKWARD_TEXT = [
  ...'()[]{}<>"\'\\#@;,:*&?.=\n\r\t\0\uFEFF\u00A0\u2028é😀',
  ...['/*', '*/', '//', '\\\n', 'R"(', '::', '\uD800', '0', '-1', '1e999', '0x', '4294967296'],
  ...['18446744073709551616', '__proto__', 'constructor', 'toString'],
];

const tokensOf = (text: string): string[] => text.match(/\w+|[^\S\n]+|[\s\S]/gu) ?? [];
const classOf = (token = ''): number =>
  [/^\d/, /^\w/, /^\s/, /^[-+*/%<>&|^]/].findIndex((pattern) => pattern.test(token));

/** One of the samples after a few edits to its words and lines. `words` are those of its language. */
export function mutateText(
  dice: Dice,
  samples: readonly string[],
  words: readonly string[] = [],
): string {
  const word = (): string => dice.pick(words.length > 0 && !dice.oneIn(4) ? words : AWKWARD_TEXT);
  const inTokens = (edit: (tokens: string[], at: number) => unknown) => (text: string) => {
    const tokens = tokensOf(text);
    edit(tokens, dice.below(tokens.length));
    return tokens.join('');
  };
  const inLines = (edit: (lines: string[], at: number) => unknown) => (text: string) => {
    const lines = text.split('\n');
    edit(lines, dice.below(lines.length));
    return lines.join('\n');
  };
  const withItsLike = inTokens((tokens, at) => {
    const likes = dice.some(20, 20, () => dice.pick(tokens));
    tokens.splice(at, 1, likes.find((each) => classOf(each) === classOf(tokens[at])) ?? '');
  });
  const edits = [
    withItsLike,
    withItsLike,
    inTokens((tokens, at) => tokens.splice(at, 1 + dice.below(4))),
    inTokens((tokens, at) => tokens.splice(at, dice.below(2), word())),
    inTokens((tokens, at) => tokens.splice(at, dice.below(2), ` ${word()} `)),
    inLines((lines, at) => lines.splice(at, 1)),
    inLines((lines, at) => lines.splice(at, 0, word())),
    inLines((lines, at) => lines.splice(at, 0, dice.pick(lines))),
    inLines((lines, at) => lines.splice(dice.below(lines.length), 0, ...lines.splice(at, 1))),
    inLines((lines, at) => lines.splice(at, 0, dice.pick(dice.pick(samples).split('\n')))),
    (text: string) => (dice.oneIn(3) ? text.slice(0, dice.below(text.length)) : text),
  ];
  const chosen = dice.some(1, dice.oneIn(3) ? 6 : 2, () => dice.pick(edits));
  return chosen.reduce((text, edit) => edit(text), dice.pick(samples));
}

/** The text with a short run repeated very often, which finds deep recursion and quadratic work. */
export function pump(dice: Dice, text: string): string {
  const tokens = tokensOf(text);
  const start = dice.below(tokens.length);
  const end = start + 1 + dice.below(dice.oneIn(2) ? 2 : 12);
  const run = tokens.slice(start, end).join('') || ' ';
  const tail = dice.oneIn(3) ? dice.pick(AWKWARD_TEXT) : tokens.slice(end).join('');
  return tokens.slice(0, start).join('') + run.repeat(PUMPED_LENGTH / run.length) + tail;
}

const AWKWARD_NUMBERS = [0n, 1n, 63n, 0x7fffn, 0xffffn, 2n ** 31n, 2n ** 32n - 1n, 2n ** 53n, -1n];

/** A copy with a few bytes or fields overwritten, mostly near the ends where headers lie; or cut. */
export function mutateBytes(dice: Dice, sample: Uint8Array): Buffer {
  const bytes = Buffer.from(sample);
  for (let edits = 1 + dice.below(3); edits > 0; edits--) {
    const near = (reach: number): number => dice.below(Math.min(reach, bytes.length));
    const at = dice.pick([near(80), near(bytes.length), bytes.length - 1 - near(1024)]);
    const width = dice.pick([1, 2, 4, 8]);
    const value = dice.oneIn(2) ? dice.pick(AWKWARD_NUMBERS) : BigInt(dice.below(2 * bytes.length));
    Buffer.from(BigInt64Array.of(value).buffer).copy(bytes, at - (at % width), 0, width);
  }
  return dice.oneIn(5) ? bytes.subarray(0, dice.below(bytes.length)) : bytes;
}

const AWKWARD_JSON: readonly unknown[] = [
  ...[null, true, 0, -1, 0.5, 2 ** 31, 2 ** 53, 1e308, '', '1', 'constructor', '__proto__'],
  ...[[], [null], [[]], {}, { length: 1 }],
  { toString: 1, valueOf: 1 },
];
const AWKWARD_VALUES = [
  ...AWKWARD_JSON,
  ...[undefined, Number.NaN, 1n, Symbol('odd'), () => {}, Object.create(null), new Array(2)],
  ...[new Map(), new Uint8Array(2), { dtype: 'f32', length: 1 }],
];

function mutateTree(dice: Dice, value: unknown, awkward: readonly unknown[]): unknown {
  const isTree = Array.isArray(value) || (value as object | null)?.constructor === Object;
  if (!isTree || dice.oneIn(8)) return dice.pick(awkward);
  const entries = Object.entries(value as object);
  const at = dice.below(entries.length);
  const entry = entries[at];
  const roll = dice.below(8);
  if (!entry || roll === 0) entries.push([dice.pick(AWKWARD_TEXT), dice.pick(awkward)]);
  else if (roll === 1) entries.splice(at, 1);
  else entry[1] = mutateTree(dice, entry[1], awkward);
  return Array.isArray(value) ? entries.map(([, each]) => each) : Object.fromEntries(entries);
}

/** A copy of nested arrays and records with one member replaced, added or dropped. */
export const mutateValue = (dice: Dice, value: unknown): unknown =>
  mutateTree(dice, value, AWKWARD_VALUES);

/** The same, with only what JSON can hold. */
export const mutateJson = (dice: Dice, value: unknown): unknown =>
  mutateTree(dice, value, AWKWARD_JSON);

/** For `catch`: gives a `WarplineError` back, and lets any other error fail the case. */
export function asRefusal(thrown: unknown): WarplineError {
  if (thrown instanceof WarplineError) return thrown;
  throw thrown;
}

/** The result of `work`, or the `WarplineError` that it threw. */
export function resultOrRefusal<T>(work: () => T): T | WarplineError {
  try {
    return work();
  } catch (thrown) {
    return asRefusal(thrown);
  }
}

/** What to fuzz. */
export interface FuzzTarget<Input> {
  /** How many cases an ordinary run has. */
  readonly cases: number;
  make(dice: Dice): Input;
  /** Throws if the input reveals a bug. A hang in its synchronous part counts as one too. */
  check(input: Input): unknown;
}

const sandbox = createContext({});
const callWork = new Script('work()');

async function findingOf<Input>(
  { check }: FuzzTarget<Input>,
  input: Input,
): Promise<Error | undefined> {
  try {
    sandbox.work = () => check(input);
    const before = process.cpuUsage();
    const rest = callWork.runInContext(sandbox, { timeout: HANG_MS });
    const seconds = process.cpuUsage(before).user / 1e6;
    await rest;
    assert.ok(seconds < MOST_CPU_SECONDS, `It took ${Math.round(seconds)} s`);
    return undefined;
  } catch (thrown) {
    return thrown instanceof Error ? thrown : new Error(messageOf(thrown));
  }
}

/** A key for deduplicating failures: the message's first line, without its numbers. */
const kindOf = ({ message }: Error): string => message.replace(/\d+|\n[\s\S]*/g, '').slice(0, 60);

/** Drops ever smaller runs of tokens, for as long as the finding stays. */
async function shrink(text: string, stillFails: (text: string) => Promise<boolean>) {
  const deadline = Date.now() + SHRINKING_MS;
  let tokens = tokensOf(text);
  for (let size = tokens.length >> 1; size > 0; size = Math.floor(size * 0.7)) {
    for (let at = 0; at < tokens.length && Date.now() < deadline; ) {
      const fewer = tokens.toSpliced(at, size);
      if (await stillFails(fewer.join(''))) tokens = fewer;
      else at += size;
    }
  }
  return tokens.join('');
}

async function report<Input>(target: FuzzTarget<Input>, input: Input, finding: Error) {
  const stillFails = async (text: string): Promise<boolean> => {
    const again = await findingOf(target, text as Input);
    return again !== undefined && kindOf(again) === kindOf(finding);
  };
  const shown = typeof input === 'string' ? await shrink(input, stillFails) : input;
  const where = finding.stack?.match(/\n +at .*/g)?.slice(0, 3) ?? [];
  const details = inspect(shown, { depth: 8, maxStringLength: 1500 });
  return `${finding.message.slice(0, 1000)}${where.join('')}\n${details}`;
}

/** A test that checks generated cases, and reports one small case for each kind of finding. */
export function fuzz<Input>(title: string, target: FuzzTarget<Input>): void {
  test(title, { timeout: LONG_RUN_MS + 300_000 }, async () => {
    const deadline = Date.now() + LONG_RUN_MS;
    const findings = new Map<string, string>();
    let index = 0;
    for (
      ;
      (index < target.cases || Date.now() < deadline) && findings.size < MOST_FINDINGS;
      index++
    ) {
      const input = target.make(new Dice(seededRandom(SEED)() * 2 ** 32 + index));
      const finding = await findingOf(target, input);
      if (finding && !findings.has(kindOf(finding))) {
        const details = await report(target, input, finding);
        findings.set(kindOf(finding), `Seed ${SEED}, case ${index}: ${details}`);
      }
    }
    if (LONG_RUN_MS > 0) console.log(`${title}: ${index} cases`);
    if (findings.size > 0) assert.fail([...findings.values()].join('\n\n'));
  });
}
