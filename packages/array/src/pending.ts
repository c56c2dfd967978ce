// Arrays whose shapes depend on values, such as those that a mask selects.
import type { HostArray } from '@warpline/core';
import type { ArrayDType } from './dtypes.ts';
import { currentEngine, type Engine, withEngine } from './engine/engine.ts';
import { NDArray } from './ndarray.ts';
import { readNode } from './reading.ts';

/** A new array that holds the node of `array`. */
export const hold = (array: NDArray): NDArray => new NDArray(array.engine, array.node, true);

/**
 * An array whose shape is known only once some values are. Until then it is a thenable, which gives
 * itself, so it can be awaited, or else be read or passed on as any other.
 */
export class PendingArray extends NDArray {
  readonly #dtype: ArrayDType | undefined;
  readonly #followers: ((array: NDArray) => void)[] = [];
  #unsettled: Promise<void> | undefined;

  /** It takes over the array that `result` gives. */
  constructor(engine: Engine, result: Promise<NDArray>, dtype?: ArrayDType) {
    super(engine, undefined);
    this.#dtype = dtype;
    engine.pendingArrays++;
    const settle = (array: NDArray): void => {
      this.adopt(array.node, true);
      for (const follow of this.#followers.splice(0)) follow(hold(array));
      array.dispose();
      this.#unsettled = undefined;
    };
    this.#unsettled = result.then(settle).finally(() => engine.pendingArrays--);
    // Its error belongs to whoever uses it, if anyone does.
    this.#unsettled.catch((error: Error) => {
      this.failure = error;
    });
  }

  override get unsettled(): Promise<void> | undefined {
    return this.#unsettled;
  }

  override get dtype(): ArrayDType {
    return this.#dtype ?? super.dtype;
  }

  // biome-ignore lint/suspicious/noThenProperty: it is meant to be awaited
  get then(): PromiseLike<unknown>['then'] | undefined {
    const unsettled = this.#unsettled;
    return (
      unsettled && ((onKnown, onError) => unsettled.then(() => onKnown?.(this) as never, onError))
    );
  }

  override share(): NDArray {
    const unsettled = this.#unsettled;
    if (!unsettled || this.disposed) return super.share();
    const result = new Promise<NDArray>((resolve, reject) => {
      this.#followers.push(resolve);
      unsettled.catch(reject);
    });
    return new PendingArray(this.engine, result, this.#dtype);
  }
}

/**
 * One array for each of `dtypes`, whose shapes depend on the values of `sizes`. `build` makes them once
 * those are known, from the arrays that it is given alone: `inputs` and then `reused`. The latter are
 * evaluated with `sizes`, which spares computing them twice.
 */
export function dependOnValues(
  sizes: NDArray,
  { inputs = [], reused = [] }: { inputs?: readonly NDArray[]; reused?: readonly NDArray[] },
  dtypes: readonly ArrayDType[],
  build: (sizes: HostArray, arrays: NDArray[]) => readonly NDArray[],
): NDArray[] {
  const engine = currentEngine();
  engine.checkNotTracing('A shape that depends on values', 'use np.where, or do this outside');
  const held = [sizes, ...inputs, ...reused].map(hold);
  const [{ node }, ...arrays] = held as [NDArray, ...NDArray[]];
  const make = async (): Promise<NDArray[]> => {
    try {
      const roots = [...new Set([node, ...reused.map((each) => each.node)])];
      if (reused.length > 0) await engine.evaluate(roots);
      const values = await readNode(engine, node);
      return withEngine(engine, build, [values, arrays]).map(hold);
    } finally {
      for (const array of held) array.dispose();
    }
  };
  const results = make();
  return dtypes.map(
    (dtype, at) =>
      new PendingArray(
        engine,
        results.then((all) => all[at] as NDArray),
        dtype,
      ),
  );
}
