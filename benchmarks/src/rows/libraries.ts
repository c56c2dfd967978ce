import type { Lab } from '../harness/lab.ts';
import { runProgram } from '../harness/program.ts';
import type { Row } from '../harness/row.ts';
import { inBenchmarks } from '../paths.ts';
import { inPython, onBothBackends, python, type Settings, same } from './contenders.ts';

const REFERENCE = inBenchmarks('../examples/src/resnet/pytorch_reference.py');
const GEMM = { size: 8192, count: 10 };
const ATTENTION = { batch: 4, heads: 32, length: 4096, width: 128, count: 10 };

/** Has PyTorch write the weights, the images and the logits to expect, and gives their folder. */
export async function resnetFolder(lab: Lab): Promise<string> {
  try {
    await runProgram(python(REFERENCE, lab.folder), { timeoutMs: lab.patienceMs });
    return lab.folder;
  } catch (cause) {
    throw new Error(`The reference needs PyTorch. ${(cause as Error).message}`, { cause });
  }
}

function resnet(batch: number, count: number): Row {
  const settings: Settings = async (lab) => ({
    folder: await lab.once(resnetFolder),
    batch,
    count,
  });
  const script = 'torch_resnet_peer';
  return {
    id: `resnet-${batch}`,
    title: `ResNet-50 fp16, batch ${batch}`,
    unit: 'µs',
    target: { relation: '≤', bounds: same(0.95), against: 'PyTorch' },
    method:
      `A round is ${count} replays of a CUDA graph, from images on the device to logits. Warpline ` +
      'runs [the example](cudnn.md#resnet-50), tuned, whose images have a fourth channel of zeros. ' +
      'PyTorch has channels last, batch norm folded ' +
      'and `cudnn.benchmark` on, and uses either `torch.compile` with frozen weights or ' +
      '`cudnn_convolution_relu` and `cudnn_convolution_add_relu`.',
    rounds: 16,
    warmUps: 2,
    contenders: [
      ...onBothBackends('libraries', 'resnet', settings),
      inPython('PyTorch', 'fused', settings, { script, variant: 'fused calls' }),
      inPython('PyTorch', 'compiled', settings, {
        script,
        variant: 'compiled',
        process: `compile ${batch}`,
      }),
    ],
  };
}

export const libraryRows: readonly Row[] = [
  {
    id: 'gemm',
    title: 'GEMM bf16, 8192³',
    unit: 'TFLOP/s',
    work: 2 * GEMM.size ** 3,
    target: { relation: '≥', bounds: same(0.98), against: 'PyTorch' },
    method:
      'A round is 10 products of one matrix with the transpose of another, as in a linear layer.',
    rounds: 32,
    warmUps: 4,
    contenders: [
      ...onBothBackends('libraries', 'gemm', GEMM),
      ...['cuBLAS', 'cuBLASLt'].map((variant) =>
        inPython('PyTorch', 'gemm', { ...GEMM, library: variant }, { variant }),
      ),
    ],
  },
  {
    id: 'attention',
    title: 'Causal attention, bf16',
    unit: 'TFLOP/s',
    work: 2 * ATTENTION.batch * ATTENTION.heads * ATTENTION.length ** 2 * ATTENTION.width,
    target: { relation: '≥', bounds: same(0.98), against: 'PyTorch' },
    method:
      'A round is 10 runs of 4 × 32 heads of length 4,096 and width 128. The masked half is not ' +
      'counted as work. Warpline runs a tuned plan.',
    rounds: 24,
    warmUps: 4,
    contenders: [
      ...onBothBackends('libraries', 'attention', ATTENTION),
      ...['cuDNN', 'flash'].map((variant) =>
        inPython('PyTorch', 'attention', { ...ATTENTION, library: variant }, { variant }),
      ),
    ],
  },
  resnet(1, 40),
  resnet(64, 10),
];
