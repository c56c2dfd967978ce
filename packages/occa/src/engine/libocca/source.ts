// libocca does not tell a kernel's parameters, and its preprocessor could read a source otherwise than
// ours. So the source is read here, and libocca translates the very tokens that gave the signature.
import { CompileError, type Diagnostic, type KernelParameter } from '@warpline/core';
import type { DeviceMode } from '../../modes.ts';
import type { CompileRequest } from '../../okl/compile.ts';
import { vectorsUsedBy } from '../../okl/emit/cpp-prelude.ts';
import { watchingHeap } from '../../okl/heap.ts';
import { NameSupply } from '../../okl/parse/cursor.ts';
import { parseProgram } from '../../okl/parse/program.ts';
import { isToolchainHeader } from '../../okl/preprocess/includes.ts';
import { predefinedMacros } from '../../okl/preprocess/predefined.ts';
import { type Input, preprocess } from '../../okl/preprocess/preprocessor.ts';
import { describeParameter } from '../../okl/signature.ts';
import { diagnose, lineOf, type Warn } from '../../okl/source.ts';
import type { Token, Tokens } from '../../okl/syntax.ts';
import { closingOf } from '../../okl/tokens.ts';
import type { Type } from '../../okl/types.ts';
import { pickKernel } from '../building.ts';
import { TRAITS } from './modes.ts';
import { parenthesizeSigns } from './signs.ts';

/** One kernel, as libocca is to see it. */
export interface PreparedSource {
  readonly name: string;
  readonly parameters: readonly KernelParameter[];
  readonly types: readonly Type[];
  readonly warnings: readonly Diagnostic[];
  /** The user's file. */
  readonly file: string;
  readonly text: string;
  /** The tokens on each line of `text`. */
  readonly lines: readonly Tokens[];
  readonly usesVectors: boolean;
  readonly hasUnreadHeaders: boolean;
}

const MOST_WARNINGS = 100;

/** Leaves out kernels that nothing calls, since libocca refuses a whole file for the sake of one. */
function without(tokens: Tokens, kernelNames: Tokens): Tokens {
  const endsItem = ({ kind, text }: Token): boolean => kind === 'pragma' || /^[;{}]$/.test(text);
  let kept = tokens;
  for (const name of kernelNames) {
    const at = kept.indexOf(name);
    if (at < 0 || kept.some((each) => each !== name && each.text === name.text)) continue;
    const start = kept.findLastIndex((each, index) => index < at && endsItem(each)) + 1;
    const body = kept.findIndex(({ text }, index) => index > at && text === '{');
    kept = kept.toSpliced(start, closingOf(kept, body) + 1 - start);
  }
  return kept;
}

function intoLines(tokens: Tokens): Tokens[] {
  const lines: Token[][] = [];
  let last: string | undefined;
  for (const token of tokens) {
    const { source, offset, kind } = token;
    const place = source ? `${lineOf(source, offset)} ${source.name}` : last;
    if (kind === 'pragma') lines.push([token, ...(token.parts ?? [])]);
    else if (place === last && place !== undefined) lines.at(-1)?.push(token);
    else lines.push([token]);
    last = kind === 'pragma' ? undefined : place;
  }
  return lines;
}

/** A token and the space after it. */
export const spell = ({ text }: Token): string => (text === '@' ? text : `${text} `);

export function prepareSource(
  { inputs, includePaths, strictHeaders }: CompileRequest,
  mode: DeviceMode,
  wanted: string | undefined,
): PreparedSource {
  const file = (inputs.at(-1) as Input).name;
  return watchingHeap(file, () => {
    const warnings: Diagnostic[] = [];
    const warn: Warn = (place, message) => {
      if (warnings.length < MOST_WARNINGS) warnings.push(diagnose('warning', place, message));
    };
    const macros = predefinedMacros(TRAITS[mode].name, !TRAITS[mode].onHost, inputs);
    const { tokens, headers } = preprocess(inputs, { macros, includePaths, strictHeaders, warn });
    const program = parseProgram(tokens, new NameSupply());
    const kernels = program.items.flatMap((item) =>
      item.kind === 'function' && item.isKernel && item.body ? { name: item.at.text, item } : [],
    );
    if (kernels.length === 0)
      throw new CompileError([{ severity: 'error', message: 'the source has no @kernel', file }]);
    const { name, item } = pickKernel({ kernels }, wanted);
    const others = kernels.flatMap((each) => (each.item === item ? [] : each.item.at));
    const lines = intoLines(parenthesizeSigns(without(tokens, others)));
    const includes = [...headers].map((header) => `#include <${header}>\n`);
    return {
      name,
      parameters: item.parameters.map((each) => describeParameter(each, mode === 'OpenCL')),
      types: item.parameters.map(({ type }) => type),
      warnings,
      file,
      text: includes.join('') + lines.map((line) => `${line.map(spell).join('')}\n`).join(''),
      lines: [...includes.map(() => []), ...lines],
      usesVectors: vectorsUsedBy(program).length > 0,
      hasUnreadHeaders: ![...headers].every(isToolchainHeader),
    };
  });
}
