// Ways to continue a graph from a value by a pointwise operation.
import type { Builder, Move, Node } from './builder.ts';
import { broadcast, count, type Shape } from './case.ts';
import { DTYPES, FLOATS, isFloat } from './formats.ts';
import { ACTIVATIONS, COMPARISONS, UNARY } from './functions.ts';
import { randomSize } from './shapes.ts';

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

/** The moves for a value of this type, each as often as it should be chosen. */
export function pointwiseMoves({ dtype }: Node): Move[] {
  if (dtype === 'bool') return [logic, logic, logic, select, select, select, cast, transform];
  if (!isFloat(dtype)) return [cast, cast, cast, cast, transform];
  const common = [unary, unary, binary, binary, binary, binary, activation, activation];
  return [...common, gradient, gradient, comparison, select, cast, cast, transform];
}
