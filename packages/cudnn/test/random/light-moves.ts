// Ways to continue a graph from a value, other than by a product. A move that does not fit the
// value adds nothing and gives nothing.
import type { Builder, Node } from './builder.ts';
import { axesOf, broadcast, count, type Shape } from './case.ts';
import { DTYPES, FLOATS, isFloat } from './formats.ts';
import { ACTIVATIONS, COMPARISONS, UNARY } from './functions.ts';
import { REDUCERS } from './reductions.ts';
import { between, randomSize, refactored, shuffled } from './shapes.ts';
import { poolingTaps } from './windows.ts';

export type Move = (b: Builder, x: Node) => Node | undefined;

const NEEDS_POSITIVE = ['log', 'sqrt', 'rsqrt'];
const DIFFERENTIABLE = Object.keys({ ...UNARY, ...ACTIVATIONS }).filter(
  (name) => name !== 'ceil' && name !== 'floor',
);

/** A shape that broadcasts with `shape`: to it, from it, or both. */
function partnerShape(b: Builder, shape: Shape): Shape {
  const { dice } = b;
  if (dice.oneIn(2)) return shape;
  const kept = dice.below(shape.length);
  const narrowed = dice.pick([
    shape.map((size) => (dice.oneIn(2) ? 1 : size)),
    shape.map((size, axis) => (axis === kept ? size : 1)),
    shape.map((size, axis) => (axis === kept ? 1 : size)),
    shape.slice(kept),
    dice.oneIn(2) ? [1] : shape,
  ]);
  const room = Math.min(b.mostElements / count(shape), 20);
  const widened = narrowed.map((size, axis) =>
    shape.at(axis - narrowed.length) === 1 && dice.oneIn(2) ? randomSize(dice, room) : size,
  );
  if (widened.length === shape.length && shape.length < 8 && dice.oneIn(4))
    widened.unshift(randomSize(dice, room));
  return count(broadcast(widened, shape)) <= b.mostElements ? widened : narrowed;
}

function fits(b: Builder, p: Shape, q: Shape): boolean {
  const meet = p.every(
    (size, axis) => [1, undefined, size].includes(q.at(axis - p.length)) || size === 1,
  );
  return meet && count(broadcast(p, q)) <= b.mostElements;
}

/** A second operand: an earlier value, or a new input. */
function partner(b: Builder, x: Node, traits = {}, dtype = b.floatBeside(x.dtype)): Node {
  const earlier = b.nodes.filter(
    (node) =>
      node !== x &&
      (dtype === 'bool' ? node.dtype === dtype : isFloat(node.dtype)) &&
      (node.isPositive || traits.data !== 'positive') &&
      node.size <= 16 &&
      fits(b, node.shape, x.shape),
  );
  if (earlier.length > 0 && b.dice.oneIn(2)) return b.dice.pick(earlier);
  return b.input(dtype, partnerShape(b, x.shape), traits);
}

const shapeOf = (...operands: (Node | number)[]): Shape =>
  broadcast(...operands.map((each) => each.shape ?? [1]));

export function activationOptions(b: Builder, name: string): object {
  const { dice } = b;
  if (name === 'elu') return { alpha: b.maybe(2, dice.pick([0.5, 1.7, -0.3])) };
  if (name === 'softplus') return { beta: b.maybe(2, dice.pick([0.3, 2, 10])) };
  if (name !== 'relu') return {};
  const negativeSlope = b.maybe(3, dice.pick([0.01, 0.2, 1.5, -0.5]));
  return { negativeSlope, max: b.maybe(3, dice.pick([0.7, 1, 6])) };
}

const unary: Move = (b, x) => {
  const name = b.dice.pick(Object.keys(UNARY));
  const isRestricted = NEEDS_POSITIVE.includes(name) || (name === 'reciprocal' && !x.input);
  let operand = isRestricted && !(x.input && b.dice.oneIn(8)) ? b.positive(x) : x;
  if (name === 'ceil' || name === 'floor') b.redraw(x, b.dice.pick(['signed', 'halves']), 12);
  if (['sin', 'cos', 'tan'].includes(name) && b.dice.oneIn(3))
    b.redraw(x, 'signed', x.dtype === 'f16' ? 6e4 : b.dice.pick([1e3, 1e6, 1e30]));
  else if (['exp', 'erf', 'sin', 'cos', 'tan'].includes(name)) operand = b.tame(operand);
  const sizes = {
    exp: Math.exp(operand.size),
    sin: 1,
    cos: 1,
    erf: 1,
    tan: 8,
    log: 4,
    reciprocal: 8,
    rsqrt: 3,
  };
  const isPositive = name === 'exp' || (isRestricted && name !== 'log' && operand.isPositive);
  return b.emit(name, [operand], {}, { size: sizes[name] ?? operand.size, isPositive });
};

