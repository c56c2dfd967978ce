// Turns nodes into expressions, and decides which values go through memory.
import { bytesPerElement, type DType } from '@warpline/core';
import {
  packedStrides,
  padShape,
  product,
  rowMajorOrder,
  type Shape,
  sameShape,
} from '@warpline/core/internal';
import type { Node, Output, Placement, Stored } from '../graph/nodes.ts';
import { axisOrder, reachOf } from '../schedule/axis-order.ts';
import { chooseSplits } from '../schedule/splits.ts';
import {
  type Access,
  type Affine,
  type Bound,
  compose,
  type Expression,
  Expressions,
  loadsIn,
  partsOf,
  rangeOver,
} from './expression.ts';
import { fitsOneKernel, rowShape, type Space, type Task } from './tasks.ts';

type NodeOf<Kind extends Node['kind']> = Extract<Node, { kind: Kind }>;

/** What each temporary buffer's address is a multiple of, in bytes. */
export const TEMPORARY_ALIGNMENT = 256;

/** The most full-size arrays that several readers of a value each fetch, to compute it anew. */
const MOST_REFETCHED = 3;

/** The access of an expression that is nothing but an array in memory. */
function plainAccess(value: Expression): Access | undefined {
  return value.kind === 'load' && value.access.bounds.length === 0 ? value.access : undefined;
}

export class Lowering {
  readonly expressions = new Expressions();
  /** Each comes after those whose results it reads. */
  readonly tasks: Task[] = [];
  /** The size of each temporary buffer in bytes, at its number. */
  readonly temporaries: number[] = [];
  readonly #rank: number;
  readonly #maySplit: boolean;
  readonly #values = new Map<Node, Expression>();
  readonly #readers = new Map<Node, (Node | Output)[]>();

