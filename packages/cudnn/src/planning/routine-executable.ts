import { cleanUp, outWord } from '@warpline/core/internal';
import {
  cudnnBatchNormMode_t,
  cudnnIndicesType_t,
  cudnnNanPropagation_t,
  cudnnReduceTensorIndices_t,
  cudnnSoftmaxAlgorithm_t,
  cudnnSoftmaxMode_t,
} from '@warpline/core/raw';
import type { Program } from '../graph/program.ts';
import { routineShapes } from '../graph/routine-shapes.ts';
import type { RoutineCall } from '../graph/value.ts';
import { dataTypeCodes, encode, factor } from '../native/attributes.ts';
import { type Connection, checkedCudnn, estateOf } from '../native/library.ts';
import type { TensorDType } from '../tensor-descriptor.ts';
import type { Executable } from './executable.ts';

type Kind = 'Tensor' | 'Pooling' | 'ReduceTensor' | 'OpTensor';
/** A tensor as these functions take it: a descriptor, then an address. */
type Operand = [descriptor: bigint, address: bigint];

const { CUDNN_PROPAGATE_NAN } = cudnnNanPropagation_t;

/** Runs one of cuDNN's functions from outside the graph API. */
export class RoutineExecutable implements Executable {
  workspaceBytes = 0;
  readonly #connection: Connection;
  readonly #program: Program;
  readonly #call: RoutineCall;
  readonly #owned: [Kind, bigint][] = [];
  readonly #operands: Operand[] = [];
  readonly #alpha: ArrayBufferView;
  readonly #beta: ArrayBufferView;
  #settings = 0n;
  #workspace = 0n;

  /** `handle` is missing where the plan is made for a device profile, and will never run. */
  constructor(connection: Connection, program: Program, call: RoutineCall, handle?: bigint) {
    this.#connection = connection;
    this.#program = program;
    this.#call = call;
    const dtype = program.slots.at(-1)?.dtype as TensorDType;
    this.#alpha = encode(factor(dtype, call.alpha));
    this.#beta = encode(factor(dtype, call.beta));
    try {
      this.#describeTensors();
      this.#describeSettings(dtype, handle);
    } catch (error) {
      this[Symbol.dispose]();
      throw error;
    }
  }

  get #dnn(): ReturnType<typeof checkedCudnn> {
    return checkedCudnn(this.#connection);
  }

  bind(addressOf: (name: string) => bigint, workspace: bigint): void {
    for (const [position, operand] of this.#operands.entries()) {
      operand[1] = addressOf(this.#program.slots[position]?.name as string);
    }
    this.#workspace = workspace;
  }

  enqueue(handle: bigint): void {
    const [dnn, call, settings] = [this.#dnn, this.#call, this.#settings];
    const [a, b, c] = this.#operands as [Operand, Operand, Operand];
    const first = [this.#alpha, ...a] as const;
    const result = [this.#beta, ...(this.#operands.at(-1) as Operand)] as const;
    if (call.name === 'transform') {
      dnn.cudnnTransformTensor(handle, ...first, ...result);
    } else if (call.name === 'reduce') {
      const workspace = [this.#workspace, this.workspaceBytes] as const;
      dnn.cudnnReduceTensor(handle, settings, null, 0, ...workspace, ...first, ...result);
    } else if (call.name === 'binary') {
      dnn.cudnnOpTensor(
        handle,
        settings,
        ...first,
        encode(factor('f32', call.factor)),
        ...b,
        ...result,
      );
    } else if (call.name === 'batchNorm') {
      const [, , bias, mean, variance, y] = this.#operands as [
        Operand,
        Operand,
        Operand,
        Operand,
        Operand,
        Operand,
      ];
      const mode = cudnnBatchNormMode_t.CUDNN_BATCHNORM_SPATIAL;
      const parameters = [...b, bias[1], mean[1], variance[1], call.epsilon] as const;
      dnn.cudnnBatchNormalizationForwardInference(
        handle,
        mode,
        this.#alpha,
        this.#beta,
        ...a,
        ...y,
        ...parameters,
      );
    } else if ('axis' in call) {
      const { CUDNN_SOFTMAX_LOG, CUDNN_SOFTMAX_ACCURATE } = cudnnSoftmaxAlgorithm_t;
      const algorithm = call.log ? CUDNN_SOFTMAX_LOG : CUDNN_SOFTMAX_ACCURATE;
      const how = [algorithm, cudnnSoftmaxMode_t.CUDNN_SOFTMAX_MODE_CHANNEL] as const;
      if (call.name === 'softmax') dnn.cudnnSoftmaxForward(handle, ...how, ...first, ...result);
      else dnn.cudnnSoftmaxBackward(handle, ...how, ...first, ...b, ...result);
    } else if (call.name === 'pool') {
      dnn.cudnnPoolingForward(handle, settings, ...first, ...result);
    } else {
      dnn.cudnnPoolingBackward(handle, settings, ...first, ...b, ...c, ...result);
    }
  }

  [Symbol.dispose](): void {
    for (const [kind, descriptor] of this.#owned.splice(0)) {
      cleanUp(() =>
        estateOf(this.#connection).release(`cudnnDestroy${kind}Descriptor`, descriptor),
      );
    }
  }

  #create(kind: Kind): bigint {
    const descriptor = estateOf(this.#connection).create(
      `cudnnDestroy${kind}Descriptor`,
      this.#dnn[`cudnnCreate${kind}Descriptor`],
    );
    this.#owned.push([kind, descriptor]);
    return descriptor;
  }

  #describeTensors(): void {
    for (const [position, { shape, strides }] of (routineShapes(this.#program) ?? []).entries()) {
      const descriptor = this.#create('Tensor');
      const code = dataTypeCodes[this.#program.slots[position]?.dtype as TensorDType];
      const axes = [Int32Array.from(shape), Int32Array.from(strides)] as const;
      this.#dnn.cudnnSetTensorNdDescriptor(descriptor, code, shape.length, ...axes);
      this.#operands.push([descriptor, 0n]);
    }
  }

  #describeSettings(dtype: TensorDType, handle: bigint | undefined): void {
    const [dnn, call] = [this.#dnn, this.#call];
    if ('window' in call) {
      const { mode, window, padding, stride } = call;
      const lists = [
        Int32Array.from(window),
        Int32Array.from(padding),
        Int32Array.from(stride),
      ] as const;
      this.#settings = this.#create('Pooling');
      dnn.cudnnSetPoolingNdDescriptor(
        this.#settings,
        mode,
        CUDNN_PROPAGATE_NAN,
        window.length,
        ...lists,
      );
    } else if (call.name === 'binary') {
      this.#settings = this.#create('OpTensor');
      dnn.cudnnSetOpTensorDescriptor(
        this.#settings,
        call.operator,
        dataTypeCodes.f32,
        CUDNN_PROPAGATE_NAN,
      );
    } else if (call.name === 'reduce') {
      const settings = this.#create('ReduceTensor');
      this.#settings = settings;
      dnn.cudnnSetReduceTensorDescriptor(
        settings,
        call.operator,
        dataTypeCodes[dtype],
        CUDNN_PROPAGATE_NAN,
        cudnnReduceTensorIndices_t.CUDNN_REDUCE_TENSOR_NO_INDICES,
        cudnnIndicesType_t.CUDNN_32BIT_INDICES,
      );
      if (handle === undefined) return;
      const [[x], [y]] = this.#operands as [Operand, Operand];
      const size = outWord((out) =>
        dnn.cudnnGetReductionWorkspaceSize(handle, settings, x, y, out),
      );
      this.workspaceBytes = Number(size);
    }
  }
}
