import type { Entrant, RowDescription } from '../report/results.ts';
import type { Lab } from './lab.ts';

/** One entrant's side of a row, ready to be measured. */
export interface Trial {
  /** One round: the seconds for one operation, or else a figure in the row's unit. */
  measure(): number | Promise<number>;
  /** Does a round's work on poisoned outputs, and throws unless the result is right. */
  verify(): void | Promise<void>;
}

export interface Contender extends Entrant {
  /** All contenders are prepared at once, and none is measured until all are done. */
  prepare(lab: Lab): Promise<Trial>;
}

export interface Row extends RowDescription {
  readonly contenders: readonly Contender[];
  readonly rounds: number;
  /** Untimed rounds, after the one that is verified. */
  readonly warmUps: number;
  /** For a rate: the bytes or floating-point operations in one operation. */
  readonly work?: number;
}
