// Separates the structure of a graph from its data. A structure that has been seen has a plan, and a
// long chain of operations shrinks to a few numbers for each stretch of it.
import { sameShape } from '@warpline/core/library';
import { noteSegment } from './long-loops.ts';
import {
  type Instruction,
  type Node,
  newSegment,
  nextSerial,
  type Operation,
  type ScalarValue,
  type Segment,
  type Template,
} from './node.ts';
import { ALIGNMENT } from './storage.ts';

/** From this depth on, a chain is cut where that is cheap; at twice this depth, in any case. */
const SEGMENT_DEPTH = 48;
const MOST_TEMPLATES = 1024;

const templates = new Map<string, Template>();
let walks = 0;
/** The stack of a walk. No walk starts another, so all can share one. */
const stack: Node[] = [];

export function alignmentOf({ source }: Node): number {
  return source.kind === 'storage' || source.kind === 'placeholder' ? source.alignment : ALIGNMENT;
}

/** Whether a node is an input of the graph that reads it. `firstSerial` is that of the graph's oldest. */
function isLeaf(node: Node, firstSerial: number): boolean {
  const { kind } = node.source;
  return node.serial < firstSerial || (kind !== 'operation' && kind !== 'scalar');
}

/** The roots and all below them down to the leaves, each after its operands and with its `position`. */
function walkFrom(roots: readonly Node[], firstSerial: number): Node[] {
  const order: Node[] = [];
  const entered = ++walks;
  const placed = ++walks;
  for (let at = roots.length - 1; at >= 0; at--) stack.push(roots[at] as Node);
  while (stack.length > 0) {
    const node = stack[stack.length - 1] as Node;
    if (node.walk < entered) {
      node.walk = entered;
      if (isLeaf(node, firstSerial)) continue;
      for (let at = node.operands.length - 1; at >= 0; at--) {
        const operand = node.operands[at] as Node;
        if (operand.walk < entered) stack.push(operand);
      }
      continue;
    }
    stack.pop();
    if (node.walk === placed) continue;
    node.walk = placed;
    node.position = order.push(node) - 1;
  }
  return order;
}

function templateOf(nodes: readonly Node[], firstSerial: number): Template {
  let [leaves, scalars] = [0, 0];
  const offsetSlots: number[] = [];
  const instructions = nodes.map((node): Instruction => {
    const { dtype, shape, source } = node;
    if (isLeaf(node, firstSerial)) {
      return { kind: 'leaf', dtype, shape, slot: leaves++, alignment: alignmentOf(node) };
    }
    if (source.kind === 'scalar') return { kind: 'scalar', dtype, shape, slot: scalars++ };
    const operands = node.operands.map(({ position }) => position);
    const [operation, slot] = [source as Operation, scalars];
    for (const _ of operation.offsets ?? []) offsetSlots.push(scalars++);
    return { kind: 'operation', dtype, shape, operation, operands, slot };
  });
  const hasSiblings = nodes.some(({ results }) => results);
  return { id: nextSerial(), instructions, offsetSlots, isTraced: firstSerial > 0, hasSiblings };
}

/** Whether `nodes`, as a walk has just placed them, have the structure of a template. */
function matches(nodes: readonly Node[], { instructions }: Template): boolean {
  if (nodes.length !== instructions.length) return false;
  for (let at = 0; at < nodes.length; at++) {
    const node = nodes[at] as Node;
    const instruction = instructions[at] as Instruction;
    const { source, operands, shape } = node;
    if (node.dtype !== instruction.dtype) return false;
    if (instruction.kind === 'operation') {
      if (source.kind !== 'operation' || source.key !== instruction.operation.key) return false;
      if (operands.length !== instruction.operands.length) return false;
      for (let index = 0; index < operands.length; index++) {
        if (operands[index]?.position !== instruction.operands[index]) return false;
      }
    } else if (instruction.kind === 'scalar') {
      if (source.kind !== 'scalar') return false;
    } else {
      if (!isLeaf(node, 0) || alignmentOf(node) !== instruction.alignment) return false;
      if (shape !== instruction.shape && !sameShape(shape, instruction.shape)) return false;
    }
  }
  return true;
}

