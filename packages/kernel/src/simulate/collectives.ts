// What threads get when they meet. Sums are added in the order of the GPU's, so they round alike.
import type { Primitive } from '../ir/program.ts';
import { WARP } from '../shape.ts';
import type { Request } from './translate.ts';

type Combine = (a: number, b: number) => number;

const SOURCE_LANES: Readonly<Record<string, Combine>> = {
  shuffle: (_, given) => given,
  shuffleUp: (lane, given) => lane - given,
  shuffleDown: (lane, given) => lane + given,
  shuffleXor: (lane, given) => lane ^ given,
};

/** The answer for each lane. One that has returned has no request. */
export function answerWarp(name: string, lanes: readonly (Request | undefined)[]): Primitive[] {
  const votes = lanes.reduce((bits, request, lane) => (request?.[1] ? bits + 2 ** lane : bits), 0);
  const sourceOf = SOURCE_LANES[name];
  return lanes.map((request, lane) =>
    request && sourceOf ? (lanes[sourceOf(lane, Number(request[2]))] ?? request)[1] : votes,
  );
}

function reduceWarp(values: number[], combine: Combine): number {
  for (let d = WARP / 2; d >= 1; d /= 2) {
    for (let lane = 0; lane < d && lane + d < values.length; lane++) {
      values[lane] = combine(values[lane] as number, values[lane + d] as number);
    }
  }
  return values[0] as number;
}

function scanWarp(values: number[], add: Combine): number[] {
  for (let d = 1; d < WARP; d *= 2) {
    for (let lane = values.length - 1; lane >= d; lane--) {
      values[lane] = add(values[lane - d] as number, values[lane] as number);
    }
  }
  return values;
}

/** The answer for each thread of a block. */
export function answerBlock(name: string, values: readonly number[], isF32: boolean): Primitive[] {
  if (name === 'barrier') return [];
  const add: Combine = (a, b) => (isF32 ? Math.fround(a + b) : a + b);
  const warps = Array.from({ length: Math.ceil(values.length / WARP) }, (_, at) =>
    values.slice(at * WARP, (at + 1) * WARP),
  );
  if (!name.endsWith('Scan')) {
    const combine: Combine = name === 'blockSum' ? add : name === 'blockMin' ? Math.min : Math.max;
    const total = warps.map((warp) => reduceWarp(warp, combine)).reduce((a, b) => combine(a, b));
    return values.map(() => total);
  }
  let earlier = 0;
  return warps.flatMap((warp) => {
    const sums = scanWarp(warp, add);
    const own = name === 'blockScan' ? sums : [0, ...sums.slice(0, -1)];
    const answers = own.map((each) => add(earlier, each));
    earlier = add(earlier, sums.at(-1) as number);
    return answers;
  });
}
