// A kernel's declared parameters, and the scalars and pointers that they are passed as.
import { ArgumentError, type DType } from '@warpline/core';
import { checkInteger, checkObject, describe, isDType } from '@warpline/core/internal';
import type { StructLayout } from '@warpline/cuda';

/** `path` names it in messages, as in `options.weights[2]`. */
export type Declared = { readonly path: string } & (
  | { readonly kind: 'scalar'; readonly dtype: DType; readonly name: string }
  | {
      readonly kind: 'memory';
      readonly dtype: DType;
      readonly name: string;
      /** 0 for a flat array. */
      readonly rank: number;
      readonly isConst: boolean;
    }
  | {
      readonly kind: 'object' | 'array';
      readonly members: readonly (readonly [key: string, member: Declared])[];
    }
);

export type DeclaredMemory = Extract<Declared, { kind: 'memory' }>;
export type DeclaredObject = Extract<Declared, { members: unknown }>;

/** One parameter of the CUDA function. */
export interface Slot {
  readonly name: string;
  readonly dtype: DType;
  readonly isPointer?: boolean;
  /** Whether it is an array's length, offset, size or stride, which the kernel sees as a number. */
  readonly isExtent?: boolean;
}

/** A launch can pass 4 KiB, of which a few words are for its reports. */
const MOST_SLOTS = 500;
const MOST_DEPTH = 16;
const SPEC = /^(const )?(\w+)(\*|(?:\[\]){1,6})?$/;

/** What follows an array's pointer: its length, or else its offset, its sizes and its strides. */
export function extentNames({ name, rank }: DeclaredMemory): string[] {
  const along = (what: string): string[] =>
    Array.from({ length: rank }, (_, k) => `${name}_${what}${k}`);
  return rank === 0 ? [`${name}_length`] : [`${name}_offset`, ...along('size'), ...along('stride')];
}

export function slotsOf(declared: Declared): Slot[] {
  if ('members' in declared) return declared.members.flatMap(([, member]) => slotsOf(member));
  const { name, dtype } = declared;
  if (declared.kind === 'scalar') return [{ name, dtype }];
  const extents = extentNames(declared).map(
    (each): Slot => ({ name: each, dtype: 'i64', isExtent: true }),
  );
  return [{ name, dtype, isPointer: true }, ...extents];
}

/** Text as part of a C identifier. */
export const identifierOf = (text: string): string =>
  text.replace(/[^A-Za-z\d]+/g, '_').replace(/^_|_$/g, '');

function isLayout(spec: object): spec is StructLayout {
  return typeof (spec as Partial<StructLayout>).pack === 'function';
}

/** Checks the first argument of `defineKernel`. `generic` is what `'T'` stands for. */
export function parseParameters(
  specs: unknown,
  generic: DType,
): { root: DeclaredObject; isGeneric: boolean } {
  let [isGeneric, leaves, slots] = [false, 0, 0];

  function parseLeaf(spec: unknown, path: string): Declared {
    const [, qualifier, element, suffix] = (typeof spec === 'string' && SPEC.exec(spec)) || [];
    const dtype = element === 'T' ? generic : element;
    if (!isDType(dtype) || (qualifier && !suffix)) {
      const expected =
        "a type such as 'i32', 'f32*' or 'f32[][]', an object of those, or [type, count]";
      throw new ArgumentError(`The type of ${path}`, expected, describe(spec));
    }
    isGeneric ||= element === 'T';
    // The prefix keeps it from every name that C++ or the generated code has.
    const leaf = { path, dtype, name: `p${leaves++}_${identifierOf(path).slice(0, 32) || 'x'}` };
    const rank = suffix === '*' ? 0 : (suffix?.length ?? 0) / 2;
    const declared: Declared = suffix
      ? { ...leaf, kind: 'memory', rank, isConst: Boolean(qualifier) }
      : { ...leaf, kind: 'scalar' };
    slots += slotsOf(declared).length;
    if (slots <= MOST_SLOTS) return declared;
    throw new ArgumentError('parameters', `at most ${MOST_SLOTS} numbers and pointers`, 'more');
  }

  function parse(spec: unknown, path: string, depth: number): Declared {
    if (typeof spec !== 'object' || spec === null) return parseLeaf(spec, path);
    checkInteger(depth, 'The depth of a struct', 0, MOST_DEPTH);
    if (Array.isArray(spec)) {
      if (spec.length !== 2) return parseLeaf(spec, path);
      const length = checkInteger(spec[1], `The count of ${path}`, 1, 256);
      const member = (at: number) =>
        [`${at}`, parse(spec[0], `${path}[${at}]`, depth + 1)] as const;
      return { kind: 'array', path, members: Array.from({ length }, (_, at) => member(at)) };
    }
    const entries = Object.entries(isLayout(spec) ? spec.fields : spec);
    if (entries.length === 0 && depth > 0) return parseLeaf(spec, path);
    const members = entries.map(([key, each]) => {
      // JavaScript lists such keys first, whatever the order in which they were written.
      if (/^\d+$/.test(key)) throw new ArgumentError('Each key of parameters', 'a name', key);
      return [key, parse(each, path ? `${path}.${key}` : key, depth + 1)] as const;
    });
    return { kind: 'object', path, members };
  }

  checkObject(specs, 'parameters');
  const root = parse(specs, '', 0) as DeclaredObject;
  return { root, isGeneric };
}
