// Each operation's arguments, checked and turned into a call of NCCL. What only moves data goes as
// bytes, so that it takes every element type.
import { ArgumentError } from '@warpline/core';
import { checkInteger, checkOneOf, checkOptions, describe } from '@warpline/core/library';
import type { DeviceArray, StreamOptions } from '@warpline/cuda';
import { ncclDataType_t, ncclRedOp_t } from '../generated/nccl-constants.ts';
import { checkArray, checkParts } from './operands.ts';
import type {
  RawOperation,
  RawOperationOptions,
  ReduceOp,
  ReduceOptions,
  ReducibleType,
  RootOptions,
} from './options.ts';

/** Who makes a call. */
export interface Member {
  readonly rank: number;
  readonly size: number;
  /** Of its device. */
  readonly ordinal: number;
}

/** A checked operation. It holds addresses, so it outlasts the disposal of its arrays. */
export interface Call {
  readonly functionName: string;
  /** Whether `invoke` is the user's, which runs before their call returns. */
  readonly isRaw?: true;
  readonly reads: readonly DeviceArray[];
  readonly writes: readonly DeviceArray[];
  readonly invoke: RawOperation;
  /** Set where a rank sends to itself or receives from itself. */
  readonly ownMessage?: { readonly isSent: boolean; readonly byteLength: number } | undefined;
}

const DATA_TYPES: Readonly<Record<ReducibleType, number>> = {
  i8: ncclDataType_t.ncclInt8,
  u8: ncclDataType_t.ncclUint8,
  i32: ncclDataType_t.ncclInt32,
  u32: ncclDataType_t.ncclUint32,
  i64: ncclDataType_t.ncclInt64,
  u64: ncclDataType_t.ncclUint64,
  f16: ncclDataType_t.ncclFloat16,
  bf16: ncclDataType_t.ncclBfloat16,
  f32: ncclDataType_t.ncclFloat32,
  f64: ncclDataType_t.ncclFloat64,
};
const REDUCIBLE_TYPES = Object.keys(DATA_TYPES) as ReducibleType[];
const BYTES = DATA_TYPES.u8;

const OPERATORS: Readonly<Record<ReduceOp, number>> = {
  sum: ncclRedOp_t.ncclSum,
  product: ncclRedOp_t.ncclProd,
  min: ncclRedOp_t.ncclMin,
  max: ncclRedOp_t.ncclMax,
  mean: ncclRedOp_t.ncclAvg,
};
const REDUCTIONS = Object.keys(OPERATORS) as ReduceOp[];

function checkReduction({ ordinal }: Member, value: unknown, { op = 'sum' }: ReduceOptions) {
  const source = checkArray(value, 'source', ordinal, REDUCIBLE_TYPES);
  const operator = OPERATORS[checkOneOf(op, 'op', REDUCTIONS)];
  return { source, operator, dataType: DATA_TYPES[source.dtype as ReducibleType] };
}

function checkRoot({ size }: Member, { root = 0 }: RootOptions): number {
  return checkInteger(root, 'root', 0, size - 1);
}

export function allReduce(
  member: Member,
  from: unknown,
  to: unknown,
  options: ReduceOptions,
): Call {
  checkOptions(options, 'options', ['op', 'stream']);
  const { source, operator, dataType } = checkReduction(member, from, options);
  const target = checkArray(to, 'target', member.ordinal, [source.dtype]);
  checkParts(['target', target], ['source', source], 1, 0);
  const args = [source.address, target.address, source.length, dataType, operator] as const;
  return {
    functionName: 'ncclAllReduce',
    reads: [source],
    writes: [target],
    invoke: (nccl, ...where) => nccl.ncclAllReduce(...args, ...where),
  };
}

