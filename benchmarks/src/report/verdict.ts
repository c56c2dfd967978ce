import {
  type BackendName,
  FASTEST_PEER,
  type Outcome,
  type RowResult,
  type Target,
  WARPLINE,
} from './results.ts';
import { quantile } from './statistics.ts';

/** How one backend stands against a row's target. */
export interface Verdict {
  /** It is `open` where Warpline, or a peer that could change the answer, was not measured. */
  readonly status: 'met' | 'missed' | 'open';
  /** What the bound applies to: a ratio, or a median in the row's unit. */
  readonly figure?: number;
}

function samplesOf(outcome: Outcome | undefined): number[] | undefined {
  return outcome && 'samples' in outcome ? outcome.samples : undefined;
}

const median = (samples: readonly number[]): number => quantile(samples, 0.5);

function holds({ relation, bounds }: Target, backend: BackendName, figure: number): boolean {
  if (relation === '<') return figure < bounds[backend];
  return relation === '≤' ? figure <= bounds[backend] : figure >= bounds[backend];
}

/**
 * A ratio is taken within each round, against the rival with the best median, and the figure is the
 * median of those. So a host whose speed drifts slows both sides of each ratio alike.
 */
export function judge({ target, outcomes }: RowResult, backend: BackendName): Verdict {
  const ours = samplesOf(
    outcomes.find((each) => each.name === WARPLINE && each.backend === backend),
  );
  if (!ours) return { status: 'open' };
  if (target.against === undefined) {
    const figure = median(ours);
    return { status: holds(target, backend, figure) ? 'met' : 'missed', figure };
  }
  const isRival = ({ name }: Outcome): boolean =>
    target.against === FASTEST_PEER ? name !== WARPLINE : name === target.against;
  const rivals = outcomes
    .filter((each) => isRival(each) && (each.backend ?? backend) === backend)
    .map(samplesOf);
  const measured = rivals
    .filter((samples) => samples !== undefined)
    .sort((a, b) => median(a) - median(b));
  const best = measured.at(target.relation === '≥' ? -1 : 0);
  if (!best) return { status: 'open' };
  const figure = median(ours.map((sample, round) => sample / (best[round] as number)));
  if (!holds(target, backend, figure)) return { status: 'missed', figure };
  return { status: measured.length === rivals.length ? 'met' : 'open', figure };
}

/** A series is as good as its worst step. A miss is worse than an open question. */
export function judgeSeries(
  rows: readonly RowResult[],
  backend: BackendName,
): Verdict & { readonly row: RowResult } {
  const verdicts = rows.map((row) => ({ ...judge(row, backend), row }));
  const rank = ({ status }: Verdict): number => ['missed', 'open', 'met'].indexOf(status);
  const margin = ({ figure = 0, row }: (typeof verdicts)[number]): number =>
    row.target.relation === '≥' ? figure : -figure;
  const [worst] = verdicts.sort((a, b) => rank(a) - rank(b) || margin(a) - margin(b));
  if (!worst) throw new RangeError('A series has at least one row');
  return worst;
}

/** The geometric mean of how many times as fast as `peer` a backend is, if all of `rows` have both. */
export function meanSpeedUp(
  rows: readonly RowResult[],
  backend: BackendName,
  peer: string,
): number | undefined {
  const logarithms = rows.map((row) => {
    const { figure = Number.NaN } = judge(
      { ...row, target: { ...row.target, against: peer } },
      backend,
    );
    return -Math.log(figure);
  });
  const mean = logarithms.reduce((sum, each) => sum + each, 0) / rows.length;
  return Number.isNaN(mean) ? undefined : Math.exp(mean);
}
