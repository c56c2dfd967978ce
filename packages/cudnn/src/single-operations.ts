import { checkObject } from '@warpline/core/library';
import type { Stream } from '@warpline/cuda';
import { LibraryHandle } from '@warpline/cuda/library';
import type { ValuesOf } from './graph/graph.ts';
import type { FloatDType, Product, Value } from './graph/value.ts';
import type { Activation, ActivationOptions } from './ops/activation-settings.ts';
import {
  ARRAY_OPTIONS,
  type AttentionArrays,
  type AttentionOptions,
  givenAmong,
  SEQUENCE_OPTIONS,
} from './ops/attention-operands.ts';
import type { CacheOptions } from './ops/cache.ts';
import type { ConvolutionOptions } from './ops/convolution.ts';
import * as ops from './ops/index.ts';
import type { BatchNormParameters, NormOptions } from './ops/normalization.ts';
import type { PoolingOptions } from './ops/pooling.ts';
import type { Accumulated, Reduction, ReductionOptions } from './ops/reduction.ts';
import type { ScalingOptions } from './ops/scaling.ts';
import type { SoftmaxOptions } from './ops/softmax.ts';
import { type AlgorithmOptions, LIMIT_OPTIONS } from './planning/limits.ts';
import type { Tensor } from './tensor.ts';
import type { Layout, TensorDType } from './tensor-descriptor.ts';

/** What `compute` and all the one-line operations take. */
export interface ComputeOptions<T extends TensorDType = TensorDType> extends AlgorithmOptions {
  /** Where the result goes, in that tensor's layout. By default a new tensor, which the caller disposes. */
  readonly out?: Tensor<T> | undefined;
  /** By default the handle's stream at the time of the call. */
  readonly stream?: Stream | undefined;
}

export const COMPUTE_OPTIONS = ['out', 'stream', ...LIMIT_OPTIONS];

type Options<Own, T extends TensorDType> = Own & ComputeOptions<NoInfer<T>>;

/**
 * The one-line operations of a handle. Each is `compute` with one of `ops`, whose documentation
 * applies. Each sees its inputs as they are at its call, and is enqueued by the time that it resolves.
 */
export abstract class SingleOperations extends LibraryHandle {
  abstract compute<Inputs extends Record<string, Tensor>, T extends TensorDType>(
    inputs: Inputs,
    define: (values: ValuesOf<Inputs>) => Value<T>,
    options?: ComputeOptions<NoInfer<T>>,
  ): Promise<Tensor<T>>;

