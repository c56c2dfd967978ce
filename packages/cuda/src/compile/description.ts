// Puts together what is known of a compiled program: from its PTX, which is what runs; from the
// signature probe and the debug information, which know types; and from the text, which knows spellings.
import type { KernelParameter, ParameterType } from '@warpline/core';
import { footprint } from '@warpline/core/internal';
import type { KernelInfo, ObjectCodeParts } from '../object-code.ts';
import { DEVICE_RUNTIME_PREFIX, type PtxEntry, ptxVariables, usesVariables } from '../ptx.ts';
import { handleNamedIn } from './cuda-types.ts';
import { sourceNameOf, variableNameOf } from './mangling.ts';
import type { Reflection } from './reflection.ts';
import type { WrittenKernel } from './source-scan.ts';

/** A kernel of the compiled program. */
export interface CompiledKernel extends PtxEntry {
  /** The expression in `kernels` that names it, if one does. */
  readonly requested?: string | undefined;
  /** What the signature probe said, if it was asked. */
  readonly probed?: readonly ParameterType[] | undefined;
}

/** The kernels that `kernels` names, under each of those names, and then the others. */
export function listKernels(
  entries: readonly PtxEntry[],
  requested: readonly (readonly [name: string, symbol: string | undefined])[],
): CompiledKernel[] {
  return [
    ...requested.flatMap(([name, symbol]) =>
      entries
        .filter((entry) => entry.symbol === symbol)
        .map((entry) => ({ ...entry, requested: name })),
    ),
    ...entries.filter((entry) => !requested.some(([, symbol]) => symbol === entry.symbol)),
  ];
}

/** Whether the debug information would say more of a kernel than is known. */
export function needsReflection({ parameters, probed }: CompiledKernel): boolean {
  if (!probed) return parameters.length > 0;
  return probed.some((type) =>
    type.kind === 'struct' ? !type.members : type.kind === 'pointer' && type.target,
  );
}

/** The probe knows alignments and the types of enums best, and the debug information knows members. */
function mergeTypes(probed: ParameterType, reflected: ParameterType | undefined): ParameterType {
  if (probed.kind === 'struct' && reflected?.kind === 'struct') return { ...reflected, ...probed };
  if (reflected?.kind === 'scalar' && reflected.handle) return reflected;
  if (probed.kind !== 'pointer' || !probed.target) return probed;
  const { target: _, ...pointer } = probed;
  const { target, dtypes } = reflected?.kind === 'pointer' ? reflected : {};
  // A vector that the probe does not know.
  if (dtypes) return { ...pointer, dtypes };
  return target ? { ...pointer, target: { ...target, alignment: probed.alignment } } : pointer;
}

/** A macro such as `__CUDACC_DEBUG__` could give the debugger's program other types. */
function fitted(
  reflected: readonly KernelParameter[],
  { parameters }: PtxEntry,
): KernelParameter[] | undefined {
  const sizes = reflected.map(({ type }) => footprint(type).byteLength);
  if (`${sizes}` !== `${parameters.map(({ byteLength }) => byteLength)}`) return undefined;
  return reflected.map((parameter, index) => {
    const { type } = parameter;
    return type.kind === 'struct'
      ? { ...parameter, type: { ...type, ...parameters[index] } }
      : parameter;
  });
}

/** How the source writes a kernel's parameters, where it has just one way that could be right. */
function spellingOf(
  name: string,
  names: readonly (string | undefined)[],
  written: readonly WrittenKernel[],
): WrittenKernel['parameters'] | undefined {
  const bareName = name
    .replace(/<[\s\S]*/, '')
    .split('::')
    .at(-1)
    ?.trim();
  const [first, ...others] = written
    .filter((kernel) => kernel.name === bareName && kernel.parameters.length === names.length)
    .map(({ parameters }) => parameters)
    .filter((parameters) =>
      names.every((each, index) => !each || each === parameters[index]?.name),
    );
  return others.every((other) => JSON.stringify(other) === JSON.stringify(first))
    ? first
    : undefined;
}

function describeKernel(
  kernel: CompiledKernel,
  written: readonly WrittenKernel[],
  reflection: Reflection | undefined,
): KernelInfo {
  const { symbol, requested, probed } = kernel;
  const reflected = reflection?.kernel(symbol);
  const source = sourceNameOf(symbol);
  const templateArguments = /<.*/.exec(reflected?.name ?? '')?.[0];
  const instance = templateArguments ? source.name + templateArguments : symbol;
  const name = requested ?? (source.isTemplate ? instance : source.name);
  const known = reflected && fitted(reflected.parameters, kernel);
  const types =
    probed?.map((type, index) => mergeTypes(type, known?.[index]?.type)) ??
    (kernel.parameters.length === 0 ? [] : known?.map(({ type }) => type));
  if (!types) return { name, symbol };
  const spelling = spellingOf(
    name,
    types.map((_, index) => known?.[index]?.name),
    written,
  );
  const parameters = types.map((type, index) => {
    const isWord = !known && type.kind === 'scalar' && type.dtype === 'u64';
    const handle = isWord && handleNamedIn(spelling?.[index]?.declaration ?? '');
    return { ...known?.[index], ...spelling?.[index], type: handle ? { ...type, handle } : type };
  });
  return { name, symbol, parameters };
}

export function describeProgram(
  kernels: readonly CompiledKernel[],
  ptx: string,
  written: readonly WrittenKernel[],
  reflection: Reflection | undefined,
): Pick<
  ObjectCodeParts,
  'kernels' | 'variables' | 'structs' | 'launchesKernels' | 'usesVariables'
> {
  return {
    kernels: kernels.map((kernel) => describeKernel(kernel, written, reflection)),
    variables: ptxVariables(ptx).map((symbol) => {
      const type = reflection?.variable(symbol);
      return { name: variableNameOf(symbol), symbol, ...(type && { type }) };
    }),
    structs: reflection?.structs() ?? [],
    launchesKernels: ptx.includes(DEVICE_RUNTIME_PREFIX),
    usesVariables: usesVariables(ptx),
  };
}
