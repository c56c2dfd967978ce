// cuDNN's part of raw.ts, for `@warpline/cudnn/raw` to pass on.
export * from '../generated/dnn-constants.ts';
export { dnnInterface } from '../generated/dnn-interface.ts';
