// Streams a file of weights to the GPU, which then folds them where they are.
import { createArrays, type DeviceChoice, type NDArray } from '@warpline/array';
import type { Checkpoint, Tensor } from './checkpoint.ts';

const isFloat = ({ dtype }: NDArray): boolean => /^b?f/.test(dtype);

/** Reads a safetensors file. Its floating-point tensors are given as f32, until it is disposed. */
export async function loadCheckpoint(
  device: DeviceChoice,
  path: string,
): Promise<Checkpoint & Disposable> {
  using np = await createArrays({ device });
  const stored = new Map<string, Pick<NDArray, 'dtype' | 'shape'>>();
  const tensors = new Map<string, Tensor>();
  await np.scope(async () => {
    const floats = new Map<string, NDArray<'f32'>>();
    for (const [name, array] of Object.entries(await np.load(path, { format: 'safetensors' }))) {
      stored.set(name, { dtype: array.dtype, shape: array.shape });
      if (isFloat(array)) floats.set(name, array.astype('f32'));
    }
    await np.evaluate([...floats.values()]);
    // The vectors are batch norm's, which are combined on the host.
    await Promise.all(
      Array.from(floats, async ([name, array]) =>
        tensors.set(name, await (array.ndim === 1 ? array.read() : array.memory())),
      ),
    );
  });

  const checkpoint: Checkpoint = (name, shape) => {
    const [type, tensor] = [stored.get(name), tensors.get(name)];
    if (!type) throw new Error(`The file has no tensor ${name}. Is it torchvision's ResNet-50?`);
    if (`${type.shape}` !== `${shape}`) {
      throw new Error(`${name} has the shape [${type.shape}], not [${shape}]`);
    }
    if (tensor) return tensor;
    throw new Error(`${name} holds ${type.dtype.toUpperCase()}, which is no floating-point type`);
  };
  return Object.assign(checkpoint, {
    [Symbol.dispose]() {
      for (const tensor of tensors.values()) if ('dispose' in tensor) tensor.dispose();
    },
  });
}
