// Decides what an evaluation computes, in which order, and which of it stays in memory.
import { WarplineError } from '@warpline/core';
import { topologicalOrder } from '@warpline/fusion';
import { relocate, stopPacking, unpackForGood } from '../graph/long-loops.ts';
import {
  type AnySegment,
  isPacked,
  isStored,
  type Member,
  type Node,
  type Segment,
  type Sequence,
  type Template,
} from '../graph/node.ts';
import { toSegment } from '../graph/segments.ts';
import { demandOf, inputsOf, locate, unpack } from '../graph/sequences.ts';

/** One run of one segment. */
export interface Job<T extends Template | Sequence = Template> {
  readonly segment: Segment<T>;
  /** The leaves that it reads, which are all unless the segment is a sequence. */
  readonly inputs: readonly Node[];
  /** The nodes that it computes, and the instruction of each. */
  readonly targets: readonly Node[];
  readonly positions: readonly number[];
}

export type AnyJob = Job<Template | Sequence>;

/** Whether it can have a plan. Any other stands for the jobs that `partsOf` gives. */
export const isPlain = (job: AnyJob): job is Job => !isPacked(job.segment);

export interface Schedule {
  /** Each comes after those that compute its leaves. */
  readonly jobs: readonly AnyJob[];
  /** Nodes that an earlier evaluation computed too, or that a call gives beside a root. They are now kept. */
  readonly reused: ReadonlySet<Node>;
  /** The operations of the last job, and its leaves. */
  readonly nodes: readonly Node[];
  /** Whether it is one job, which computes just the roots, from arrays in memory. */
  readonly isDirect: boolean;
}

const NONE: ReadonlySet<Node> = new Set();
const NO_NODES: readonly Node[] = [];

/** Where new work meets work that was done before. `order` has readers before their operands. */
function findReused(roots: readonly Node[], order: readonly Node[]): Set<Node> {
  const reused = new Set<Node>();
  const reached = new Set(roots);
  const entered = new Set<AnySegment>();
  for (const node of order) {
    if (!reached.has(node)) continue;
    const { source } = node;
    if (node.wasComputed && node.isWorthStoring) reused.add(node);
    else if (source.kind !== 'result') for (const operand of node.operands) reached.add(operand);
    else if (!entered.has(source.segment)) {
      entered.add(source.segment);
      for (const leaf of source.segment.leaves) reached.add(leaf);
    }
  }
  return reused;
}

type Target = readonly [position: number, node: Node];

function jobOf(segment: AnySegment, wanted: readonly Target[]): AnyJob {
  const sorted = wanted.toSorted(([a], [b]) => a - b);
  const positions = sorted.map(([position]) => position);
  const targets = sorted.map(([, node]) => node);
  return { segment, inputs: inputsOf(segment, positions), positions, targets };
}

/** The jobs that a job of a sequence consists of, in order. */
export function partsOf(job: AnyJob): AnyJob[] {
  const segment = job.segment as Segment<Sequence>;
  const { template } = segment;
  const given = job.positions.map((position, at): Target => [position, job.targets[at] as Node]);
  const own = new Map(given);
  const nodes = new Map(own);
  const parts = unpack(segment, nodes);
  const wanted = demandOf(template, job.positions).positions.map((positions) =>
    positions.filter((at) => !own.has(at)).map((at): Target => [at, nodes.get(at) as Node]),
  );
  for (const target of given) wanted[locate(template, target[0])[0]]?.push(target);
  return wanted.flatMap((targets, index) => {
    if (targets.length === 0) return [];
    const { start } = template.members[index] as Member;
    const inPart = targets.map(([position, node]): Target => [position - start, node]);
    return jobOf(parts[index] as AnySegment, inPart);
  });
}

/** The segment that computes a node, if any. A sequence that is needed a second time is unpacked. */
function segmentOf(node: Node): AnySegment | undefined {
  relocate(node);
  const { source } = node;
  if (source.kind !== 'result') return undefined;
  if (!source.segment.hasRun) return source.segment;
  unpackForGood(source.segment as Segment<Sequence>);
  return segmentOf(node);
}