  /** `nodes` are all that the outputs depend on, each after its operands. */
  constructor(nodes: readonly Node[], outputs: readonly Output[], maySplit: boolean) {
    this.#rank = nodes.reduce((rank, { shape }) => Math.max(rank, shape.length), 0);
    this.#maySplit = maySplit;
    for (const node of nodes) {
      this.#readers.set(node, []);
      for (const operand of node.operands) this.#readers.get(operand)?.push(node);
    }
    for (const output of outputs) this.#readers.get(output.node)?.push(output);
    for (const node of nodes) {
      this.#values.set(node, this.#lower(node));
      if (this.#isCheaperToStore(node)) this.#materialize(node);
    }
    // An output that overwrites an input is no larger than the others that read it: it goes last.
    const size = ({ stored }: Output): number => product(stored.shape);
    for (const output of outputs.toSorted((a, b) => size(b) - size(a))) this.#write(output);
  }

  #lower(node: Node): Expression {
    const { expressions } = this;
    const { dtype, shape } = node;
    switch (node.kind) {
      case 'input':
        return expressions.load(this.#accessOf(node.stored));
      case 'constant':
        return expressions.intern({ kind: 'constant', dtype, operands: [], value: node.value });
      case 'iota': {
        const position = this.#affine(shape, node.steps, node.offset);
        return expressions.intern({ kind: 'index', dtype, operands: [], position });
      }
      case 'pointwise':
        return this.#pointwise(node);
      case 'view':
        return this.#view(node);
      case 'reshape': {
        const [source] = node.operands as [Node];
        const placement = { strides: packedStrides(source.shape), alignment: 1 };
        const access = this.#place(source, placement);
        const address = this.#affine(shape, packedStrides(shape), access.address.offset);
        return expressions.load({ ...access, address });
      }
      case 'copy':
        this.#values.set(node, this.#valueOf(node.operands[0] as Node));
        return expressions.load(this.#materialize(node));
      case 'reduce':
        return this.#reduce(node);
      case 'call':
        return this.#call(node);
    }
  }

  /** Readers that end up in one kernel get the value from a register all the same. */
  #isCheaperToStore(node: Node): boolean {
    if (new Set(this.#readers.get(node)).size < 2) return false;
    const shape = padShape(node.shape, this.#rank);
    const loads = loadsIn(partsOf([this.#valueOf(node)]));
    return (
      loads.filter(({ access }) => reachOf(access, shape) === product(shape)).length >
      MOST_REFETCHED
    );
  }

  #valueOf(node: Node): Expression {
    return this.#values.get(node) as Expression;
  }

  #affine(shape: Shape, strides: Shape, offset = 0): Affine {
    const steps = strides.map((stride, axis) => (shape[axis] === 1 ? 0 : stride));
    return { offset, steps: padShape(steps, this.#rank, 0) };
  }

  #accessOf({ buffer, dtype, alignment, shape, strides, offset }: Stored): Access {
    return { buffer, dtype, alignment, address: this.#affine(shape, strides, offset), bounds: [] };
  }

  #temporary(dtype: DType, shape: Shape, strides: Shape): Access {
    const address = this.#affine(shape, strides);
    const [, last] = rangeOver(address, padShape(shape, this.#rank));
    const buffer = this.temporaries.push((last + 1) * bytesPerElement(dtype)) - 1;
    return { buffer, dtype, alignment: TEMPORARY_ALIGNMENT, address, bounds: [] };
  }

  #store(node: Node, value: Expression, target: Access, space?: Space, splitStride = 0): void {
    space ??= { shape: padShape(node.shape, this.#rank), reduced: [], splits: 1 };
    if (product(rowShape(space)) === 0) return;
    this.tasks.push({ kind: 'store', space, value, target, splitStride, node });
  }

  /** Has later readers of a node find it in memory, laid out as its largest operand is. */
  #materialize(node: Node): Access {
    const value = this.#valueOf(node);
    const shape = padShape(node.shape, this.#rank);
    const accesses = loadsIn(partsOf([value])).map(({ access }) => access);
    const strides = packedStrides(shape, axisOrder(shape, accesses));
    const target = this.#temporary(node.dtype, shape, strides);
    this.#store(node, value, target);
    this.#values.set(node, this.expressions.load(target));
    return target;
  }

  #fits({ address, alignment, dtype }: Access, shape: Shape, placement: Placement): boolean {
    return (
      sameShape(address.steps, this.#affine(shape, placement.strides).steps) &&
      alignment >= placement.alignment &&
      (address.offset * bytesPerElement(dtype)) % placement.alignment === 0
    );
  }

  /** A node in memory as `placement` says: where it is, or else a copy. */
  #place(node: Node, placement: Placement): Access {
    const value = this.#valueOf(node);
    const present = plainAccess(value);
    if (present && this.#fits(present, node.shape, placement)) return present;
    const target = this.#temporary(node.dtype, node.shape, placement.strides);
    this.#store(node, value, target);
    return target;
  }

  #pointwise({ dtype, operation, operands: sources }: NodeOf<'pointwise'>): Expression {
    const operandsNow = (): Expression[] => sources.map((source) => this.#valueOf(source));
    const weight = (source: Node): number => partsOf([this.#valueOf(source)]).length;
    for (const heaviest of sources.toSorted((a, b) => weight(b) - weight(a))) {
      if (fitsOneKernel(partsOf(operandsNow()))) break;
      this.#materialize(heaviest);
    }
    return this.expressions.intern({
      kind: 'operation',
      dtype,
      operation,
      operands: operandsNow(),
    });
  }

  #view({ shape, maps, fill, operands }: NodeOf<'view'>): Expression {
    const [source] = operands as [Node];
    const rank = this.#rank;
    const axes = maps.map(({ steps, offset, divisor = 1 }, axis) => {
      const position = this.#affine(shape, steps, offset);
      const [least, greatest] = rangeOver(position, padShape(shape, rank));
      const limit = (source.shape[axis] as number) * divisor;
      return { position, divisor, limit: least < 0 || greatest >= limit ? limit : undefined };
    });
    const zero = this.#affine([], []);
    const leading = rank - maps.length;
    const indices = [
      ...Array<Affine>(leading).fill(zero),
      ...axes.map(({ position, divisor }) => (divisor === 1 ? position : zero)),
    ];
    const isAffine = axes.every(({ divisor, limit }) => divisor === 1 && limit === undefined);
    // Computing a value anew at each offset that reads it would make repeated stencils explode.
    const views = this.#readers.get(source)?.filter((each) => 'maps' in each) ?? [];
    const isReadOnce = views.length === 1 && product(shape) <= product(source.shape);
    const value = this.#valueOf(source);
    if (isAffine && (isReadOnce || value.operands.length === 0)) {
      return this.expressions.reindex([value], (affine) =>
        compose(affine, indices, rank),
      )[0] as Expression;
    }
    const access = plainAccess(value) ?? this.#materialize(source);
    const bounds = axes.flatMap(({ position, divisor, limit }, axis): Bound[] => {
      const stride = access.address.steps[leading + axis] as number;
      const division = divisor === 1 || stride === 0 ? undefined : { divisor, stride };
      return division || limit !== undefined ? [{ position, limit, division }] : [];
    });
    const address = compose(access.address, indices, rank);
    return this.expressions.load({ ...access, address, bounds }, fill);
  }

  #reduce(node: NodeOf<'reduce'>): Expression {
    const { dtype, reduction } = node;
    const [source] = node.operands as [Node];
    const shape = padShape(source.shape, this.#rank);
    const reduced = rowMajorOrder(this.#rank).filter((axis) =>
      node.axes.includes(axis + source.shape.length - this.#rank),
    );
    const accesses = loadsIn(partsOf([this.#valueOf(source)])).map(({ access }) => access);
    const order = axisOrder(shape, accesses);
    const rows = rowShape({ shape, reduced });
    const combined = (operand: Expression): Expression =>
      this.expressions.intern({ kind: 'reduction', dtype, reduction, operands: [operand] });
    const splits = this.#maySplit ? chooseSplits(shape, reduced, accesses) : 1;
    let [value, space] = [combined(this.#valueOf(source)), { shape, reduced, splits }];
    if (splits > 1) {
      const axis = order.findLast((each) => reduced.includes(each)) as number;
      const parts = rows.with(axis, splits);
      const strides = packedStrides(parts, order);
      const partials = this.#temporary(dtype, parts, strides);
      const target = { ...partials, address: this.#affine(rows, strides) };
      this.#store(node, value, target, space, strides[axis]);
      value = combined(this.expressions.load(partials));
      space = { shape: parts, reduced: [axis], splits: 1 };
    }
    const target = this.#temporary(dtype, rows, packedStrides(rows, order));
    this.#store(node, value, target, space);
    return this.expressions.load(target);
  }

  #call(node: NodeOf<'call'>): Expression {
    const { dtype, shape, result } = node;
    const operands = node.operands.map((operand, at) =>
      this.#place(operand, node.placements[at] as Placement),
    );
    const [reader, ...others] = this.#readers.get(node) ?? [];
    const isOutput = reader && !('kind' in reader) && others.length === 0;
    const output = isOutput && reader.stored.dtype === dtype && this.#accessOf(reader.stored);
    const target =
      output && this.#fits(output, shape, result)
        ? output
        : this.#temporary(dtype, shape, result.strides);
    this.tasks.push({ kind: 'call', operands, target, node });
    return this.expressions.load(target);
  }

  #write({ node, stored }: Output): void {
    const { dtype, shape } = stored;
    let value = this.#valueOf(node);
    if (node.kind === 'call' && plainAccess(value)?.buffer === stored.buffer) return;
    if (value.dtype !== dtype) {
      const operands = [value];
      value = this.expressions.intern({ kind: 'operation', dtype, operation: 'cast', operands });
    }
    const space = { shape: padShape(shape, this.#rank), reduced: [], splits: 1 };
    this.#store(node, value, this.#accessOf(stored), space);
  }
}
