import type { BackReference } from './cycles.ts';

/**
 * Public classes whose signatures name each other: `context.alloc()` gives an array, and
 * `array.context` gives the context. Either both are in one file or one imports the other's type,
 * so the child does. Only a public member is a reason to be listed: private code declares an
 * interface for what it needs.
 */
export const backReferences: Readonly<Record<string, readonly BackReference[]>> = {
  cuda: [
    // `context`
    ['src/kernels/module.ts', 'src/context.ts'],
    ['src/memory/device-array.ts', 'src/context.ts'],
    ['src/memory/managed-array.ts', 'src/context.ts'],
    ['src/streams/event.ts', 'src/context.ts'],
    ['src/streams/graph.ts', 'src/context.ts'],
    ['src/streams/stream.ts', 'src/context.ts'],
    // `kernel.module`
    ['src/kernels/kernel.ts', 'src/kernels/module.ts'],
    // `event.record(stream)`, against `stream.wait(event)`
    ['src/streams/event.ts', 'src/streams/stream.ts'],
  ],
  occa: [
    // `device`
    ['src/kernel.ts', 'src/device.ts'],
    ['src/memory.ts', 'src/device.ts'],
    ['src/stream.ts', 'src/device.ts'],
  ],
};
