// What the wrapper of a native library needs and that has nothing to do with CUDA.
import * as internal from './internal.ts';

export type { Shape } from './internal.ts';
export {
  abortable,
  broadcastShapes,
  cacheKey,
  checkInteger,
  checkLeftOut,
  checkNoOptions,
  checkNotDisposed,
  checkOptions,
  checkSignal,
  cleanUp,
  cString,
  describe,
  dottedVersion,
  driverCudaVersion,
  FactoryMade,
  fromCString,
  hostArrayTypes,
  inspectAs,
  isPacked,
  OLDEST_CUDNN,
  offsetRange,
  orderOfStrides,
  outInt,
  outWord,
  packedStrides,
  padShape,
  Resource,
  readCache,
  rowMajorOrder,
  runScoped,
  sameStrides,
  scalarBytes,
  statusName,
  writeCache,
} from './internal.ts';

/** The count of something's holders. Each `retain()` needs one `release()`, and the last frees it. */
export type RefCount = internal.RefCount;
/** `new RefCount(free, parent)` starts at one holder, and holds `parent` until `free` has run. */
export const RefCount: typeof internal.RefCount = internal.RefCount;

/** Returns `value` if it is a boolean. */
export const checkBoolean: typeof internal.checkBoolean = internal.checkBoolean;
/** Throws unless `value` is an object other than an array. */
export const checkObject: typeof internal.checkObject = internal.checkObject;
/** Returns `value` if it is one of `choices`. */
export const checkOneOf: typeof internal.checkOneOf = internal.checkOneOf;

/** The `shape` and `strides` of an n-dimensional array. Strides count elements. */
export type Strided = internal.Strided;
/** The least multiple of `alignment` that is not below `offset`. */
export const alignUp: typeof internal.alignUp = internal.alignUp;
/** The number of elements in a shape. */
export const product: typeof internal.product = internal.product;
/** Whether two shapes have the same sizes. */
export const sameShape: typeof internal.sameShape = internal.sameShape;
/** A shape as messages show it, such as `[2, 3]`. */
export const showShape: typeof internal.showShape = internal.showShape;
