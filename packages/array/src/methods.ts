// The functions that are methods of an array too, with the array as their first argument.
import { type ArrayFunction, callFunction } from './calling.ts';
import * as functions from './functions/index.ts';
import { NDArray } from './ndarray.ts';

const METHODS =
  `add subtract multiply divide floorDivide remainder pow negative abs sqrt square exp log round clip
  conj real imag equal notEqual less lessEqual greater greaterEqual logicalAnd logicalOr logicalXor logicalNot
  bitwiseAnd bitwiseOr bitwiseXor bitwiseInvert bitwiseLeftShift bitwiseRightShift maximum minimum
  sum prod mean std var min max argmin argmax all any cumulativeSum cumulativeProd sort argsort matmul
  astype reshape ravel squeeze expandDims permuteDims transpose broadcastTo take slice`.split(
    /\s+/,
  );

export function installMethods(): void {
  const table = functions as unknown as Record<string, ArrayFunction>;
  const callOf = (name: string) =>
    function (this: NDArray, ...args: unknown[]): unknown {
      return callFunction(this.engine, table[name] as ArrayFunction, [this, ...args], true);
    };
  const define = (name: string, descriptor: PropertyDescriptor): unknown =>
    Object.defineProperty(NDArray.prototype, name, { ...descriptor, configurable: true });
  for (const name of METHODS) define(name, { value: callOf(name) });
  define('with', { value: callOf('withValues') });
  define('T', { get: callOf('transpose') });
  define('mT', { get: callOf('matrixTranspose') });
}
