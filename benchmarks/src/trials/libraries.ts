import { attention } from './attention.ts';
import { gemm } from './gemm.ts';
import { resnet } from './resnet.ts';
import { serve } from './serve.ts';

await serve({ gemm, attention, resnet });
