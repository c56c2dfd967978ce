// On Arm64, a struct of up to four floats of one type takes a register for each. Where too few are
// left it goes on the stack, as do all floats after it. koffi 3.3 then gives it one word there, whatever
// its size, so it is passed as structs of one word each.
import type { NativeArgument, Signature } from '@warpline/core';

type Parameter = Signature['parameters'][number];

const FLOAT_REGISTERS = 8;
const MOST_MEMBERS = 4;
const WORD_BYTES = 8;

/** The floats that a parameter would put in registers. */
function floatsOf(type: Parameter): readonly ('f32' | 'f64')[] {
  const members = typeof type === 'string' ? [type] : type.struct;
  const float = (['f32', 'f64'] as const).find((each) => members.every((one) => one === each));
  return float && members.length <= MOST_MEMBERS ? members.map(() => float) : [];
}

/** Other parameters, which a callee finds in the same places, and the arguments for them. */
export interface SplitCall {
  readonly parameters: readonly Parameter[];
  argumentsFor(args: readonly NativeArgument[]): NativeArgument[];
}

/** Undefined where no struct of floats goes on the stack. */
export function splitStackedFloats(parameters: readonly Parameter[]): SplitCall | undefined {
  const parts: [Parameter, (args: readonly NativeArgument[]) => NativeArgument][] = [];
  let used = 0;
  parameters.forEach((type, index) => {
    const floats = floatsOf(type);
    if (
      typeof type === 'string' ||
      floats.length === 0 ||
      used + floats.length <= FLOAT_REGISTERS
    ) {
      used += floats.length;
      parts.push([type, (args) => args[index] as NativeArgument]);
      return;
    }
    // No part may take one of the registers that are left.
    for (; used < FLOAT_REGISTERS; used++) parts.push(['f64', () => 0]);
    const perWord = floats[0] === 'f32' ? 2 : 1;
    for (let word = 0; word * perWord < floats.length; word++) {
      const struct = floats.slice(word * perWord, (word + 1) * perWord);
      const bytesOf = (args: readonly NativeArgument[]): Uint8Array => {
        const { buffer, byteOffset, byteLength } = args[index] as ArrayBufferView;
        return new Uint8Array(buffer, byteOffset, byteLength).subarray(word * WORD_BYTES);
      };
      parts.push([{ struct }, bytesOf]);
    }
  });
  if (parts.length === parameters.length) return undefined;
  return {
    parameters: parts.map(([type]) => type),
    argumentsFor: (args) => parts.map(([, argumentOf]) => argumentOf(args)),
  };
}
