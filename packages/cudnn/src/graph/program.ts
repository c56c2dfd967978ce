import type { TensorDescriptor, TensorDType } from '../tensor-descriptor.ts';
import type { Operation, Ports, RoutineCall } from './value.ts';

/** A tensor of a program. One with neither a name nor a constant never reaches memory. */
export interface Slot {
  readonly descriptor: TensorDescriptor;
  /** The type that cuDNN is told. Between operations it is wider than the descriptor's. */
  readonly dtype: TensorDType;
  /** The input or output whose array holds it. */
  readonly name?: string | undefined;
  readonly constant?: readonly number[] | undefined;
}

/** An operation whose tensors are positions in the program's slots. */
export interface Step extends Omit<Operation, 'inputs'> {
  readonly inputs: Ports<number>;
  readonly outputs: Ports<number>;
}

/** A graph as plain data, in an order that can be run. Equal graphs give equal JSON. */
export interface Program {
  readonly slots: readonly Slot[];
  readonly steps: readonly Step[];
  /** Where set, it takes the place of the steps. Its slots are its operands, then its result. */
  readonly routine?: RoutineCall;
}

export function connected<V>(ports: Ports<V>): V[] {
  return Object.values(ports).filter((value) => value !== undefined);
}

export function mapPorts<V, R>(ports: Ports<V>, map: (value: V) => R): Ports<R> {
  const entries = Object.entries(ports).filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries.map(([port, value]) => [port, map(value as V)]));
}

export function isContraction({ kind }: Pick<Operation, 'kind'>): boolean {
  return kind === 'OPERATION_MATMUL' || kind.startsWith('OPERATION_CONVOLUTION');
}
