// Conversions among the sparse formats, and to a dense matrix.
import type { WaitOptions } from '@warpline/core';
import { checkOptions } from '@warpline/core/library';
import type { DeviceArray } from '@warpline/cuda';
import type { CusparseState } from '../cusparse-state.ts';
import { checkDense, checkLayout, sizeOf, writePacked } from '../dense.ts';
import { dataTypeOf } from '../elements.ts';
import {
  cusparseAction_t,
  cusparseCsr2CscAlg_t,
  cusparseSparseToDenseAlg_t,
} from '../generated/cusparse-constants.ts';
import { SparseMatrix } from '../matrix.ts';
import { type BackgroundTools, inBackground } from '../native/background.ts';
import type { Call } from '../native/call.ts';
import { CUSPARSE_INDEX_BASE_ZERO, describeCsr, describeDense } from '../native/descriptors.ts';
import type { DenseOptions, MatrixLayout } from '../options.ts';
import { arraysOf, type Csr, reversed, type SparseFormat } from '../storage.ts';

/** A matrix of no entries. cuSPARSE is never given one. */
export function emptyCsr(call: Call, like: Omit<Csr, 'offsets' | 'indices' | 'values'>): Csr {
  const empty = call.allocCsr(like, like.shape, 0);
  call.fillWords(empty.offsets, 0);
  return empty;
}

/** The compressed rows of the transpose, in new arrays. cuSPARSE's routine for it blocks its thread. */
export async function transposed({ call, withHandle }: BackgroundTools, from: Csr): Promise<Csr> {
  const count = from.indices.length;
  if (count === 0) return emptyCsr(call, { ...from, shape: reversed(from.shape) });
  const to = call.allocCsr(from, reversed(from.shape), count);
  await withHandle((lent) => transposeInto(lent, from, to));
  return to;
}

async function transposeInto(call: Call, from: Csr, to: Csr): Promise<undefined> {
  const args = [
    call.handle,
    ...from.shape,
    from.indices.length,
    from.values.address,
    from.offsets.address,
    from.indices.address,
    to.values.address,
    to.offsets.address,
    to.indices.address,
    dataTypeOf(from),
    cusparseAction_t.CUSPARSE_ACTION_NUMERIC,
    CUSPARSE_INDEX_BASE_ZERO,
    cusparseCsr2CscAlg_t.CUSPARSE_CSR2CSC_ALG1,
  ] as const;
  const buffer = call.bufferFor((sparse, out) =>
    sparse.cusparseCsr2cscEx2_bufferSize(...args, out),
  );
  await call.library.callInBackground('cusparseCsr2cscEx2', ...args, buffer.address);
}

/** Gives a matrix's compressed rows, or with `byColumn` those of its transpose. */
export type Snapshot = (tools: BackgroundTools, byColumn?: boolean) => Promise<Csr>;

/** A matrix as it is at this point of the program. The call keeps it, and its stream follows all work on it. */
export function snapshotOf(call: Call, { format, stored }: SparseMatrix): Snapshot {
  const [offsets, indices] = [call.keep(stored.offsets.view(0)), call.keep(stored.indices.view(0))];
  call.enqueue({ reads: [offsets, indices], writes: [] }, () => {});
  const copy = { ...stored, offsets, indices, values: call.copyOf(stored.values) };
  return async (tools, byColumn = false) =>
    byColumn === (format === 'csc') ? copy : transposed(tools, copy);
}

export function convert(
  state: CusparseState,
  a: SparseMatrix,
  format: SparseFormat,
  options: WaitOptions,
): Promise<SparseMatrix> {
  checkOptions(options, 'options', ['signal']);
  return inBackground(state, {
    title: 'Making a sparse matrix',
    signal: options.signal,
    begin: (call) => snapshotOf(call, a),
    finish: async (snapshot, tools) =>
      new SparseMatrix(format, await snapshot(tools, format === 'csc')),
  });
}

function rowsOf(call: Call, { shape, offsets, indices: { length } }: Csr): DeviceArray<'i32'> {
  const rows = call.alloc('i32', length);
  if (length === 0) return rows;
  call.run('csr2coo', { reads: [offsets], writes: [rows] }, (sparse) =>
    sparse.cusparseXcsr2coo(
      call.handle,
      offsets.address,
      length,
      shape[0],
      rows.address,
      CUSPARSE_INDEX_BASE_ZERO,
    ),
  );
  return rows;
}

export function toArrays(call: Call, { format, shape, complex, stored }: SparseMatrix): Disposable {
  const copies = [
    format === 'coo' ? rowsOf(call, stored) : call.copyOf(stored.offsets),
    call.copyOf(stored.indices),
    call.copyOf(stored.values),
  ].map((copy) => copy.view(0));
  const [major, minor, values] = copies;
  const indices =
    format === 'coo' ? { rows: major, columns: minor } : { offsets: major, indices: minor };
  const dispose = (): void => {
    for (const copy of copies) copy.dispose();
  };
  return Object.assign({ [Symbol.dispose]: dispose }, { format, shape, complex, values }, indices);
}

/** The layout in which the memory of a dense matrix holds the one that `format` stores by rows. */
function storedLayout(layout: MatrixLayout, format: SparseFormat): MatrixLayout {
  if (format !== 'csc') return layout;
  return layout === 'row-major' ? 'column-major' : 'row-major';
}

export function toDense(call: Call, a: SparseMatrix, target: unknown, options: DenseOptions): void {
  const { stored, shape } = a;
  const layout = checkLayout(options.layout);
  const form = { shape, layout, distance: ['ld', options.ld] } as const;
  const output = checkDense(call.context, a, ['dense', target], form);
  if (sizeOf(output) === 0) return;
  writePacked(call, output, { inputs: [stored.values], isRead: false }, (packed) => {
    if (a.nnz === 0) return call.fillWords(packed, 0);
    const args = [
      call.handle,
      describeCsr(call, stored),
      describeDense(call, a, packed, stored.shape, storedLayout(layout, a.format)),
      cusparseSparseToDenseAlg_t.CUSPARSE_SPARSETODENSE_ALG_DEFAULT,
    ] as const;
    const buffer = call.bufferFor((sparse, out) =>
      sparse.cusparseSparseToDense_bufferSize(...args, out),
    );
    call.run(
      `SparseToDense ${dataTypeOf(a)} ${storedLayout(layout, a.format)}`,
      { reads: arraysOf(stored), writes: [packed, buffer] },
      (sparse) => sparse.cusparseSparseToDense(...args, buffer.address),
    );
  });
}
