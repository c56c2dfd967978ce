// Seeded random programs over four streams with no events, beside a model that runs them in turn.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Context, DeviceArray, Stream } from '@warpline/cuda';
import { Dice } from '@warpline/testkit/fuzz';
import { expect } from 'vitest';
import { SAXPY } from '../support.ts';
import { libraryCopy, librarySaxpy } from './stand-in-library.ts';

/** Enqueues y += a * x, for an `a` of 1 or -1 and arrays of one length that do not overlap. */
export type Axpy = (
  a: number,
  x: DeviceArray<'f32'>,
  y: DeviceArray<'f32'>,
  stream: Stream,
) => void;

const DELAY = `extern "C" __global__ void delay(int microseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < 1000ull * microseconds);
}`;
/** All spans of a program are this long, or a whole array. */
export const SPAN = 64;
const LENGTH = 4 * SPAN;
const ARRAYS = 4;
const STEPS = 150;
/** More than a write converts at once. */
const MANY_NUMBERS = Array.from({ length: 2 ** 19 }, (_, index) => index % 97);

interface Pair {
  readonly array: DeviceArray<'f32'>;
  readonly model: Float32Array;
}

/** Work that can be captured: what enqueues it, and what it does to the model. */
interface Step {
  enqueue(stream: Stream): void;
  apply(): void;
}

class Program implements Disposable {
  readonly #gpu: Context;
  readonly #dice: Dice;
  readonly #axpys: readonly Axpy[];
  readonly #delay: (stream: Stream, microseconds?: number) => void;
  readonly #held: Disposable[] = [];
  readonly #streams: Stream[];
  readonly #wholes: Pair[];
  readonly #views: Pair[] = [];
  readonly #graphs: Step[] = [];
  readonly #checks: Promise<unknown>[] = [];
  #latest: { step: Step; stream: Stream } | undefined;

  constructor(gpu: Context, dice: Dice, axpys: readonly Axpy[], delay) {
    [this.#gpu, this.#dice, this.#axpys, this.#delay] = [gpu, dice, axpys, delay];
    this.#streams = [gpu.stream, ...dice.some(3, 3, () => this.#hold(gpu.createStream()))];
    this.#wholes = dice.some(ARRAYS, ARRAYS, () => {
      const model = this.#values(LENGTH);
      return { array: this.#hold(gpu.from(model, { stream: dice.pick(this.#streams) })), model };
    });
  }

  async run(): Promise<void> {
    const dice = this.#dice;
    for (let step = 0; step < STEPS; step++) {
      const stream = dice.pick(this.#streams);
      // A long run on one stream uses up its checkpoints, and fills the logs with spans.
      for (let left = dice.oneIn(40) ? 90 : 1; left > 0; left--) this.#act(stream);
      if (dice.oneIn(5)) this.#repeat();
      if (dice.oneIn(25)) this.#holdBack(stream);
      if (dice.oneIn(60)) this.#useFirstWhileBusy(stream);
      // What is held back is then partly made, and a call that blocks may meet one in the background.
      if (dice.oneIn(12)) for (let left = dice.pick([1, 2, 9]); left > 0; left--) await nextTurn();
      if (dice.oneIn(40)) this.#readSync(this.#span(), stream);
      if (dice.oneIn(50)) await stream.synchronize();
    }
    for (const whole of this.#wholes) this.#read(whole, dice.pick(this.#streams));
    await Promise.all(this.#checks);
  }

  [Symbol.dispose](): void {
    for (const resource of this.#held) resource[Symbol.dispose]();
  }

  #hold<T extends Disposable>(resource: T): T {
    this.#held.push(resource);
    return resource;
  }

  #values(length: number): Float32Array {
    return new Float32Array(length).map(() => this.#dice.below(100));
  }

  #check(promise: Promise<unknown>): void {
    promise.catch(() => {});
    this.#checks.push(promise);
  }

  #read({ array, model }: Pair, stream: Stream): void {
    const expected = model.slice();
    this.#check(array.read({ stream }).then((actual) => expect(actual).toEqual(expected)));
  }

  #readSync({ array, model }: Pair, stream: Stream): void {
    expect(array.readSync({ stream })).toEqual(model);
  }

  /** A view that has been used before, or a new one. */
  #span(): Pair {
    const dice = this.#dice;
    if (this.#views.length > 0 && dice.oneIn(2)) return dice.pick(this.#views.slice(-6));
    const { array, model } = dice.pick(this.#wholes);
    const offset = dice.oneIn(2) ? SPAN * dice.below(4) : 4 * dice.below((LENGTH - SPAN) / 4 + 1);
    const view = this.#hold(array.view(offset, SPAN));
    this.#views.push({ array: view, model: model.subarray(offset, offset + SPAN) });
    return this.#views.at(-1);
  }

  #act(stream: Stream): void {
    const dice = this.#dice;
    const roll = dice.below(100);
    if (roll < 15) this.#delay(stream);
    else if (roll < 20) this.#read(dice.oneIn(2) ? this.#span() : dice.pick(this.#wholes), stream);
    else if (roll < 24) this.#write(stream);
    else if (roll < 27) this.#graphs.push(this.#capture(stream));
    else {
      const step = roll < 37 && this.#graphs.length > 0 ? dice.pick(this.#graphs) : this.#step();
      this.#latest = { step, stream };
      step.enqueue(stream);
      step.apply();
    }
  }