const activation: Move = (b, x) => {
  const name = b.dice.pick(['relu', 'relu', ...Object.keys(ACTIVATIONS)]);
  if (b.dice.oneIn(4)) b.redraw(x, 'signed', 12);
  const operand = name === 'relu' ? x : b.tame(x);
  return b.emit(`activation ${name}`, [operand], activationOptions(b, name));
};

const gradient: Move = (b, x) => {
  const name = b.dice.pick(DIFFERENTIABLE);
  const isRestricted = NEEDS_POSITIVE.includes(name) || name === 'reciprocal';
  const other = b.operand(x.dtype, x.shape, isRestricted ? { data: 'positive' } : {});
  const args = isRestricted || b.dice.oneIn(2) ? [x, other] : [other, b.tame(x)];
  const size = args[0].size * (name === 'exp' ? Math.exp(args[1].size) : 2);
  return b.emit(`gradient ${name}`, args, activationOptions(b, name), { size });
};

const binary: Move = (b, x) => {
  const { dice } = b;
  const common = ['add', 'add', 'subtract', 'multiply', 'multiply'];
  const name = dice.pick([...common, 'divide', 'remainder', 'pow', 'min', 'max']);
  const isNumber = dice.oneIn(4);
  let args: (Node | number)[];
  if (name === 'pow') {
    const isWhole = dice.oneIn(3);
    const exponent = isNumber
      ? dice.pick(isWhole ? [2, 3, -1, 0, 1] : [0.5, -0.5, 1.7])
      : b.input(b.floatBeside(x.dtype), partnerShape(b, x.shape), {
          data: isWhole ? 'whole' : 'signed',
          size: 2,
        });
    args = [isWhole ? b.tame(x) : b.positive(b.tame(x)), exponent];
  } else if (isNumber)
    args = [x, dice.pick([0.1, -0.75, 1, 2, -3, 1 / 3, /^m[ia]/.test(name) ? 0 : 0.5])];
  else if (name === 'divide' || name === 'remainder') {
    const divisor = partner(
      b,
      x,
      dice.oneIn(2) ? { data: 'positive' } : { data: 'nearOne', size: 1 },
    );
    args = [name === 'divide' ? x : b.tame(x), divisor];
  } else {
    const other = name === 'multiply' && x.size <= 16 && dice.oneIn(8) ? x : partner(b, x);
    args = dice.oneIn(3) && x.size <= 16 ? [other, x] : [x, other];
  }
  const [p, q] = args.map((each) => each.size ?? Math.abs(each));
  const size = { multiply: p * q, divide: 3 * p, remainder: q, pow: 16 }[name] ?? Math.max(p, q);
  return b.emit(name, args, {}, { shape: shapeOf(...args), size });
};

const comparison: Move = (b, x) => {
  const { dice } = b;
  const name = dice.pick(Object.keys(COMPARISONS));
  const ties = (name.endsWith('qual') || dice.oneIn(2)) && b.redraw(x, 'whole', 2);
  const other = dice.oneIn(3)
    ? dice.pick([0, 1, 0.1, -0.5])
    : partner(b, x, ties ? { data: 'whole', size: 2 } : {});
  return b.emit(name, [x, other], {}, { dtype: 'bool', shape: shapeOf(x, other), size: 1 });
};

const logic: Move = (b, x) => {
  const name = b.dice.pick(['and', 'or', 'not']);
  const args = name === 'not' ? [x] : [x, partner(b, x, {}, 'bool')];
  return b.emit(name, args, {}, { shape: shapeOf(...args) });
};

const select: Move = (b, x) => {
  const isCondition = x.dtype === 'bool';
  const other = isCondition ? partner(b, x) : partner(b, x, {}, 'bool');
  const [condition, first] = isCondition ? [x, other] : [other, x];
  const second = b.dice.oneIn(3)
    ? b.dice.pick([0, 0, -1, 0.1, 2.5, -Infinity])
    : partner(b, { ...first, shape: shapeOf(x, other) });
  const traits = { dtype: first.dtype, shape: shapeOf(x, other, second), size: first.size };
  return b.emit('select', [condition, first, second], {}, traits);
};

export function castTo(b: Builder, x: Node, dtype): Node {
  const size = Math.min(x.size, { bool: 1, i8: 128, u8: 255 }[dtype] ?? Infinity);
  return b.emit('cast', [x], { dtype }, { dtype, size });
}

