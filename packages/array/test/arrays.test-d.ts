import type { Arrays, NDArray } from '@warpline/array';
import { expectTypeOf } from 'vitest';

declare const np: Arrays;

const x = np.asarray(Float32Array.of(1, 2, 3, 4, 5, 6), { shape: [2, 3] });
const e = np.exp(x.subtract(np.max(x, { axis: 1, keepdims: true })));
const p = e.divide(np.sum(e, { axis: 1, keepdims: true }));
expectTypeOf(p.dtype).toEqualTypeOf<'f32'>();
expectTypeOf(await p.read()).toEqualTypeOf<Float32Array<ArrayBuffer>>();
expectTypeOf(await np.sum(p).item()).toEqualTypeOf<number>();
expectTypeOf(await x.greater(1).any().item()).toEqualTypeOf<boolean>();
expectTypeOf(np.asarray([[1, 2]], { dtype: 'i32' }).dtype).toEqualTypeOf<'i32'>();
expectTypeOf(x.slice(':', '::-1', null).with([0, '1:'], 9).dtype).toEqualTypeOf<'f32'>();
expectTypeOf((await x.slice(x.greater(2))).dtype).toEqualTypeOf<'f32'>();

// An array of one type passes as one of several, and not as one of another.
x satisfies NDArray;
x satisfies NDArray<'f32' | 'f64'>;
// @ts-expect-error
x satisfies NDArray<'f64'>;

// The state of a loop keeps its type.
let u = x;
let counts = np.zeros([3], { dtype: 'i32' });
let open: NDArray = x;
for (let step = 0; step < 3; step++) {
  u = u.add(step).multiply(0.5).matmul(u.T).subtract(u.mean()).divide(u.std());
  u = await np.scope(() => np.where(u.greater(0), u, 0));
  counts = counts.add(1).remainder(7);
  open = np.exp(open.add(1));
}

// A jit function's parameters are arrays unless they say otherwise.
expectTypeOf(np.jit((v) => v.add(1))).parameters.toEqualTypeOf<[v: NDArray]>();
u = np.jit((v: NDArray<'f32'>, factor: number) => v.multiply(factor))(u, 2);
// @ts-expect-error
np.jit((v: NDArray<'f32'>) => v)(counts);

interface State {
  readonly u: NDArray<'f32'>;
  readonly rest: readonly NDArray[];
}
declare const state: State;
declare const list: NDArray[];
await np.evaluate(u, [counts, open], { u }, state, [state], ...list);
await np.explain(state);
export const evaluateAny = <T extends 'f32' | 'f64'>(v: NDArray<T>) => np.evaluate(v, [v]);
// @ts-expect-error
await np.evaluate({ u, step: 1 });
// @ts-expect-error
await np.evaluate(np.scope(() => u));

{
  const [floats, flags] = [np.zeros([2], { dtype: 'f32' }), np.zeros([2], { dtype: 'bool' })];
  np.map((a, b, flag) => (flag ? a * b : 0), floats, 2, flags) satisfies NDArray<'f32'>;
  np.map((a) => a > 0, floats) satisfies NDArray<'bool'>;
  // @ts-expect-error: the function has more parameters than there are operands
  np.map((a: number, b: number) => a + b, floats);
}
