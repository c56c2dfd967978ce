import { type ArrayCase, arrayCases } from '../array-work.ts';
import type { Row } from '../harness/row.ts';
import { FASTEST_PEER } from '../report/results.ts';
import { inPython, onBothBackends, same } from './contenders.ts';

/** The largest relative error of an f32 result. */
const LIMIT = 2e-5;
/** `torch.compile` takes seconds for each row, so several processes share them. */
const TORCH_PROCESSES = 3;

function row({ id, title, work, inputs }: ArrayCase, position: number): Row {
  const isSmall = id.startsWith('small');
  const count = isSmall ? 1000 : 30;
  const settings = { work, inputs: { ...inputs }, count, limit: LIMIT } as never;
  const peer = (name: 'CuPy' | 'torch.compile' | 'jax.jit', process = 0) =>
    inPython(name, 'arrays', settings, {
      script: 'array_peer',
      process: `arrays ${name} ${process}`,
      args: [name],
    });
  const isSort = work === 'sort';
  return {
    id: isSort ? 'arrays-sort' : `arrays/${id}`,
    title: isSort ? `Array code: ${title.toLowerCase()}` : 'Array code',
    ...(!isSort && { step: title }),
    unit: 'µs',
    target: {
      relation: '≤',
      bounds: same(isSort ? 1.5 : 1.1),
      against: isSort ? 'CuPy' : FASTEST_PEER,
    },
    method:
      'Each caller runs the same plain array expression on f32 values, call after call and with no CUDA graph. ' +
      "Warpline's call builds the expression, awaits `np.evaluate` and disposes the result before.",
    rounds: 12,
    // V8 takes some thousands of calls to compile the code of a call, which only a small one feels.
    warmUps: isSmall ? 10 : 2,
    contenders: [
      ...onBothBackends('arrays', id, settings),
      peer('CuPy'),
      peer('torch.compile', position % TORCH_PROCESSES),
      peer('jax.jit'),
    ],
  };
}

export const arrayRows: readonly Row[] = arrayCases.map(row);
