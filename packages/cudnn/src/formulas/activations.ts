// The activations and their gradients, in forms that neither overflow nor cancel.
import { apply, type Node } from '@warpline/fusion';

type Operand = Node | number;

interface Formulas {
  value(x: Node): Node;
  gradient(dy: Node, x: Node): Node;
}

interface Settings {
  readonly negativeSlope?: number | undefined;
  readonly max?: number | undefined;
  readonly alpha?: number | undefined;
  readonly beta?: number | undefined;
}

const add = (a: Operand, b: Operand): Node => apply('add', a, b);
const times = (a: Operand, b: Operand): Node => apply('multiply', a, b);
const negate = (x: Node): Node => apply('negate', x);
const sigmoid = (x: Node): Node => apply('divide', 1, add(1, apply('exp', negate(x))));
/** `sigmoid(x) * (1 - sigmoid(x))`. */
const sigmoidSlope = (x: Node): Node => times(sigmoid(x), sigmoid(negate(x)));
/** NaN counts as above zero, so that it passes. */
const bySign = (x: Node, below: Operand, above: Node): Node =>
  apply('select', apply('lessOrEqual', x, 0), below, above);
const normalDistribution = (x: Node): Node => times(0.5, apply('erfc', times(x, -Math.SQRT1_2)));

/** geluTanh is `x * sigmoid(GELU_FACTOR * (x + GELU_CUBIC * x³))`. */
const GELU_FACTOR = 2 * Math.sqrt(2 / Math.PI);
const GELU_CUBIC = 0.044715;
const geluPolynomial = (x: Node, cubic: number): Node =>
  times(GELU_FACTOR, add(1, times(cubic, times(x, x))));
/** Beyond this the slope of geluTanh is 0 or 1 in any type, and further out its terms overflow. */
const GELU_REACH = 100;

const bySlope = (value: Formulas['value'], slope: Formulas['value']): Formulas => ({
  value,
  gradient: (dy, x) => times(dy, slope(x)),
});

export const activationFormulas = {
  relu: ({ negativeSlope = 0, max }: Settings): Formulas => ({
    value(x) {
      const capped = max === undefined ? x : apply('min', x, max);
      return negativeSlope === 0
        ? apply('max', capped, 0)
        : bySign(x, times(x, negativeSlope), capped);
    },
    gradient(dy, x) {
      const above =
        max === undefined ? dy : apply('select', apply('greaterOrEqual', x, max), 0, dy);
      return bySign(x, negativeSlope === 0 ? 0 : times(dy, negativeSlope), above);
    },
  }),
  elu: ({ alpha = 1 }: Settings): Formulas => ({
    value: (x) => bySign(x, times(alpha, apply('expm1', x)), x),
    gradient: (dy, x) => bySign(x, times(dy, times(alpha, apply('exp', x))), dy),
  }),
  softplus: ({ beta = 1 }: Settings): Formulas =>
    bySlope(
      (x) => {
        const excess = apply('log1p', apply('exp', times(apply('abs', x), -beta)));
        return add(apply('max', x, 0), apply('divide', excess, beta));
      },
      (x) => sigmoid(times(x, beta)),
    ),
  silu: (): Formulas =>
    bySlope(
      (x) => apply('divide', x, add(1, apply('exp', negate(x)))),
      (x) => times(sigmoid(x), add(1, times(x, sigmoid(negate(x))))),
    ),
  gelu: (): Formulas =>
    bySlope(
      (x) => times(x, normalDistribution(x)),
      (x) => {
        const density = times(apply('exp', times(-0.5, times(x, x))), 1 / Math.sqrt(2 * Math.PI));
        return add(normalDistribution(x), times(x, density));
      },
    ),
  geluTanh: (): Formulas =>
    bySlope(
      (x) => times(x, sigmoid(times(x, geluPolynomial(x, GELU_CUBIC)))),
      (given) => {
        const x = apply('min', apply('max', given, -GELU_REACH), GELU_REACH);
        const inner = times(x, geluPolynomial(x, GELU_CUBIC));
        const innerSlope = geluPolynomial(x, 3 * GELU_CUBIC);
        return add(sigmoid(inner), times(times(x, sigmoidSlope(inner)), innerSlope));
      },
    ),
  sigmoid: (): Formulas => bySlope(sigmoid, sigmoidSlope),
  tanh: (): Formulas =>
    bySlope(
      (x) => apply('tanh', x),
      (x) => times(4, sigmoidSlope(times(x, 2))),
    ),
};