const cast: Move = (b, x) => {
  const dtype = b.dice.pick(isFloat(x.dtype) || b.dice.oneIn(3) ? DTYPES : FLOATS);
  if (dtype === 'bool') b.redraw(x, 'whole', 1);
  else if (!isFloat(dtype)) b.redraw(x, b.dice.pick(['signed', 'halves']), b.dice.pick([20, 300]));
  return castTo(b, x, dtype === 'f16' && x.size > 6e4 ? 'bf16' : dtype);
};

const transform: Move = (b, x) => b.emit('transform', [x], b.scaling(x.dtype));

export function reshapeTo(b: Builder, x: Node, shape: Shape): Node {
  return b.emit('reshape', [x], { shape }, { shape, base: x.base ?? x, isPositive: x.isPositive });
}

export function swap(b: Builder, x: Node, axes?: number[]): Node {
  const [first, second] = axes ?? [-2, -1];
  const shape = x.shape.with(first, x.shape.at(second)).with(second, x.shape.at(first));
  return b.emit('transpose', [x], { axes }, { shape, base: x.base ?? x, isPositive: x.isPositive });
}

const anyAxis = ({ dice }: Builder, { shape }: Node, axis = dice.below(shape.length)): number =>
  dice.oneIn(3) ? axis - shape.length : axis;

const view: Move = (b, x) => {
  const { dice } = b;
  if (x.shape.length === 1 || dice.oneIn(2))
    return reshapeTo(b, x, refactored(dice, x.shape, between(dice, 1, dice.oneIn(4) ? 8 : 4)));
  return swap(b, x, dice.oneIn(3) ? undefined : [anyAxis(b, x), anyAxis(b, x)]);
};

const reduce: Move = (b, x) => {
  const { dice } = b;
  const all = axesOf(x.shape);
  const some = shuffled(dice, all).slice(0, dice.oneIn(2) ? 1 : between(dice, 1, all.length));
  const reduced = dice.oneIn(5) ? all : some;
  const shape = x.shape.map((size, axis) => (reduced.includes(axis) ? 1 : size));
  const length = count(x.shape) / count(shape);
  let name = dice.pick(['sum', ...Object.keys(REDUCERS)]);
  if (name === 'product' && !b.redraw(x, 'nearOne', Math.min(0.5, 40 / length))) {
    if (length > 12 || x.size > 16) name = 'sum';
  } else if ((name === 'sum' || name === 'norm1') && dice.oneIn(2)) b.redraw(x, 'whole', 4);
  const growth = {
    sum: x.input ? length ** 0.5 : length ** 0.75,
    norm1: length,
    norm2: length ** 0.5,
  };
  const size = name === 'product' ? 16 : x.size * (growth[name] ?? 1);
  const axes = reduced === all ? undefined : some.map((axis) => anyAxis(b, x, axis));
  const traits = { dtype: x.dtype === 'f64' ? 'f64' : 'f32', shape, size };
  return b.emit(`reduce ${name}`, [x], { axes }, traits);
};

const softmax: Move = (b, x) => {
  const settings = { axis: b.dice.oneIn(3) ? undefined : anyAxis(b, x), log: b.maybe(3, true) };
  const options = { ...settings, ...b.scaling(x.dtype) };
  if (b.dice.oneIn(3)) {
    const y = b.dice.oneIn(3)
      ? b.emit('softmax', [b.input(x.dtype, x.shape)], settings)
      : b.input(x.dtype, x.shape, { data: settings.log ? 'signed' : 'positive', size: 1 });
    const size = x.size * x.shape.at(settings.axis ?? -1) ** 0.5;
    return b.emit('softmaxGradient', [x, y], options, { size });
  }
  const isWide = b.dice.oneIn(5) && b.redraw(x, 'signed', b.dice.pick([30, 200]));
  return b.emit('softmax', [isWide ? x : b.tame(x)], options, { size: settings.log ? 16 : 1 });
};

/** One number where all axes agree, now and then. */
export const perAxis = ({ dice }: Builder, list: Shape): Shape | number =>
  list.every((each) => each === list[0]) && dice.oneIn(2) ? list[0] : list;

