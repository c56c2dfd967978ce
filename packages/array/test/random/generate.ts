// Random programs. NumPy alone says what each step gives, so a seed is the same program on any device.
import { type Choice, NEIGHBOURS, RECIPES } from './calls/index.ts';
import { Draft, type Origin } from './draft.ts';
import type { NumPy } from './numpy.ts';
import { type Call, operandsOf, resultsOf, type Step, sinksOf, Variable } from './program.ts';

export interface Program {
  /** Its number in the Python process. */
  readonly id: number;
  readonly steps: readonly Step[];
  /** The results whose values are read. All others are left to fuse. */
  readonly observed: readonly Variable[];
}

const SUBJECTS: readonly Choice[] = Object.entries(RECIPES);
/** How often to call a function before giving up on a call that NumPy accepts. */
const MOST_TRIES = 4;

/** Has NumPy make a call as the next step of a program. Its results are named after `prefix`. */
export async function addStep(numpy: NumPy, id: number, call: Call, prefix: string): Promise<Step> {
  const { types, ...outcome } = await numpy.call(id, call, prefix);
  const results = types.map(
    ({ dtype, shape }, at) =>
      new Variable(outcome.form === 'one' ? prefix : `${prefix}_${at}`, dtype, shape),
  );
  return { ...call, ...outcome, results };
}

function drawCall(draft: Draft, [name, recipe]: Choice): Call {
  const args = recipe(draft);
  while (args.length > 0 && args.at(-1) === undefined) args.pop();
  return { name, args };
}

/** It mostly builds on the newest result, since each loose end costs a kernel. */
function drawNeighbour(draft: Draft): Call {
  const newest = draft.variables.at(-1);
  for (;;) {
    const call = drawCall(draft, draft.pick(draft.oneIn(25) ? SUBJECTS : draft.pick(NEIGHBOURS)));
    if (!newest || operandsOf([call]).includes(newest) || draft.oneIn(10)) return call;
  }
}

/** The calls around its subject are mostly of functions that fuse, since each new kernel costs a compile. */
export async function generateProgram(numpy: NumPy, origin: Origin): Promise<Program> {
  const draft = new Draft(origin);
  const id = numpy.open();
  const steps: Step[] = [];
  const extend = async (draw: (draft: Draft) => Call): Promise<readonly Variable[]> => {
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const step = await addStep(numpy, id, draw(draft), draft.nextName());
      steps.push(step);
      if (step.refusal) continue;
      // New inputs go first, so that chains go on from results.
      draft.variables.unshift(
        ...operandsOf([step]).filter((each) => !draft.variables.includes(each)),
      );
      draft.variables.push(...step.results);
      return step.results;
    }
    return [];
  };
  const addNeighbours = async (): Promise<void> => {
    for (let count = draft.between(0, draft.oneIn(12) ? 6 : 2); count > 0; count--)
      await extend(drawNeighbour);
  };
  if (!draft.oneIn(3)) await addNeighbours();
  const chosen =
    SUBJECTS.find(([name]) => name === origin.subject) ?? SUBJECTS[origin.seed % SUBJECTS.length];
  const subject = await extend(() => drawCall(draft, chosen as Choice));
  await addNeighbours();
  const inexact = resultsOf(steps.filter(({ isExact }) => !isExact));
  return { id, steps, observed: [...new Set([...subject, ...inexact, ...sinksOf(steps)])] };
}
