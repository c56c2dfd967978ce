// All the arrays of a call lie in one block of bytes, with a guard band before and after each.
import { seededRandom } from '@warpline/testkit';
import { type ArraySpec, type Call, countOf, forEachElement, indexIn } from './call.ts';
import { BYTES, type Elements, elementsAt } from './formats.ts';

/** A multiple of the alignment of an allocation. */
const GUARD_BYTES = 512;

/** NaN in every format, so that reading a guard or a gap of an input spoils the result. */
const INPUT_GUARD = 0xff;

/** Finite in every format, since arithmetic on a NaN can leave its bits as they were. */
const OUTPUT_GUARD = 0x5a;

interface Slot {
  /** Where the guard before it starts, and the guard after it ends. */
  readonly from: number;
  readonly to: number;
  readonly byteOffset: number;
}

export class Arena {
  readonly call: Call;
  readonly slots: Readonly<Record<string, Slot>>;
  readonly bytes: Uint8Array;

  /** Holds `bytes`, or else what the call's arrays start with. */
  constructor(call: Call, bytes?: Uint8Array) {
    this.call = call;
    const slots: Record<string, Slot> = {};
    let to = 0;
    for (const [name, { dtype, offset, length }] of Object.entries(call.arrays)) {
      const from = to;
      const byteOffset = from + GUARD_BYTES + offset * BYTES[dtype];
      to = (Math.ceil((byteOffset + length * BYTES[dtype]) / GUARD_BYTES) + 1) * GUARD_BYTES;
      slots[name] = { from, to, byteOffset };
    }
    this.slots = slots;
    this.bytes = bytes ?? new Uint8Array(to);
    if (bytes) return;
    const random = seededRandom(~call.seed);
    for (const [name, spec] of Object.entries(call.arrays)) this.#fill(name, spec, random);
  }

  copy(): Arena {
    return new Arena(this.call, this.bytes.slice());
  }

  elements(name: string): Elements {
    const { buffer, byteOffset } = this.bytes;
    return elementsAt(
      buffer,
      byteOffset + this.slots[name].byteOffset,
      this.call.arrays[name].dtype,
    );
  }

  /** Says where `after` first differs, other than in the elements of an output if `mayWrite`. */
  strayWrite(after: Arena, mayWrite = true): string | undefined {
    const before = this.bytes;
    const rest = after.bytes.slice();
    for (const [name, spec] of Object.entries(this.call.arrays)) {
      if (!spec.isOutput || !mayWrite) continue;
      const [size, { byteOffset }] = [BYTES[spec.dtype], this.slots[name]];
      forEachElement(spec, (index) => {
        const start = byteOffset + index * size;
        for (let at = start; at < start + size; at++) rest[at] = before[at];
      });
    }
    if (Buffer.compare(rest, before) === 0) return undefined;
    const at = rest.findIndex((byte, index) => byte !== before[index]);
    const name = Object.keys(this.slots).find((each) => at < this.slots[each].to) as string;
    const { dtype, length, isOutput } = this.call.arrays[name];
    const index = Math.floor((at - this.slots[name].byteOffset) / BYTES[dtype]);
    const where =
      index < 0 || index >= length ? 'a guard band' : isOutput && mayWrite ? 'a gap' : 'an input';
    return `${name}[${index}], in ${where}, was written: a byte went from ${before[at]} to ${rest[at]}`;
  }

  #fill(name: string, spec: ArraySpec, random: () => number): void {
    const { values, magnitude = 1, specials = [], sizes } = spec;
    const { from, to } = this.slots[name];
    this.bytes.fill(spec.isOutput ? OUTPUT_GUARD : INPUT_GUARD, from, to);
    const { set } = this.elements(name);
    forEachElement(spec, (index) => {
      if (typeof values === 'number') return set(index, values);
      const share = random();
      const signed = values === 'whole' ? Math.floor(5 * share) - 2 : 2 * share - 1;
      set(index, magnitude * (values === 'positive' ? share : signed));
    });
    for (const special of countOf(spec) > 0 ? specials : []) {
      const [batch, row, column] = sizes.map((size) => Math.floor(random() * size));
      set(indexIn(spec, batch, row, column), special);
    }
  }
}
