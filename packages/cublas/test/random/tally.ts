import { type Call, describeCall } from './call.ts';
import type { Outcome } from './run.ts';

const MOST_GROUPS = 40;
const SHOWN_OF_GROUP = 2;
const LISTED_OF_GROUP = 20;

type Groups = Map<string, { call: Call; outcome: Outcome }[]>;

function describeGroups(groups: Groups, describe: (outcome: Outcome) => string): string[] {
  const largestFirst = [...groups].sort(([, one], [, other]) => other.length - one.length);
  const shown = largestFirst.slice(0, MOST_GROUPS).map(([title, members]) => {
    const seeds = members.slice(0, LISTED_OF_GROUP).map(({ call }) => call.seed);
    const examples = members
      .slice(0, SHOWN_OF_GROUP)
      .map(
        ({ call, outcome }) => ` Seed ${call.seed}: ${describe(outcome)}\n${describeCall(call)}`,
      );
    return [`${members.length} × ${title} (seeds ${seeds.join(' ')})`, ...examples].join('\n');
  });
  return groups.size > MOST_GROUPS
    ? [...shown, `And ${groups.size - MOST_GROUPS} more kinds`]
    : shown;
}

/** Counts outcomes. It groups refusals by their reason, and findings by method and types. */
export class Tally {
  readonly counts = { right: 0, refused: 0, wrong: 0, fault: 0, late: 0 };
  readonly #refusals: Groups = new Map();
  readonly #findings: Groups = new Map();

  add(call: Call, outcome: Outcome): void {
    const { kind, detail = '' } = outcome;
    this.counts[kind]++;
    if (kind === 'right') return;
    const { a, x, c } = call.arrays;
    const types = c ? `${a.dtype} into ${c.dtype}` : x.dtype;
    const [groups, title] =
      kind === 'refused'
        ? [this.#refusals, `refused: ${detail.replaceAll('\n', ' ')}`]
        : [this.#findings, `${kind}: ${call.method} of ${types}`];
    if (!groups.has(title)) groups.set(title, []);
    groups.get(title)?.push({ call, outcome });
  }

  get summary(): string {
    const { right, refused, wrong, fault, late } = this.counts;
    const calls = right + refused + wrong + fault + late;
    return `${calls} calls: ${right} right, ${refused} refused, ${wrong} wrong, ${fault} faults, ${late} late errors`;
  }

  get refusals(): string[] {
    return describeGroups(this.#refusals, () => 'refused');
  }

  get findings(): string[] {
    return describeGroups(this.#findings, ({ detail }) => `${detail}`);
  }
}
