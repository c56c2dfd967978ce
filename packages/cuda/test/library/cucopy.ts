import { NativeError } from '@warpline/core';
import { checkInteger, checkNotDisposed, type RefCount, Resource } from '@warpline/core/library';
import type { Context, DeviceArray, StreamOptions } from '@warpline/cuda';
import * as kit from '@warpline/cuda/library';

const table = {
  cucopyCreate: { result: 'i32', parameters: ['pointer'] },
  cucopyDestroy: { result: 'i32', parameters: ['pointer'] },
  cucopyRun: { result: 'i32', parameters: ['pointer', 'pointer', 'pointer', 'u64', 'pointer'] },
} as const;

const files = {
  name: 'cuCopy',
  fileName: () => 'libcucopy.so',
  conda: 'cucopy',
  pip: () => 'cucopy',
};

const library = new kit.Library({
  open: (backend) => kit.bindToolkitLibrary(backend, files, table),
  failure: (functionName, status) =>
    new NativeError({ functionName, status, statusName: 'CUCOPY_FAILED' }),
});

const handleOf = kit.perContext(async (context) => {
  const bound = library.in(context);
  const handle = bound.own(bound.functions.cucopyCreate, 'cucopyDestroy');
  context.atEnd(handle.destroy);
  return handle.native;
});

export class Cucopy extends Resource {
  readonly #context: kit.LibraryContext;
  readonly #streams: kit.StreamBinding;
  readonly #handle: bigint;

  private constructor(gpu: Context, handle: bigint, refCount: RefCount) {
    super(refCount);
    this.#context = kit.LibraryContext.of(gpu);
    this.#streams = new kit.StreamBinding(gpu);
    this.#handle = handle;
  }

  static async create(gpu: Context): Promise<Cucopy> {
    checkNotDisposed(gpu);
    const context = kit.LibraryContext.of(gpu);
    const refCount = context.refCount.retain();
    try {
      return new Cucopy(gpu, await handleOf(context), refCount);
    } catch (error) {
      refCount.release();
      throw error;
    }
  }

  copy(from: DeviceArray, to: DeviceArray, options: StreamOptions = {}): void {
    checkNotDisposed(this);
    const bytes = checkInteger(from.byteLength, 'from.byteLength', 0, to.byteLength);
    const context = this.#context;
    const stream = this.#streams.resolve(options.stream);
    kit.enqueue({ context, stream, reads: [from], writes: [to] }, (native) =>
      library
        .in(context)
        .functions.cucopyRun(this.#handle, from.address, to.address, bytes, native),
    );
  }
}
