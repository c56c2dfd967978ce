// The CPU's scan. A thread takes one part of the axis, for a strip of neighbouring columns.
import { spellLoad, spellStore } from '../../scalars/conversions.ts';
import { spellOperation } from '../../scalars/operations.ts';
import { cType, registerType } from '../../scalars/types.ts';
import type { NamedArguments, OklPlan } from '../plan.ts';
import { planScan, type Scan, type ScanKernels } from '../scan.ts';
import { ROUTINE_TUNING } from '../tuning.ts';

function kernelsOf(plan: OklPlan, scan: Scan): ScanKernels {
  const { reduction, source, target, outer, length, inner } = scan;
  const { partLength, enoughParts, columns } = ROUTINE_TUNING.cpu;
  const held = registerType(source.dtype);
  // One thread adds up many terms in turn, which in f32 would lose more than a GPU's short sums do.
  const accumulator = held === 'f32' && reduction === 'add' ? 'f64' : held;
  const type = cType(accumulator);
  const strip = inner === 1 ? 1 : columns;
  const strips = Math.ceil(inner / strip);
  const eachColumn = 'for (Index c = 0; c < width; ++c)';

  const launch = (named: NamedArguments, parts: number, start: string, each: string, end = '') => {
    const body = `const Index line = item / strips, part = line % parts, column = item % strips * ${strip};
      const Index width = ${strip === 1 ? 1 : `inner - column < ${strip} ? inner - column : ${strip}`};
      const Index last = (part + 1) * span < length ? (part + 1) * span : length;
      ${type} running[${strip}];
      ${eachColumn} running[c] = ${start};
      for (Index step = part * span; step < last; ++step) {
        const Index at = (line / parts * length + step) * inner + column;
        ${eachColumn} {
          const ${type} x = ${spellLoad(source.dtype, 'source[at + c]')};
          running[c] = ${spellOperation(reduction, accumulator, ['running[c]', 'x'])};
          ${each}
        }
      }
      ${end}`;
    plan.launch({ body }, outer * parts * strips, { ...named, inner, strips });
  };

  return {
    accumulator,
    span: outer * strips >= enoughParts ? length : Math.ceil(partLength / Math.min(inner, strip)),
    total: (named, parts) => {
      const store = `${eachColumn} totals[line * inner + column + c] = running[c];`;
      launch(named, parts, 'identity', '', store);
    },
    scan: (named, parts) => {
      const start = 'part == 0 ? identity : carries[(line - 1) * inner + column + c]';
      launch(named, parts, start, `target[at + c] = ${spellStore(target.dtype, 'running[c]')};`);
    },
  };
}

export function scanOnCpu(plan: OklPlan, scan: Scan): void {
  planScan(plan, scan, (each) => kernelsOf(plan, each));
}
