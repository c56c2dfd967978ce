// What can be read from the text of PTX, whether a compiler or a person wrote it.
import { stableSymbol } from './compile/mangling.ts';

const COMMENT_OR_STRING = /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|"[^"\n]*"/g;
const ENTRY = /(\.extern\s+)?\.entry\s+([\w$%]+)\s*(?:\(([^()]*)\))?(\s*;)?/g;
/** Up to its name. A state space is also a part of instructions, and may describe a `.ptr` parameter. */
const VARIABLE =
  /(\.extern\s+)?\.(global|const)\s(?<!(?:\w|\.ptr\s+)\.(?:global|const)\s)([^;=[]*)/g;
const NAMED_OPERAND = /[,[]\s*([A-Za-z_$][\w$]*)/g;
/** Data that no kernel writes: string literals, virtual tables, and those of the math library and cuRAND. */
export const READ_ONLY: RegExp =
  /^(\$str\b|__unnamed_\d+$|_ZTV|__cudart_)|precalc_xorwow_|mrg32k3aM/;
/** What the compiler, the signature probe and NVIDIA's headers define for themselves. */
const NOT_THE_USERS =
  /^([$%]|__unnamed_\d+$|__cudart_|__const|__wl_|_Z\d+__wl_|_ZT[VIS])|^_ZN\??(4cuda|3cub|6thrust|18cooperative_groups|2nv)\d/;

/** How the functions of CUDA's device runtime begin. */
export const DEVICE_RUNTIME_PREFIX = '__cudaCDP';

/** PTX without its comments and strings. */
export const ptxCode = (ptx: string): string => ptx.replace(COMMENT_OR_STRING, ' ');

/** The room that a parameter takes. */
interface PtxParameter {
  readonly byteLength: number;
  readonly alignment: number;
}

export interface PtxEntry {
  readonly symbol: string;
  readonly parameters: readonly PtxParameter[];
}

function readParameter(text: string): PtxParameter {
  const [, bits = 64, lanes = 1] = /\.(?:[bsuf]|bf)(\d+)(?:x(\d))?\b/.exec(text) ?? [];
  const elementBytes = (Number(bits) / 8) * Number(lanes);
  const counts = Array.from(text.matchAll(/\[\s*(\w+?)U?\s*\]/g), ([, count]) => Number(count));
  // An alignment that comes after the type is that of what a pointer leads to.
  const [, alignment = elementBytes] = /\.param\s+\.align\s+(\d+)/.exec(text) ?? [];
  return {
    byteLength: counts.reduce((size, count) => size * count, elementBytes),
    alignment: Number(alignment),
  };
}

/** Each kernel that is defined, and not merely declared. */
export function ptxEntries(ptx: string): PtxEntry[] {
  return Array.from(ptxCode(ptx).matchAll(ENTRY))
    .filter(([, extern, , , semicolon]) => !extern && !semicolon)
    .map(([, , symbol = '', list = '']) => ({
      symbol,
      parameters: list.trim() === '' ? [] : list.split(',').map(readParameter),
    }));
}

/** The variables in global and constant memory. `code` has no comments or strings. */
function declaredIn(code: string): { symbol: string; isGlobal: boolean; isExtern: boolean }[] {
  return Array.from(code.matchAll(VARIABLE), ([, extern, space, rest = '']) => ({
    symbol: rest.trim().split(/\s/).at(-1) as string,
    isGlobal: space === 'global',
    isExtern: extern !== undefined,
  }));
}

/** The symbols of the variables in global and constant memory that the user's code defines. */
export function ptxVariables(ptx: string): string[] {
  return declaredIn(ptxCode(ptx))
    .filter(({ symbol, isExtern }) => !isExtern && !NOT_THE_USERS.test(stableSymbol(symbol)))
    .map(({ symbol }) => symbol);
}

/**
 * Whether any code refers to a variable in global memory, and so may write it. A cubin cannot tell
 * that: it lists every `constexpr` of the source in the same way as a variable that is used.
 */
export function usesVariables(ptx: string): boolean {
  const code = ptxCode(ptx);
  const declared = new Set(
    declaredIn(code).flatMap(({ symbol, isGlobal }) => (isGlobal ? symbol : [])),
  );
  for (const [, name = ''] of code.matchAll(NAMED_OPERAND)) {
    if (declared.has(name) && !READ_ONLY.test(name)) return true;
  }
  return false;
}
