// The safetensors format: a 64-bit length, a JSON header of that length, then the tensors' bytes.
import { convert } from '@warpline/cuda';

/** Gives a tensor by name, and throws unless it has the expected shape. */
export type Checkpoint = (name: string, shape: readonly number[]) => Float32Array;

interface Entry {
  readonly dtype: string;
  readonly shape: number[];
  readonly data_offsets: [number, number];
}

const isCounts = (list: unknown): boolean =>
  Array.isArray(list) && list.every((count) => Number.isSafeInteger(count) && count >= 0);

function isEntry(entry: Partial<Entry>): entry is Entry {
  const { dtype, shape, data_offsets: offsets } = entry;
  return typeof dtype === 'string' && isCounts(shape) && isCounts(offsets) && offsets?.length === 2;
}

const decoders: Record<string, { size: number; decode(bytes: ArrayBuffer): Float32Array }> = {
  F64: { size: 8, decode: (bytes) => Float32Array.from(new Float64Array(bytes)) },
  F32: { size: 4, decode: (bytes) => new Float32Array(bytes) },
  F16: { size: 2, decode: (bytes) => convert(new Uint16Array(bytes), 'f32', { from: 'f16' }) },
  BF16: { size: 2, decode: (bytes) => convert(new Uint16Array(bytes), 'f32', { from: 'bf16' }) },
};

function readHeader(file: Buffer): { entries: Record<string, Partial<Entry>>; data: Buffer } {
  try {
    const end = 8 + Number(file.readBigUInt64LE());
    if (end > file.length) throw new RangeError('The header is longer than the file');
    return { entries: { ...JSON.parse(file.toString('utf8', 8, end)) }, data: file.subarray(end) };
  } catch (cause) {
    throw new Error('This is no safetensors file, or it is cut short', { cause });
  }
}

/** Reads floating-point tensors as they are asked for. Others, such as step counters, are left. */
export function parseSafetensors(file: Buffer): Checkpoint {
  const { entries, data } = readHeader(file);
  return (name, shape) => {
    const entry = entries[name];
    if (!entry) throw new Error(`The file has no tensor ${name}. Is it torchvision's ResNet-50?`);
    if (!isEntry(entry)) throw new Error(`The header's entry for ${name} is malformed`);
    if (`${entry.shape}` !== `${shape}`) {
      throw new Error(`${name} has the shape [${entry.shape}], not [${shape}]`);
    }
    const decoder = Object.hasOwn(decoders, entry.dtype) ? decoders[entry.dtype] : undefined;
    if (!decoder) throw new Error(`${name} holds ${entry.dtype}, which is no floating-point type`);
    const [start, end] = entry.data_offsets;
    const byteLength = shape.reduce((total, size) => total * size, decoder.size);
    if (end > data.length || end - start !== byteLength) {
      throw new Error(`The bytes of ${name} are not all in the file`);
    }
    // A copy, because nothing aligns a tensor within the file.
    return decoder.decode(new Uint8Array(data.subarray(start, end)).buffer);
  };
}