export function reduce(
  member: Member,
  from: unknown,
  to: unknown,
  options: ReduceOptions & RootOptions,
): Call {
  checkOptions(options, 'options', ['op', 'root', 'stream']);
  const root = checkRoot(member, options);
  const { source, operator, dataType } = checkReduction(member, from, options);
  const isOmitted = to === undefined && member.rank !== root;
  const target = isOmitted ? source : checkArray(to, 'target', member.ordinal, [source.dtype]);
  checkParts(['target', target], ['source', source], 1, 0);
  const args = [source.address, target.address, source.length, dataType, operator, root] as const;
  return {
    functionName: 'ncclReduce',
    reads: [source, target],
    writes: member.rank === root ? [target] : [],
    invoke: (nccl, ...where) => nccl.ncclReduce(...args, ...where),
  };
}

export function reduceScatter(
  member: Member,
  from: unknown,
  to: unknown,
  options: ReduceOptions,
): Call {
  checkOptions(options, 'options', ['op', 'stream']);
  const { source, operator, dataType } = checkReduction(member, from, options);
  const target = checkArray(to, 'target', member.ordinal, [source.dtype]);
  checkParts(['source', source], ['target', target], member.size, member.rank);
  const args = [source.address, target.address, target.length, dataType, operator] as const;
  return {
    functionName: 'ncclReduceScatter',
    reads: [source],
    writes: [target],
    invoke: (nccl, ...where) => nccl.ncclReduceScatter(...args, ...where),
  };
}

export function allGather(
  member: Member,
  from: unknown,
  to: unknown,
  options: StreamOptions,
): Call {
  checkOptions(options, 'options', ['stream']);
  const source = checkArray(from, 'source', member.ordinal);
  const target = checkArray(to, 'target', member.ordinal, [source.dtype]);
  checkParts(['target', target], ['source', source], member.size, member.rank);
  const args = [source.address, target.address, source.byteLength, BYTES] as const;
  return {
    functionName: 'ncclAllGather',
    reads: [source],
    writes: [target],
    invoke: (nccl, ...where) => nccl.ncclAllGather(...args, ...where),
  };
}

export function broadcast(member: Member, value: unknown, options: RootOptions): Call {
  checkOptions(options, 'options', ['root', 'stream']);
  const root = checkRoot(member, options);
  const array = checkArray(value, 'array', member.ordinal);
  const args = [array.address, array.address, array.byteLength, BYTES, root] as const;
  return {
    functionName: 'ncclBroadcast',
    reads: [array],
    writes: member.rank === root ? [] : [array],
    invoke: (nccl, ...where) => nccl.ncclBroadcast(...args, ...where),
  };
}

export function message(
  member: Member,
  functionName: 'ncclSend' | 'ncclRecv',
  value: unknown,
  peer: number,
  options: StreamOptions,
): Call {
  checkOptions(options, 'options', ['stream']);
  const isSent = functionName === 'ncclSend';
  const array = checkArray(value, isSent ? 'source' : 'target', member.ordinal);
  checkInteger(peer, 'peer', 0, member.size - 1);
  const { address, byteLength } = array;
  return {
    functionName,
    reads: [array],
    writes: isSent ? [] : [array],
    invoke: (nccl, ...where) => nccl[functionName](address, byteLength, BYTES, peer, ...where),
    ownMessage: peer === member.rank ? { isSent, byteLength } : undefined,
  };
}

export function raw(member: Member, invoke: RawOperation, options: RawOperationOptions): Call {
  if (typeof invoke !== 'function') {
    throw new ArgumentError('operation', 'a function', describe(invoke));
  }
  checkOptions(options, 'options', ['arrays', 'stream']);
  if (!Array.isArray(options.arrays)) {
    throw new ArgumentError('arrays', 'a list of device arrays', describe(options.arrays));
  }
  const arrays = options.arrays.map((value, index) =>
    checkArray(value, `arrays[${index}]`, member.ordinal),
  );
  return {
    functionName: 'A raw operation',
    isRaw: true,
    reads: [],
    writes: arrays,
    invoke: (...args) => checkInteger(invoke(...args), 'The status that operation returns'),
  };
}
