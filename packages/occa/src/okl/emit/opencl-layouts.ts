// OpenCL pads a vector of three, and aligns every vector to its size. A kernel must not see the difference.
import { alignUp } from '@warpline/core/internal';
import { treeOf } from '../analyse/aliases.ts';
import { typeOf } from '../evaluate/typing.ts';
import { childrenOf, type Expression } from '../parse/expression-tree.ts';
import { fail } from '../source.ts';
import type { Block, Tokens } from '../syntax.ts';
import { expressionsOf, walk } from '../tree.ts';
import { elementOf, type RecordType, sizeInOpenCl, sizeOf, type Type, UNKNOWN } from '../types.ts';

interface Layout {
  readonly size: number;
  readonly alignment: number;
  /** Whether any member lies at another offset than in the other modes. */
  readonly isShifted: boolean;
}

const layouts = new WeakMap<RecordType, Layout>();

const isUnion = ({ fields }: RecordType): boolean =>
  fields.size > 1 && [...fields.values()].every(({ offset }) => offset === 0);

function layOutRecord(record: RecordType): Layout {
  let [size, alignment, isShifted] = [0, 1, false];
  const overlaps = isUnion(record);
  for (const field of record.fields.values()) {
    const member = layoutOf(field.type);
    const offset = overlaps ? 0 : alignUp(size, member.alignment);
    size = Math.max(size, offset + member.size);
    alignment = Math.max(alignment, member.alignment);
    isShifted ||= member.isShifted || offset !== field.offset;
  }
  return { size: alignUp(size, alignment), alignment, isShifted };
}

function layoutOf(type: Type): Layout {
  if (type.kind === 'array') {
    const { size, alignment, isShifted } = layoutOf(type.element);
    const { length = 2 } = type;
    const strides = length > 1 && size !== sizeOf(type.element);
    return { size: size * length, alignment, isShifted: isShifted || strides };
  }
  if (type.kind !== 'record' || type.lane) {
    const size = sizeInOpenCl(type) ?? 1;
    return { size, alignment: size, isShifted: false };
  }
  const layout = layouts.get(type) ?? layOutRecord(type);
  layouts.set(type, layout);
  return layout;
}

/** Whether OpenCL lays out a struct or a vector, or an array of them, otherwise than the other modes. */
export function hasOtherLayout(type: Type): boolean {
  const element = elementOf(type);
  if (element.kind !== 'record') return false;
  const { size, isShifted } = layoutOf(element);
  return isShifted || size !== element.size;
}

const pointeeOf = (type: Type): Type | undefined =>
  type.kind === 'pointer'
    ? elementOf(type.target)
    : type.kind === 'array'
      ? elementOf(type)
      : undefined;

const REASON = 'since OpenCL pads and aligns its vectors differently';

function checkConversion(value: Expression, target: Type): void {
  const [from, to] = [pointeeOf(typeOf(value)), pointeeOf(target)];
  if (!from || !to || from === to || to === UNKNOWN || from === UNKNOWN) return;
  // The address of one object, such as a `float3`, cannot lead into its neighbours.
  const operand = value.kind === 'prefix' && value.at.text === '&' ? value.operand : undefined;
  const isAlone = operand?.kind === 'name' || operand?.kind === 'member';
  const isHarmless = isAlone ? !layoutOf(typeOf(operand)).isShifted : !hasOtherLayout(from);
  const culprit = isHarmless ? hasOtherLayout(to) && to : from;
  if (culprit) {
    const { name } = culprit as RecordType;
    fail(value.at, `a pointer cannot be converted to or from ${name || 'this struct'}, ${REASON}`);
  }
}

function checkTree(tree: Expression): void {
  if (tree.kind === 'cast') checkConversion(tree.operand, tree.type);
  else if (tree.kind === 'assignment') checkConversion(tree.right, typeOf(tree.left));
  else if (tree.kind === 'call' && tree.at.meaning?.kind === 'function') {
    for (const { parameters } of tree.at.meaning.declarations) {
      tree.values.forEach((value, index) => {
        const type = parameters[index]?.type;
        if (type && pointeeOf(type)?.kind === 'void') checkConversion(value, type);
      });
    }
  } else if (tree.kind === 'member') {
    const base = typeOf(tree.base);
    const record = pointeeOf(base) ?? base;
    if (record.kind === 'record' && isUnion(record) && layoutOf(record).isShifted)
      fail(tree.at, `the members of this union would overlap otherwise, ${REASON}`);
  }
  childrenOf(tree).forEach(checkTree);
}

/** Refuses code that could read the bytes of such a type as another. `result` is its function's. */
export function checkLayouts(body: Block, result: Type): void {
  const check = (tokens: Tokens, target: Type): void => {
    const tree = treeOf(tokens);
    if (!tree) return;
    checkConversion(tree, target);
    checkTree(tree);
  };
  walk(body, (statement) => {
    if (statement.kind === 'declaration') {
      for (const { value, type } of statement.variables) check(value, type);
      return;
    }
    const target = statement.kind === 'jump' ? result : UNKNOWN;
    for (const tokens of expressionsOf(statement)) check(tokens, target);
  });
}
