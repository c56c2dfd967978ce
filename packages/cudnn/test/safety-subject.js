// cuDNN's part in the safety scenarios of packages/cuda/test/library-safety.
import { createCudnn, defineGraph, describeTensor, ops, tensor } from '@warpline/cudnn';

export { standInFor } from './stand-in.js';

/** Handles, backend descriptors and NVRTC's programs. */
export const leastKindsOfObject = 3;

const [PIXELS, CHANNELS, FILTERS] = [48, 16, 8];
const LENGTH = PIXELS * CHANNELS;
const nhwc = (...shape) => describeTensor('f32', shape, { layout: 'NHWC' });
const image = nhwc(1, CHANNELS, 6, 8);
const range = (length) => [...Array(length).keys()];
const sumOver = (length, term) => range(length).reduce((sum, at) => sum + term(at), 0);

const fusion = {
  graph: defineGraph({ x: image }, ({ x }) => ({ y: ops.multiply(ops.abs(x), 3) })),
  reference: (input) => Array.from(input, (value) => 3 * Math.abs(value)),
};

/** Its weights are the first pixels of its input. */
const convolution = {
  graph: defineGraph({ x: image, w: nhwc(FILTERS, CHANNELS, 1, 1) }, ({ x, w }) => ({
    y: ops.convolution(x, w),
  })),
  reference: (input) =>
    range(PIXELS * FILTERS).map((at) => {
      const [pixel, filter] = [Math.floor(at / FILTERS), at % FILTERS];
      return sumOver(CHANNELS, (c) => input[pixel * CHANNELS + c] * input[filter * CHANNELS + c]);
    }),
};

/** cuDNN's convolution, with a generated kernel after it and workspace between them. */
const split = {
  graph: defineGraph({ x: image, w: convolution.graph.tensors.w }, ({ x, w }) => ({
    y: ops.abs(ops.convolution(x, w)),
  })),
  reference: (input) => convolution.reference(input).map(Math.abs),
};

const sums = {
  graph: defineGraph({ x: image }, ({ x }) => ({ y: ops.reduce('sum', x, { axes: [0, 2, 3] }) })),
  reference: (input) => range(CHANNELS).map((c) => sumOver(PIXELS, (p) => input[p * CHANNELS + c])),
};

const bind = ({ tensors }, x, y) => ({ x, y, ...('w' in tensors && { w: x }) });

function workload(title, { graph, reference }, makePlan, { calls, ...traits } = {}) {
  return {
    title,
    mustCall: ['cudnnCreate', 'cudnnSetStream', ...(calls ?? ['cudnnBackendFinalize'])],
    ...traits,
    inputLength: LENGTH,
    outputLength: graph.tensors.y.length,
    reference,
    async open({ gpu, stream, x, y, keep }) {
      const arrays = bind(graph, x, y);
      const handle = keep(await createCudnn(gpu, { stream }));
      const plan = keep(await makePlan(handle, graph, arrays));
      return { handle, plan, run: () => plan.run(arrays) };
    },
  };
}

const compiled = new Map();

/** Compiles once, and restores that code from then on. */
async function restored(cudnn, graph) {
  const algorithm = compiled.get(graph);
  const plan = await cudnn.plan(graph, { algorithm, deterministic: true, cache: false });
  compiled.set(graph, plan.algorithm);
  return plan;
}

async function fastest(cudnn, graph, arrays) {
  if (!compiled.has(graph)) (await restored(cudnn, graph)).dispose();
  const [{ algorithm }] = await cudnn.benchmark(graph, arrays, {
    algorithms: [compiled.get(graph)],
  });
  return cudnn.plan(graph, { algorithm });
}

export const workloads = [
  workload('a split plan', split, restored),
  workload('a generated plan', sums, restored, {
    calls: ['cuModuleGetFunction', 'cuLaunchKernel'],
  }),
];

export const uncapturedWorkloads = [
  workload(
    'a plan by heuristics',
    convolution,
    (cudnn, graph) => cudnn.plan(graph, { cache: false }),
    {
      hasLoops: true,
    },
  ),
  workload('a timing', split, fastest, {
    hasLoops: true,
    // It releases things as it goes, and a release whose preparation fails is not tried again.
    spares: /^cu(CtxSetCurrent|StreamQuery) /,
    calls: ['cuEventCreate', 'cuGraphInstantiateWithFlags'],
  }),
];

const square = (cudnn, x) => {
  const input = tensor(x, [PIXELS, CHANNELS]);
  return cudnn.multiply(input, input);
};

export async function beginWork({ gpu, handle, x, y }) {
  const { graph } = convolution;
  let tune;
  await new Promise((onProgress, reject) => {
    tune = handle.tune(graph, bind(graph, x, y), { cache: false, onProgress });
    tune.catch(reject);
  });
  const plan = handle.plan(fusion.graph, { cache: false });
  return { tune, plan, algorithms: handle.algorithms(graph), createCudnn: createCudnn(gpu) };
}

export function laterCalls({ gpu, handle, x, y }) {
  const { graph } = fusion;
  return {
    createCudnn: () => createCudnn(gpu),
    'a restored plan': () => restored(handle, graph),
    'a generated plan': () => handle.plan(sums.graph, { deterministic: true }),
    algorithms: () => handle.algorithms(graph),
    benchmark: () => handle.benchmark(graph, { x, y }),
    tune: () => handle.tune(graph, { x, y }),
    multiply: () => square(handle, x),
    handle: () => handle.handle,
  };
}