function keyOf(nodes: readonly Node[]): string {
  let key = '';
  for (const node of nodes) {
    const { source, operands, dtype } = node;
    if (source.kind === 'operation') {
      key += source.key;
      for (const operand of operands) key += ` ${operand.position}`;
    } else key += source.kind === 'scalar' ? dtype : `${dtype}[${node.shape}]${alignmentOf(node)}`;
    key += ';';
  }
  return key;
}

/** The latest template of each length, up to a multiple. A loop's is found there, with no key made. */
const latestTemplates = new Array<Template | undefined>(64).fill(undefined);

function sharedTemplate(nodes: readonly Node[]): Template {
  const slot = nodes.length % latestTemplates.length;
  const latest = latestTemplates[slot];
  if (latest && matches(nodes, latest)) return latest;
  const key = keyOf(nodes);
  let template = templates.get(key);
  if (!template) {
    template = templateOf(nodes, 0);
    if (templates.size >= MOST_TEMPLATES) templates.clear();
    templates.set(key, template);
  }
  latestTemplates[slot] = template;
  return template;
}

/**
 * The graph below `roots`, and its nodes in the order of its instructions. With `firstSerial` it is
 * the trace of a `jit` function, in which all older nodes are leaves.
 */
export function toSegment(
  roots: readonly Node[],
  firstSerial = 0,
): { segment: Segment; nodes: Node[] } {
  const nodes = walkFrom(roots, firstSerial);
  const leaves: Node[] = [];
  const scalars: ScalarValue[] = [];
  for (const node of nodes) {
    const { source } = node;
    if (isLeaf(node, firstSerial)) leaves.push(node);
    else if (source.kind === 'scalar') scalars.push(source.value);
    else if ((source as Operation).offsets) scalars.push(...((source as Operation).offsets ?? []));
  }
  const template = firstSerial > 0 ? templateOf(nodes, firstSerial) : sharedTemplate(nodes);
  return { segment: newSegment(template, scalars, leaves), nodes };
}

/** The latest scalars of each template, which the next stretch of a loop is likely to repeat. */
const latestScalars = new WeakMap<Template, readonly ScalarValue[]>();

/**
 * Makes `roots` the results of a segment. So do the nodes below them that are worth storing, since
 * a later reader of one then shares the segment's work.
 */
export function cutAt(roots: readonly Node[]): void {
  const { segment: made, nodes } = toSegment(roots);
  const latest = latestScalars.get(made.template);
  const repeats = latest?.every((value, at) => Object.is(value, made.scalars[at]));
  const scalars = latest && repeats ? latest : made.scalars;
  latestScalars.set(made.template, scalars);
  const segment = newSegment(made.template, scalars, made.leaves.slice());
  const results = new Set([...roots, ...nodes.filter((node) => node.isWorthStoring)]);
  noteSegment(segment);
  for (const [position, node] of nodes.entries()) {
    if (isLeaf(node, 0)) continue;
    if (results.has(node)) node.replace({ kind: 'result', segment, position });
    else node.measure();
  }
}

/** Cuts below a view or a broadcast, at the nodes that are worth storing, so that it stays unstored. */
function cutBelow(root: Node): void {
  const above = new Set([root]);
  const sources = new Set<Node>();
  for (const node of above) {
    for (const operand of node.operands) {
      if (!isLeaf(operand, 0)) (operand.isWorthStoring ? sources : above).add(operand);
    }
  }
  if (sources.size === 0) return;
  cutAt([...sources]);
  for (const node of walkFrom([root], 0)) node.measure();
}

/** The operation at which the last chain was cut. Cutting at its like makes a loop's segments equal. */
let latestCut = '';

/** Keeps a chain of operations that is never evaluated from growing into one huge graph. */
export function cutIfDeep(node: Node): void {
  const { depth } = node;
  if (depth < SEGMENT_DEPTH) return;
  const { key } = node.source as Operation;
  const isCheap = node.isWorthStoring && (key === latestCut || depth >= 1.5 * SEGMENT_DEPTH);
  if (!isCheap && depth >= 2 * SEGMENT_DEPTH) cutBelow(node);
  if (!isCheap && node.depth < 2 * SEGMENT_DEPTH) return;
  latestCut = key;
  cutAt([node]);
}
