// What the tests of reported failures share, on the fake driver and on a GPU.
import { defineKernel } from '@warpline/kernel';

/** Every thread from `y.length` on writes past the end of `y`. */
export const overrun = defineKernel({ y: 'f32*' }, function overrun({ y }, { index }) {
  y[index.x] = 1;
});

/** One call for each way of waiting for the GPU. */
export const everyWait = ({ gpu, y, stream, event }) => [
  () => y.read(),
  () => y.readSync(),
  () => gpu.synchronize(),
  () => gpu.synchronizeSync(),
  () => stream.synchronize(),
  () => stream.synchronizeSync(),
  () => event.record(stream).synchronize(),
  () => event.record(stream).synchronizeSync(),
];
