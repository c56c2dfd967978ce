import { type Cudnn, createCudnn } from '@warpline/cudnn';
import { lazily, sharedContext } from './gpu.ts';
import { platform } from './serve.ts';

export const sharedCudnn = lazily(async (): Promise<Cudnn> => {
  const cudnn = await createCudnn(await sharedContext());
  platform["Warpline's cuDNN"] = cudnn.platform.cudnnVersion;
  return cudnn;
});
