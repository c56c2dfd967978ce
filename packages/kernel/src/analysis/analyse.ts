import type { Buffer, Instruction, Value } from '../ir/program.ts';
import { toSsa } from '../ir/ssa.ts';
import { refuse } from '../place.ts';
import { type BigIntTypeOf, inferBigInts } from './bigints.ts';
import { type BuffersOf, findWritten, inferBuffers } from './buffers.ts';
import { Flow } from './flow.ts';
import { BOOLEAN, inferKinds, type KindsOf, TYPES } from './kinds.ts';
import { Precision } from './precision.ts';
import { type Limits, Ranges } from './ranges.ts';

/** A program in SSA form, with all that the emitter and the simulator must agree on. */
export interface Analysis {
  readonly flow: Flow;
  readonly buffers: readonly Buffer[];
  readonly buffersOf: BuffersOf;
  readonly written: ReadonlySet<Buffer>;
  readonly kindsOf: KindsOf;
  readonly ranges: Ranges;
  readonly precision: Precision;
  readonly bigIntTypeOf: BigIntTypeOf;
}

/** Takes over what the front end has built, and refuses what only the types of its values rule out. */
export function analyse(built: { body: Instruction[]; buffers: readonly Buffer[] }): Analysis {
  const { buffers } = built;
  const flow = new Flow(toSsa(built.body));
  const buffersOf = inferBuffers(flow, buffers);
  const written = findWritten(flow, buffersOf);
  const kindsOf = inferKinds(flow, buffersOf);
  for (const { name, operands, place } of flow.operations) {
    // In JavaScript `x[true]` is no element at all.
    if (name === 'check' && (kindsOf(operands[0] as Value) & TYPES) === BOOLEAN)
      refuse(place, 'This index is a boolean. Convert it with Number()');
  }
  const ranges = new Ranges(flow, kindsOf, buffersOf);
  const precision = new Precision(flow, kindsOf, ranges);
  const bigIntTypeOf = inferBigInts(flow, ranges);
  return { flow, buffers, buffersOf, written, kindsOf, ranges, precision, bigIntTypeOf };
}

/** The analysis of the same program, for launches within `limits`. */
export function analyseWithin(analysis: Analysis, limits: Limits): Analysis {
  const { flow, kindsOf, buffersOf } = analysis;
  const ranges = new Ranges(flow, kindsOf, buffersOf, limits);
  return { ...analysis, ranges, precision: new Precision(flow, kindsOf, ranges) };
}