  /** Hands `define` the options that are the operation's own. Those in `tensors` become values too. */
  async #single<Inputs extends Record<string, Tensor>, T extends TensorDType, Own extends object>(
    inputs: Inputs,
    options: Own & ComputeOptions<T>,
    define: (values: ValuesOf<Inputs>, own: Own) => Value<T>,
    tensors: readonly string[] = [],
  ): Promise<Tensor<T>> {
    checkObject(options, 'options');
    const pick = (areShared: boolean): object =>
      Object.fromEntries(
        Object.entries(options).filter(([key]) => COMPUTE_OPTIONS.includes(key) === areShared),
      );
    return this.compute<Inputs, T>(
      { ...inputs, ...givenAmong(options as Record<string, unknown>, tensors) },
      (values) => define(values, { ...pick(false), ...givenAmong(values, tensors) } as Own),
      pick(true),
    );
  }

  /** A convolution in 1 to 3 dimensions. */
  convolution<T extends FloatDType>(
    x: Tensor<T>,
    weights: Tensor<NoInfer<T>>,
    options?: Options<ConvolutionOptions, T>,
  ): Promise<Tensor<T>>;
  /** The same, where `i8` gives `f32`. */
  convolution<T extends FloatDType | 'i8'>(
    x: Tensor<T>,
    weights: Tensor<NoInfer<T>>,
    options?: Options<ConvolutionOptions, Product<T>>,
  ): Promise<Tensor<Product<T>>>;
  convolution<T extends FloatDType | 'i8'>(
    x: Tensor<T>,
    weights: Tensor<NoInfer<T>>,
    options: Options<ConvolutionOptions, Product<T>> = {},
  ): Promise<Tensor<Product<T>>> {
    return this.#single({ x, weights }, options, (v, own: ConvolutionOptions) =>
      ops.convolution<T>(v.x, v.weights, own),
    );
  }

  /** The gradient of a convolution's input. */
  convolutionDataGradient<T extends FloatDType>(
    dy: Tensor<T>,
    weights: Tensor<NoInfer<T>>,
    options: Options<ConvolutionOptions & { readonly inputShape: readonly number[] }, T>,
  ): Promise<Tensor<T>> {
    return this.#single({ dy, weights }, options, (v, own: typeof options) =>
      ops.convolutionDataGradient<T>(v.dy, v.weights, own),
    );
  }

  /** The gradient of a convolution's weights. */
  convolutionWeightGradient<T extends FloatDType>(
    dy: Tensor<T>,
    x: Tensor<NoInfer<T>>,
    options: Options<ConvolutionOptions & { readonly weightShape: readonly number[] }, T>,
  ): Promise<Tensor<T>> {
    return this.#single({ dy, x }, options, (v, own: typeof options) =>
      ops.convolutionWeightGradient<T>(v.dy, v.x, own),
    );
  }

  /** A matrix product, or a batch of them. */
  matmul<T extends FloatDType>(
    a: Tensor<T>,
    b: Tensor<NoInfer<T>>,
    options?: ComputeOptions<NoInfer<T>>,
  ): Promise<Tensor<T>>;
  /** The same, where `i8` gives `f32`. */
  matmul<T extends FloatDType | 'i8'>(
    a: Tensor<T>,
    b: Tensor<NoInfer<T>>,
    options?: ComputeOptions<NoInfer<Product<T>>>,
  ): Promise<Tensor<Product<T>>>;
  matmul<T extends FloatDType | 'i8'>(
    a: Tensor<T>,
    b: Tensor<NoInfer<T>>,
    options: ComputeOptions<NoInfer<Product<T>>> = {},
  ): Promise<Tensor<Product<T>>> {
    return this.compute({ a, b }, (v) => ops.matmul<T>(v.a, v.b), options);
  }

  /** `a + b`, where `b` broadcasts. */
  add<T extends FloatDType>(
    a: Tensor<T>,
    b: Tensor<FloatDType>,
    options: ComputeOptions<NoInfer<T>> = {},
  ): Promise<Tensor<T>> {
    return this.compute({ a, b }, (v) => ops.add<T>(v.a, v.b), options);
  }

  /** `a * b`, where `b` broadcasts. */
  multiply<T extends FloatDType>(
    a: Tensor<T>,
    b: Tensor<FloatDType>,
    options: ComputeOptions<NoInfer<T>> = {},
  ): Promise<Tensor<T>> {
    return this.compute({ a, b }, (v) => ops.multiply<T>(v.a, v.b), options);
  }

  /** An activation function, by name. */
  activation<T extends FloatDType, Name extends Activation>(
    name: Name,
    x: Tensor<T>,
    options:
      | Options<[ActivationOptions<Name>] extends [never] ? object : ActivationOptions<Name>, T>
      | ComputeOptions<NoInfer<T>> = {},
  ): Promise<Tensor<T>> {
    return this.#single({ x }, options as ComputeOptions<T>, (v, own: object) =>
      ops.activation<T, Name>(name, v.x, own as ActivationOptions<Name>),
    );
  }

  /** The maximum or average of each window. */
  pool<T extends FloatDType>(
    x: Tensor<T>,
    options: Options<PoolingOptions, T>,
  ): Promise<Tensor<T>> {
    return this.#single({ x }, options, (v, own: PoolingOptions) => ops.pool<T>(v.x, own));
  }

  /** A reduction along some axes. */
  reduce<T extends FloatDType>(
    reduction: Reduction,
    x: Tensor<T>,
    options: Options<ReductionOptions, Accumulated<T>> = {},
  ): Promise<Tensor<Accumulated<T>>> {
    return this.#single({ x }, options, (v, own: ReductionOptions) =>
      ops.reduce<T>(reduction, v.x, own),
    );
  }

  /** A softmax along one axis. */
  softmax<T extends FloatDType>(
    x: Tensor<T>,
    options: Options<SoftmaxOptions, T> = {},
  ): Promise<Tensor<T>> {
    return this.#single({ x }, options, (v, own: SoftmaxOptions) => ops.softmax<T>(v.x, own));
  }

  /** Batch norm with given statistics. */
  batchNorm<T extends FloatDType>(
    x: Tensor<T>,
    parameters: BatchNormParameters<Tensor<FloatDType>>,
    options: Options<NormOptions, T> = {},
  ): Promise<Tensor<T>> {
    return this.#single(
      { ...parameters, x },
      options,
      ({ x: value, ...others }, own: NormOptions) => ops.batchNorm<T>(value, others, own),
    );
  }

  /** Layer norm over the axes of `scale`. */
  layerNorm<T extends FloatDType>(
    x: Tensor<T>,
    scale: Tensor<FloatDType>,
    bias: Tensor<FloatDType>,
    options: Options<NormOptions, T> = {},
  ): Promise<Tensor<T>> {
    return this.#single({ x, scale, bias }, options, (v, own: NormOptions) =>
      ops.layerNorm<T>(v.x, v.scale, v.bias, own),
    );
  }

  /** RMS norm over the axes of `scale`. */
  rmsNorm<T extends FloatDType>(
    x: Tensor<T>,
    scale: Tensor<FloatDType>,
    options: Options<NormOptions, T> = {},
  ): Promise<Tensor<T>> {
    return this.#single({ x, scale }, options, (v, own: NormOptions) =>
      ops.rmsNorm<T>(v.x, v.scale, own),
    );
  }

  /** Scaled dot-product attention. With `keyLengths`, one plan serves a cache however full it is. */
  attention<T extends FloatDType>(
    queries: Tensor<T>,
    keys: Tensor<NoInfer<T>>,
    values: Tensor<NoInfer<T>>,
    options: Options<
      AttentionOptions & AttentionArrays<Tensor<'i32'>, Tensor<'bool'>, Tensor<FloatDType>>,
      T
    > = {},
  ): Promise<Tensor<T>> {
    const define = (v: ValuesOf<Record<'queries' | 'keys' | 'values', Tensor<T>>>, own: object) =>
      ops.attention<T>(v.queries, v.keys, v.values, own);
    return this.#single({ queries, keys, values }, options, define, ARRAY_OPTIONS);
  }

  /** A cache with new keys or values. With the cache as `out`, only those are written. */
  updateCache<T extends TensorDType>(
    cache: Tensor<T>,
    rows: Tensor<NoInfer<T>>,
    options: Options<CacheOptions<Tensor<'i32'>>, T>,
  ): Promise<Tensor<T>> {
    const define = (v: ValuesOf<Record<'cache' | 'rows', Tensor<T>>>, own: object) =>
      ops.updateCache<T>(v.cache, v.rows, own as CacheOptions);
    return this.#single({ cache, rows }, options, define, SEQUENCE_OPTIONS);
  }

  /** A scaled copy, in `layout` or in that of `out`. */
  transform<T extends TensorDType>(
    x: Tensor<T>,
    options: Options<ScalingOptions & { readonly layout?: Layout | undefined }, T> = {},
  ): Promise<Tensor<T>> {
    return this.#single({ x }, options, (v, { layout, ...scaling }: typeof options) => {
      const copy = ops.transform<T>(v.x, scaling);
      return layout === undefined ? copy : ops.store(copy, { layout });
    });
  }
}
