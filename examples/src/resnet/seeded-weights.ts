// Stand-in weights, for where trained ones cannot be had. They recognise nothing.
import { createHash } from 'node:crypto';

/** The range of a tensor's values, chosen so that activations keep their size from layer to layer. */
function rangeOf(name: string, shape: readonly number[]): [low: number, high: number] {
  if (shape.length > 1) {
    const fanIn = shape.slice(1).reduce((total, size) => total * size);
    return [-Math.sqrt(6 / fanIn), Math.sqrt(6 / fanIn)];
  }
  if (name.endsWith('bn3.weight')) return [0.1, 0.4];
  return /(weight|running_var)$/.test(name) ? [0.5, 1.5] : [-0.3, 0.3];
}

/** Random weights and batch-norm statistics, the same at every run. */
export function seededWeights(name: string, shape: readonly number[]): Float32Array {
  const [low, high] = rangeOf(name, shape);
  const length = shape.reduce((total, size) => total * size);
  const noise = createHash('shake128', { outputLength: 2 * length })
    .update(name)
    .digest();
  return new Float32Array(length).map(
    (_, at) => low + ((high - low) * noise.readUInt16LE(2 * at)) / 2 ** 16,
  );
}
