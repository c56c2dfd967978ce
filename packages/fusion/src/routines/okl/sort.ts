// The CPU's sort. A thread sorts short rows whole, and all threads share each pass over a long one.
import { type OklPlan, type Pointer, written } from '../plan.ts';
import { asBits, RADIX, radixPasses, type Sort } from '../sort.ts';
import { ROUTINE_TUNING } from '../tuning.ts';

const EACH_DIGIT = `for (int digit = 0; digit < ${RADIX}; ++digit)`;

/** Sorts the positions of a row, whose keys stay in the cache, and then fetches its elements. */
function sortShortRows(plan: OklPlan, { keys, source, rows, length, target, payload }: Sort): void {
  const { partLength, enoughParts, insertionLength } = ROUTINE_TUNING.cpu;
  const workers = Math.min(rows, enoughParts, Math.ceil((16 * rows * length) / partLength));
  const eachElement = 'for (unsigned at = 0; at < length; ++at)';
  const body = `Key* keys = allKeys + item * room;
    unsigned* from = allPositions + 2 * item * room;
    unsigned* to = from + room;
    for (Index row = item * rows / items; row < (item + 1) * rows / items; ++row) {
      const Bits* elements = source + row * length;
      ${eachElement} {
        keys[at] = keyOf(elements[at], order);
        from[at] = at;
      }
      if (length <= ${insertionLength}) {
        ${eachElement} {
          unsigned place = at;
          for (; place > 0 && keys[from[place - 1]] > keys[at]; --place) from[place] = from[place - 1];
          from[place] = at;
        }
      } else {
        for (int shift = 0; shift < ${8 * keys.bytes}; shift += 8) {
          unsigned next[${RADIX}];
          ${EACH_DIGIT} next[digit] = 0;
          ${eachElement} next[keys[at] >> shift & 255] += 1;
          unsigned total = 0;
          ${EACH_DIGIT} {
            const unsigned count = next[digit];
            next[digit] = total;
            total += count;
          }
          ${eachElement} to[next[keys[from[at]] >> shift & 255]++] = from[at];
          unsigned* sorted = to;
          to = from;
          from = sorted;
        }
      }
      ${eachElement} target[row * length + at] = ${payload ? 'from[at]' : 'elements[from[at]]'};
    }`;
  // The margin keeps two threads' arrays out of one cache line.
  const room = length + 32;
  plan.launch({ definitions: keys.definitions('okl'), body }, workers, {
    source: asBits(source),
    target: written(asBits(payload?.target ?? (target as Pointer))),
    allKeys: written(plan.allocate(keys.order.dtype, workers * room)),
    allPositions: written(plan.allocate('u32', 2 * workers * room)),
    order: keys.order,
    rows,
    length,
    room,
  });
}

/** Each pass counts the digits in each part of a row, finds where they go, and moves them there. */
function sortLongRows(plan: OklPlan, sort: Sort): void {
  const { keys, rows, length, payload } = sort;
  const { partLength, enoughParts } = ROUTINE_TUNING.cpu;
  const span = Math.max(partLength, Math.ceil(length / enoughParts));
  const parts = Math.ceil(length / span);
  const table = written(plan.allocate('u64', rows * parts * RADIX));
  const definitions = keys.definitions('okl');
  const overPart = (start: string, each: string): string =>
    `const Index base = item / parts * length, first = item % parts * span;
    const Index last = first + span < length ? first + span : length;
    Index next[${RADIX}];
    ${EACH_DIGIT} next[digit] = ${start};
    for (Index at = first; at < last; ++at) {
      const Bits bits = source[base + at];
      const Index place = base + next[keyOf(bits, order) >> shift & 255]++;
      ${each}
    }`;
  const entry = `table[item * ${RADIX} + digit]`;
  const count = `${overPart('0', '')}\n${EACH_DIGIT} ${entry} = next[digit];`;
  const findStarts = `Index total = 0;
    ${EACH_DIGIT} {
      for (Index part = item * parts; part < (item + 1) * parts; ++part) {
        const Index count = table[part * ${RADIX} + digit];
        table[part * ${RADIX} + digit] = total;
        total += count;
      }
    }`;
  const move = payload
    ? `if (keepsKeys) target[place] = bits;
      payloadTarget[place] = makesPositions ? at : payloadSource[base + at];`
    : 'target[place] = bits;';
  for (const { digits, moves } of radixPasses(plan, sort)) {
    const common = { ...digits, table, span, parts };
    plan.launch({ definitions, body: count }, rows * parts, common);
    plan.launch({ body: findStarts }, rows, { table, parts });
    plan.launch({ definitions, body: overPart(entry, move) }, rows * parts, {
      ...common,
      ...moves,
    });
  }
}

/** It gives either the elements or their positions. */
export function sortOnCpu(plan: OklPlan, sort: Sort): void {
  (sort.length <= ROUTINE_TUNING.cpu.partLength ? sortShortRows : sortLongRows)(plan, sort);
}
