// Generated from nccl.h by `npm run generate`. Do not edit.
export const ncclResult_t = {
  ncclSuccess: 0,
  ncclUnhandledCudaError: 1,
  ncclSystemError: 2,
  ncclInternalError: 3,
  ncclInvalidArgument: 4,
  ncclInvalidUsage: 5,
  ncclRemoteError: 6,
  ncclInProgress: 7,
  ncclNumResults: 8,
} as const;
export const ncclRedOp_t = {
  ncclSum: 0,
  ncclProd: 1,
  ncclMax: 2,
  ncclMin: 3,
  ncclAvg: 4,
  ncclNumOps: 5,
  ncclMaxRedOp: 2147483647,
} as const;
export const ncclDataType_t = {
  ncclInt8: 0,
  ncclChar: 0,
  ncclUint8: 1,
  ncclInt32: 2,
  ncclInt: 2,
  ncclUint32: 3,
  ncclInt64: 4,
  ncclUint64: 5,
  ncclFloat16: 6,
  ncclHalf: 6,
  ncclFloat32: 7,
  ncclFloat: 7,
  ncclFloat64: 8,
  ncclDouble: 8,
  ncclBfloat16: 9,
  ncclFloat8e4m3: 10,
  ncclFloat8e5m2: 11,
  ncclNumTypes: 12,
} as const;
export const ncclScalarResidence_t = {
  ncclScalarDevice: 0,
  ncclScalarHostImmediate: 1,
} as const;
export const NCCL_API_MAGIC = 3405692655;
export const NCCL_CONFIG_UNDEF_INT = -2147483648;
export const NCCL_CTA_POLICY_DEFAULT = 0;
export const NCCL_CTA_POLICY_EFFICIENCY = 1;
export const NCCL_CTA_POLICY_ZERO = 2;
export const NCCL_REVOKE_DEFAULT = 0;
export const NCCL_SHRINK_ABORT = 1;
export const NCCL_SHRINK_DEFAULT = 0;
export const NCCL_SPLIT_NOCOLOR = -1;
export const NCCL_UNIQUE_ID_BYTES = 128;
export const NCCL_WIN_COLL_SYMMETRIC = 1;
export const NCCL_WIN_DEFAULT = 0;
export const NCCL_WIN_REQUIRED_ALIGNMENT = 4096;
export const ncclConfig_tLayout = {
  size: 88,
  fields: {
    'size': [0, 8],
    'magic': [8, 4],
    'version': [12, 4],
    'blocking': [16, 4],
  },
} as const;
