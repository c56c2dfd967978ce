// What the sorts of both devices share: the passes of a radix sort, from the lowest byte up.
import { bitsType, type KeyOrder } from './keys.ts';
import { type NamedArguments, type Plan, type Pointer, written } from './plan.ts';

/** How many values a digit has. */
export const RADIX = 256;

/** A stable sort of each row of [rows, length], neither of which is 0. */
export interface Sort {
  readonly keys: KeyOrder;
  readonly source: Pointer;
  readonly rows: number;
  readonly length: number;
  /** Where the sorted elements go, if they are wanted. */
  readonly target?: Pointer;
  /** What moves with each element: its entry in `source`, or without that its position in its row. */
  readonly payload?: { readonly source?: Pointer; readonly target: Pointer };
}

export interface RadixPass {
  /** `source`, `order`, `shift` and `length`: the digit is `keyOf(source[at], order) >> shift & 255`. */
  readonly digits: NamedArguments;
  /**
   * `target`, and with a payload `payloadSource`, `payloadTarget` and two flags: `makesPositions`
   * where `payloadSource` is not to be read, and `keepsKeys` where `target` is to be written.
   */
  readonly moves: NamedArguments;
}

export function asBits(pointer: Pointer): Pointer {
  return { ...pointer, dtype: bitsType(pointer.dtype) };
}

/** Passes that move the rows to and fro between two arrays, so that the last writes the targets. */
export function radixPasses(plan: Plan, sort: Sort): RadixPass[] {
  const { keys, source, rows, length, target, payload } = sort;
  const spare = ({ dtype }: Pointer): Pointer => plan.allocate(dtype, rows * length);
  /** The array that each pass reads, and then the one that the last writes. */
  const route = (first: Pointer, last: Pointer): Pointer[] => {
    const other = keys.bytes > 1 ? spare(last) : last;
    const later = Array.from({ length: keys.bytes }, (_, pass) =>
      (keys.bytes - pass) % 2 === 1 ? last : other,
    );
    return [first, ...later].map(asBits);
  };
  const elements = route(source, target ?? spare(source));
  const payloads =
    payload && route(payload.source ?? { ...source, dtype: payload.target.dtype }, payload.target);
  return Array.from({ length: keys.bytes }, (_, pass) => ({
    digits: {
      source: elements[pass] as Pointer,
      order: keys.order,
      shift: { dtype: 'u32', value: 8 * pass },
      length,
    },
    moves: {
      target: written(elements[pass + 1] as Pointer),
      ...(payloads && {
        payloadSource: payloads[pass] as Pointer,
        payloadTarget: written(payloads[pass + 1] as Pointer),
        makesPositions: Number(pass === 0 && !payload.source),
        keepsKeys: Number(pass < keys.bytes - 1 || target !== undefined),
      }),
    },
  }));
}
