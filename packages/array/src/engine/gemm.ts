// Which of fusion's call nodes stand for cuBLAS's `gemm`, and with which options.
import type { GemmOptions } from '@warpline/cublas';
import type { Node } from '@warpline/fusion';

const gemms = new WeakMap<Node, GemmOptions>();

export function markGemm(call: Node, options: GemmOptions): Node {
  gemms.set(call, options);
  return call;
}

export function gemmOf(call: Node): GemmOptions | undefined {
  return gemms.get(call);
}
