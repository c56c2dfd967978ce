import { NativeError } from '@warpline/core';
import { checkInteger } from '@warpline/core/library';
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
  calls: { fewKernels: /^cucopyRun$/ },
});

const handleOf = kit.perContext(async (context) => {
  const bound = library.in(context);
  const handle = bound.own(bound.functions.cucopyCreate, 'cucopyDestroy');
  context.atEnd(handle.destroy);
  return handle.native;
});

class CucopyState extends kit.HandleState {
  readonly handle: bigint;

  constructor(gpu: Context, handle: bigint) {
    super(gpu);
    this.handle = handle;
  }
}

export class Cucopy extends kit.LibraryHandle {
  static create(gpu: Context, options: StreamOptions = {}): Promise<Cucopy> {
    return kit.openHandle(gpu, options, {
      name: 'cuCopy',
      create: async (context) => new Cucopy(new CucopyState(gpu, await handleOf(context))),
    });
  }

  copy(from: DeviceArray, to: DeviceArray, options: StreamOptions = {}): void {
    const { context, streams, handle } = this.liveState<CucopyState>();
    const bytes = checkInteger(from.byteLength, 'from.byteLength', 0, to.byteLength);
    const stream = streams.resolve(options.stream);
    kit.enqueue({ context, stream, reads: [from], writes: [to] }, (native) =>
      library.in(context).functions.cucopyRun(handle, from.address, to.address, bytes, native),
    );
  }
}
