// Finds a module's variables by their names in the source, and checks their types.
import { ArgumentError, type DType, type StructType, WarplineError } from '@warpline/core';
import { describe, flattenArray, partNotOf, spellType } from '@warpline/core/internal';
import { variableNameOf, variableSymbol } from '../compile/mangling.ts';
import { asBuffer } from '../image-format.ts';
import { cubinVariables } from '../image-variables.ts';
import { kernelNames } from '../inspect.ts';
import type { ObjectCode, VariableInfo } from '../object-code.ts';
import { ptxVariables } from '../ptx.ts';
import { checkSameLayout } from '../structs/compare.ts';

/** The same for the ways to spell one name, such as `table<unsigned>` and `table< unsigned int >`. */
export function plainSpelling(name: string): string {
  return name
    .replace(/\b(short|long) int\b/g, '$1')
    .replace(/\bunsigned int\b/g, 'unsigned')
    .replace(/\s+|^::/g, '');
}

/** Those that Warpline compiled, and those that the image names, which may have come from elsewhere. */
function variablesOf({ kind, bytes, variables }: ObjectCode): VariableInfo[] {
  const image = asBuffer(bytes);
  const symbols =
    kind === 'ptx'
      ? ptxVariables(image.toString('latin1'))
      : kind === 'cubin'
        ? (cubinVariables(image)?.map(({ name }) => name) ?? [])
        : [];
  const known = new Set(variables.map(({ symbol }) => symbol));
  const others = symbols.filter((symbol) => !known.has(symbol));
  return [...variables, ...others.map((symbol) => ({ name: variableNameOf(symbol), symbol }))];
}

/** A symbol does not tell which namespaces are inline, so a name may leave out any. */
function abbreviates(short: string, full: string): boolean {
  const [wanted = [], parts = []] = [short, full].map((name) => name.split(/::(?![^<]*>)/));
  const matched = parts
    .slice(0, -1)
    .reduce(
      (count, part) => count + Number(part === wanted[count] && count < wanted.length - 1),
      0,
    );
  return matched === wanted.length - 1 && wanted.at(-1) === parts.at(-1);
}

export function findVariable(code: ObjectCode, name: string): VariableInfo {
  const wanted = plainSpelling(name);
  const isExact = (each: VariableInfo): boolean =>
    each.symbol === name || plainSpelling(each.name) === wanted;
  const all = code.variables.some(isExact) ? code.variables : variablesOf(code);
  const found = all.some(isExact)
    ? all.filter(isExact)
    : all.filter((each) => abbreviates(wanted, plainSpelling(each.name)));
  const distinct = new Map(
    found.map(({ name: own, symbol }) => [symbol, all.some(isExact) ? symbol : own]),
  );
  if (distinct.size > 1) {
    const choices = [...distinct.values()].join(' or ');
    throw new WarplineError(
      'INVALID_ARGUMENT',
      `Several variables are called ${name}. Ask for ${choices}.`,
    );
  }
  // A fatbin may be compressed, so that its symbols cannot be listed.
  return found[0] ?? { name, symbol: variableSymbol(name) };
}

export function noSuchVariable(code: ObjectCode, name: string): ArgumentError {
  const names = kernelNames(code.variables)?.join(', ');
  const expected = `a __device__ or __constant__ variable of ${code.name}${names ? ` (${names})` : ''}`;
  return new ArgumentError('name', expected, describe(name));
}

/** Throws unless a variable is made of `wanted`. A struct may be taken as bytes too. */
export function checkVariableType({ name, type }: VariableInfo, wanted: DType | StructType): void {
  if (!type) return;
  const { element } = flattenArray(type);
  const label = (path: string): string => `The type of ${name}${path}`;
  if (typeof wanted !== 'string') {
    if (element.kind !== 'struct')
      throw new ArgumentError(label(''), spellType(element), 'a struct');
    checkSameLayout(wanted, element, label);
  } else if (wanted !== 'u8' || element.kind !== 'struct' || element.isVector) {
    const misfit = partNotOf(type, (dtype) => dtype === wanted);
    if (!misfit) return;
    const part = flattenArray(misfit.type).element;
    throw new ArgumentError(
      label(misfit.path),
      part.kind === 'pointer' ? 'u64' : spellType(part),
      wanted,
    );
  }
}