  /** A launch that repeats the last takes a shorter path, whatever has come between them. */
  #repeat(): void {
    for (let left = this.#dice.pick([1, 12]); this.#latest && left > 0; left--) {
      this.#latest.step.enqueue(this.#latest.stream);
      this.#latest.step.apply();
    }
  }

  #write(stream: Stream): void {
    const { array, model } = this.#dice.pick(this.#wholes);
    const [data, targetOffset] = [this.#values(SPAN), this.#dice.below(LENGTH - SPAN)];
    this.#check(array.write(data, { targetOffset, stream }));
    model.set(data, targetOffset);
  }

  /** Work that follows an unfinished write is held back, with all after it, libraries and captures too, until the event loop turns. */
  #holdBack(stream: Stream): void {
    const { array, model } = this.#dice.pick(this.#wholes);
    using large = this.#gpu.alloc('f32', MANY_NUMBERS.length, { stream });
    this.#check(large.write(MANY_NUMBERS, { stream: this.#dice.pick(this.#streams) }));
    array.copyFrom(large, { sourceOffset: large.length - SPAN, length: SPAN, stream });
    model.set(MANY_NUMBERS.slice(-SPAN));
  }

  /** So is work that follows a library's first use of a kernel, until the device is idle. */
  #useFirstWhileBusy(stream: Stream): void {
    const [from, to] = this.#wholes;
    this.#delay(this.#dice.pick(this.#streams), 4000);
    libraryCopy(from.array, to.array, stream, true);
    to.model.set(from.model);
  }

  #step(): Step {
    const dice = this.#dice;
    const [x, y] = [this.#span(), this.#span()];
    const isApart =
      x.model.buffer !== y.model.buffer ||
      Math.abs(x.model.byteOffset - y.model.byteOffset) >= 4 * SPAN;
    const kind = dice.pick([
      'axpy',
      'axpy',
      'axpy',
      'temporary',
      'fill',
      'copy',
      'part',
      'library',
    ]);
    const [a, axpy, value] = [dice.pick([1, -1]), dice.pick(this.#axpys), dice.below(100)];
    const add = (from: Float32Array) => y.model.set(y.model.map((own, at) => own + a * from[at]));
    if (kind === 'fill') {
      return {
        enqueue: (stream) => y.array.fill(value, { stream }),
        apply: () => y.model.fill(value),
      };
    }
    if (kind === 'part') {
      const [from, to] = [dice.pick(this.#wholes), dice.pick(this.#wholes)];
      const [sourceOffset, targetOffset] = dice.some(2, 2, () => dice.below(LENGTH - 9));
      const options = { sourceOffset, targetOffset, length: 9 };
      return {
        enqueue: (stream) => to.array.copyFrom(from.array, { ...options, stream }),
        apply: () => to.model.set(from.model.slice(sourceOffset, sourceOffset + 9), targetOffset),
      };
    }
    if (kind === 'temporary') {
      // It is changed in place, so a graph must restore its first contents at each replay.
      const first = dice.oneIn(2) ? this.#values(SPAN) : undefined;
      return {
        enqueue: (stream) => {
          const gpu = this.#gpu;
          using sum = first ? gpu.from(first, { stream }) : gpu.zeros('f32', SPAN, { stream });
          axpy(1, x.array, sum, stream);
          axpy(a, sum, y.array, stream);
        },
        apply: () => add(x.model.map((own, at) => own + (first?.[at] ?? 0))),
      };
    }
    if (kind === 'axpy' && isApart)
      return { enqueue: (stream) => axpy(a, x.array, y.array, stream), apply: () => add(x.model) };
    if (kind === 'library' && isApart) {
      const isFirstUse = dice.oneIn(3);
      return {
        enqueue: (stream) => libraryCopy(x.array, y.array, stream, isFirstUse),
        apply: () => y.model.set(x.model),
      };
    }
    return {
      enqueue: (stream) => y.array.copyFrom(x.array, { stream }),
      apply: () => y.model.set(x.model.slice()),
    };
  }

  /** A graph of two branches, whose only events fork and join them. */
  #capture(origin: Stream): Step {
    const [gpu, dice] = [this.#gpu, this.#dice];
    const steps = dice.some(1, 6, () => this.#step());
    const branch = dice.pick(this.#streams.filter((each) => each !== origin));
    using event = gpu.createEvent();
    const record = (): void => {
      branch.wait(event.record(origin));
      for (const step of steps) {
        const stream = dice.pick([origin, branch]);
        if (dice.oneIn(2)) this.#delay(stream);
        step.enqueue(stream);
      }
      origin.wait(event.record(branch));
    };
    const graph = this.#hold(gpu.capture(record, { stream: origin }));
    return {
      enqueue: (stream) => graph.launch({ stream }),
      apply: () => steps.map((step) => step.apply()),
    };
  }
}

/** `libraries` are further ways to do what a launch of saxpy does. */
export async function checkRandomPrograms(gpu: Context, libraries: readonly Axpy[] = []) {
  const first = Number(process.env.WARPLINE_TEST_SEED || 1);
  const count = Number(process.env.WARPLINE_TEST_CASES || 40);
  using module = await gpu.compile(SAXPY + DELAY);
  const [saxpy, delay] = [module.kernel('saxpy'), module.kernel('delay')];
  const launch: Axpy = (a, x, y, stream) => saxpy.launch({ threads: SPAN, stream }, SPAN, a, x, y);
  for (let seed = first; seed < first + count; seed++) {
    const dice = new Dice(seed);
    const wait = (stream, microseconds = dice.pick([20, 100, 500])) =>
      delay.launch({ threads: 1, stream }, microseconds);
    using program = new Program(gpu, dice, [launch, librarySaxpy(saxpy), ...libraries], wait);
    await program.run().catch((cause) => {
      throw new Error(`The program of seed ${seed} differs from its model`, { cause });
    });
  }
}