const pooling: Move = (b, x) => {
  const { dice } = b;
  const space = x.shape.slice(2);
  if (space.length < 1 || space.length > 3) return undefined;
  const isGlobal = dice.oneIn(10);
  const widest = count(x.shape) > 100_000 ? 3 - (space.length >> 1) : 5 - (space.length >> 1);
  const window = space.map((size) =>
    isGlobal ? size : between(dice, 1, Math.min(size + 1, widest)),
  );
  const padding = window.map((size, axis) =>
    isGlobal ? 0 : Math.max(dice.oneIn(2) ? dice.below(size) : 0, size - space[axis]),
  );
  const options = {
    mode: dice.pick(['max', 'max', 'average', 'averageWithoutPadding']),
    window: perAxis(b, window),
    ...(!isGlobal &&
      !dice.oneIn(3) && {
        stride: perAxis(
          b,
          space.map(() => between(dice, 1, 3)),
        ),
      }),
    ...(padding.some(Boolean) && { padding: perAxis(b, padding) }),
  };
  const shape = [...x.shape.slice(0, 2), ...poolingTaps(x.shape, options).space];
  if (count(shape) > 2 * b.mostElements) return undefined;
  b.work += (count(shape) * count(window)) / 4;
  if (dice.oneIn(2) || count(space) * count(window) > 4e6)
    return b.emit('pool', [x], options, { shape });
  if (options.mode === 'max' && dice.oneIn(2)) b.redraw(x, 'whole', 3);
  const dy = b.operand(x.dtype, shape);
  const y =
    x.input && !dice.oneIn(3)
      ? b.input(x.dtype, shape, { pooled: { input: x.name, options } })
      : b.emit('pool', [x], options, { shape });
  return b.emit('poolGradient', [dy, x, y], options, { shape: x.shape });
};

const epsilonOf = (b: Builder): object => ({ epsilon: b.maybe(2, b.dice.pick([1e-3, 1e-6, 0.1])) });

const rowNorm: Move = (b, x) => {
  const { dice } = b;
  const shape = x.shape.slice(dice.oneIn(2) ? -1 : dice.below(x.shape.length));
  if (count(shape) === 1 && !dice.oneIn(4)) return undefined;
  const dtype = b.floatBeside(x.dtype);
  if (dice.oneIn(4)) b.redraw(x, 'positive');
  const scale = b.operand(dtype, shape);
  const [op, ...args] = dice.oneIn(2)
    ? ['rmsNorm', scale]
    : ['layerNorm', scale, b.operand(dtype, shape)];
  return b.emit(op, [b.tame(x), ...args], epsilonOf(b), { size: 6 });
};

const batchNorm: Move = (b, x) => {
  const { dice } = b;
  if (x.shape.length < 2 || x.shape.length > 5) return undefined;
  const shape = x.shape.map((size, axis) => (axis === 1 ? size : 1));
  const parameter = (dtype, traits?) =>
    b.operand(dtype, dice.oneIn(2) ? shape : [shape[1]], traits);
  if (dice.oneIn(2) || (count(x.shape) === shape[1] && !dice.oneIn(4))) {
    const dtype = b.floatBeside(x.dtype);
    const [scale, bias, mean] = [0, 1, 2].map(() => parameter(b.floatBeside(dtype)));
    const variance = parameter(dtype, { data: 'positive' });
    return b.emit('batchNorm', [x, scale, bias, mean, variance], epsilonOf(b), {
      size: 3 * x.size,
    });
  }
  const dtype = x.dtype === 'f64' ? 'f64' : 'f32';
  if (dice.oneIn(4)) b.redraw(x, 'positive');
  const args = [b.tame(x), parameter(dtype), parameter(dtype)];
  const traits = [{ size: 6 }, { dtype, shape }, { dtype, shape, isPositive: true }];
  const results = b.emitAll('batchNormTraining', args, epsilonOf(b), traits);
  const kept = results[dice.pick([0, 0, 0, 0, 1, 2])];
  // A result that counts as used need not be an output.
  for (const each of results) each.isUsed = each !== kept && dice.oneIn(2);
  return kept;
};

const POINTWISE = [unary, unary, binary, binary, binary, binary, activation, activation];
const RARER = [gradient, comparison, select, cast, transform];
const OTHERS = [view, view, reduce, reduce, reduce, softmax, softmax, rowNorm, rowNorm];

/** The moves for a value of this type, each as often as it should be chosen. */
export function lightMoves({ dtype }: Node, isPointwise = false): Move[] {
  if (dtype === 'bool') return [logic, logic, logic, select, select, select, cast, transform, view];
  if (!isFloat(dtype)) return [cast, cast, cast, cast, transform, view];
  if (isPointwise) return [...POINTWISE, ...RARER];
  return [
    ...POINTWISE,
    ...RARER,
    gradient,
    cast,
    ...OTHERS,
    pooling,
    pooling,
    pooling,
    batchNorm,
    batchNorm,
  ];
}