/** The jobs of the segments that `nodes` are results of, and of those before them. */
function earlierJobs(nodes: readonly Node[]): AnyJob[] {
  const before = ({ leaves }: AnySegment): AnySegment[] =>
    leaves.flatMap((leaf) => segmentOf(leaf) ?? []);
  const reached = new Set<AnySegment>();
  const reach = (node: Node): void => {
    const segment = segmentOf(node);
    if (segment) reached.add(segment);
  };
  nodes.forEach(reach);
  for (const { leaves } of reached) leaves.forEach(reach);
  const byAge = [...reached].sort((a, b) => a.serial - b.serial);
  // The parts of an unpacked sequence share its serial.
  const hasTies = byAge.some(({ serial }, at) => serial === byAge[at + 1]?.serial);
  const order = hasTies ? topologicalOrder(byAge, before) : byAge;
  const wanted = new Map<AnySegment, Target[]>();
  const seen = new Set<Node>();
  const want = (node: Node): void => {
    const { source } = node;
    if (source.kind === 'placeholder') {
      const message = 'An array that was made while a jit function was traced has no values';
      throw new WarplineError('INVALID_STATE', message);
    }
    if (source.kind !== 'result' || seen.has(node)) return;
    seen.add(node);
    if (!wanted.has(source.segment)) wanted.set(source.segment, []);
    wanted.get(source.segment)?.push([source.position, node]);
  };
  nodes.forEach(want);
  const jobs: AnyJob[] = [];
  for (const segment of order.reverse()) {
    const targets = wanted.get(segment);
    if (!targets) continue;
    const job = jobOf(segment, targets);
    job.inputs.forEach(want);
    jobs.push(job);
  }
  return jobs.reverse();
}

const isComputed = ({ source: { kind } }: Node): boolean =>
  kind === 'operation' || kind === 'scalar';

/**
 * The held results of those calls among `nodes` that have one outside them. They are kept, so that
 * awaiting the factors of a matrix one by one factors it once.
 */
function siblingsOf(nodes: readonly Node[]): Node[] {
  return nodes.flatMap(({ results = [] }) => {
    const held = results.filter((node) => node.isHeld && isComputed(node));
    return held.every((node) => nodes[node.position] === node) ? [] : held;
  });
}

const isRecomputed = (node: Node): boolean => node.wasComputed && !isStored(node);
const positionOf = ({ position }: Node): number => position;

/** The job of the segment that a walk has just made. */
function lastJob(segment: Segment, targets: readonly Node[]): Job {
  return { segment, inputs: segment.leaves, targets, positions: targets.map(positionOf) };
}

/** `roots` are distinct. Nothing is stored until the jobs are run. */
export function schedule(roots: readonly Node[]): Schedule {
  stopPacking();
  const own = roots.every(isComputed) ? roots : roots.filter(isComputed);
  let { segment, nodes } = toSegment(own);
  const siblings = segment.template.hasSiblings ? siblingsOf(nodes) : NO_NODES;
  if (siblings.length > 0) ({ segment, nodes } = toSegment([...new Set([...own, ...siblings])]));
  const isSimple = own.length === roots.length && segment.leaves.every(isStored);
  const jobs = isSimple ? [] : earlierJobs([...segment.leaves, ...roots]);
  if (jobs.length === 0 && siblings.length === 0 && !nodes.some(isRecomputed)) {
    const only = own.length > 0 ? [lastJob(segment, own)] : jobs;
    return { jobs: only, reused: NONE, nodes, isDirect: isSimple && own.length > 0 };
  }
  const order = [...jobs.flatMap((job) => job.targets), ...nodes.filter(isComputed)];
  const reused = new Set([...findReused(roots, order.reverse()), ...siblings]);
  const targets = [...new Set([...own, ...[...reused].filter(isComputed)])];
  if (own.length > 0) jobs.push(lastJob(segment, targets));
  return { jobs, reused, nodes, isDirect: isSimple && reused.size === 0 && jobs.length > 0 };
}
