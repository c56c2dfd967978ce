export { ArgumentError, OutOfMemoryError, WarplineError } from '@warpline/core';
export type { DeviceOption } from './arguments.ts';
export { type Arrays, type ArraysBase, type ArraysOptions, createArrays } from './create-arrays.ts';
export type {
  ArrayDType,
  ComplexType,
  DefaultFloat,
  FloatType,
  IndexType,
  IntegerType,
  PartType,
  Promote,
  RealType,
  SignedType,
  UnsignedType,
} from './dtypes.ts';
export type { Floating, Numeric, Quotient, TypeOf } from './elementwise/type-rules.ts';
export type { DeviceChoice, DeviceSelection } from './engine/choose-device.ts';
export type { KernelDescription } from './engine/device.ts';
export type { Explanation } from './engine/engine.ts';
export type * from './fft/namespace.ts';
export type {
  FileFormat,
  FormatOfPath,
  Loaded,
  LoadOptions,
  SaveOptions,
} from './files/formats.ts';
export type { AsArrayOptions, DTypeOfData, NestedData } from './functions/asarray.ts';
export type { Bins, EdgeType } from './functions/bins.ts';
export type {
  CreationOptions,
  DiagonalOption,
  EyeOptions,
  MeshgridOptions,
} from './functions/creation.ts';
export type { CumulativeOptions, DiffOptions } from './functions/cumulative.ts';
export type { AstypeOptions, DTypeKind, FloatInfo, IntegerInfo } from './functions/data-types.ts';
export type {
  AngleOptions,
  ClipOptions,
  CloseOptions,
  NanToNumOptions,
  RoundOptions,
} from './functions/elementwise.ts';
export type { ArgOptions } from './functions/extremes.ts';
export type {
  BincountOptions,
  BinType,
  CountType,
  Histogram,
  HistogramOptions,
} from './functions/histograms.ts';
export type * as functions from './functions/index.ts';
export type { ScatterOptions } from './functions/indexing.ts';
export type { JoinedType } from './functions/joining.ts';
export type { DiagonalOptions, Named, ReshapeOptions } from './functions/manipulation.ts';
export type { VarianceOptions } from './functions/moments.ts';
export type { PadMode, PadOptions, Sides } from './functions/padding.ts';
export type {
  ContractedAxes,
  PromotedAll,
  TensordotOptions,
  TraceOptions,
  VecdotOptions,
} from './functions/products.ts';
export type {
  Probabilities,
  QuantileMethod,
  QuantileOptions,
  QuantileType,
} from './functions/quantiles.ts';
export type { ArangeOptions, LinspaceOptions } from './functions/ranges.ts';
export type { MeanType, ReduceOptions, TotalType } from './functions/reducing.ts';
export type { SearchsortedOptions } from './functions/searching.ts';
export type { IsinOptions, Unique } from './functions/sets.ts';
export type { SoftmaxOptions } from './functions/softmax.ts';
export type { SortOptions, TopK, TopKOptions } from './functions/sorting.ts';
export type { TotalOptions } from './functions/statistics.ts';
export type { IntegerData } from './index-data.ts';
export type { Index, MaskData } from './indexing/selection.ts';
export type { Combine } from './indexing/updating.ts';
export type {
  CholeskyOptions,
  EigenResult,
  EigenvalueType,
  QrOptions,
  QrResult,
  SlogdetResult,
  SvdOptions,
  SvdResult,
} from './linalg/decompositions.ts';
export type * as linalg from './linalg/functions.ts';
export type { LstsqOptions, LstsqResult, RankOptions } from './linalg/least-squares.ts';
export type {
  MatrixNormOptions,
  MatrixNormOrder,
  NormOptions,
  NormType,
  VectorNormOptions,
} from './linalg/norms.ts';
export type { CrossOptions } from './linalg/products.ts';
export type { ArrayMethods } from './methods.ts';
export {
  type Complex,
  type Element,
  type FlatArray,
  NDArray,
  type Nested,
  type ReadOptions,
} from './ndarray.ts';
export type { Axes, Operand, Promoted, WeakScalar } from './operands.ts';
export type * from './random/generator.ts';
export type {
  Diagonal,
  DiagsOptions,
  FormatOption,
  SparseEyeOptions,
  SparseOptions,
  SparseSource,
  TypeOfSource,
} from './sparse/building.ts';
export type { MatrixShape, SparseDType, SparseFormat, SparseTypeOf } from './sparse/entries.ts';
export type { MmreadOptions, MmwriteOptions } from './sparse/files/matrix-market.ts';
export type { LoadNpzOptions, SaveNpzOptions } from './sparse/files/scipy-npz.ts';
export type { GmresOptions } from './sparse/iterative/gmres.ts';
export type { LinearOperator } from './sparse/iterative/operators.ts';
export {
  ConvergenceError,
  type IterationOptions,
  type Progress,
  type Solution,
} from './sparse/iterative/solve.ts';
export type { SolutionType, Sparse } from './sparse/namespace.ts';
export type { CompressedSource, TripletSource, ValueData } from './sparse/sources.ts';
export { type IndicesIn, SparseArray } from './sparse/sparse-array.ts';
export { type TriangularOptions, TriangularSolver } from './sparse/triangular.ts';
