// Runs split graphs with no GPU. A call of cuDNN is stood in for by the generated code of its form's
// graph, which leaves the choice of forms, the conversions around them and all kernels to be tested.
import type { OperationGraph } from '@warpline/cudnn';
import type { Buffers } from '../../fusion/test/runners/runner.ts';
import {
  type BuildKernels,
  hostRunner,
  nestsOf,
  withWorkspace,
} from '../../fusion/test/runners/runner.ts';
import type { Form } from '../dist/planning/forms/form.js';
import { formsOf } from '../dist/planning/forms/index.js';
import { splitGraph } from '../dist/planning/split.js';

export interface Job {
  readonly graph: OperationGraph;
  /** Picks one of an operation's forms, or none. */
  choose(forms: Form[]): Form | undefined;
}

/** Builds all the jobs at once. Each result runs one, on buffers that begin at their tensors. */
export async function buildOnCpu(
  build: BuildKernels,
  jobs: readonly Job[],
): Promise<((buffers: Buffers) => void)[]> {
  const splits = jobs.map(({ graph: { dataflow }, choose }) =>
    splitGraph(
      dataflow,
      formsOf(dataflow).flatMap((forms) => choose(forms) ?? []),
    ),
  );
  const forms = splits.flatMap((split) => [...split.forms.values()]);
  const [kernels, standIns] = await Promise.all([
    build(splits.flatMap(({ program }) => nestsOf(program))),
    hostRunner(build)(forms.map(({ graph }) => splitGraph(graph.dataflow, []).program)),
  ]);
  return splits.map((split) => {
    const steps = split.program.steps.map((step) => {
      if (step.kind === 'kernel') return kernels.shift();
      const form = split.forms.get(step.nodes[0]);
      return (bufferOf) => {
        const tensors = Object.keys(form.graph.tensors).map((name, at) => {
          const { buffer, byteOffset } = step.locations[at];
          const bytes = bufferOf(buffer).subarray(byteOffset);
          if (bytes.byteOffset % 16 !== 0) throw new Error(`cuDNN would get ${name} misaligned`);
          return [name, bytes];
        });
        standIns[forms.indexOf(form)](Object.fromEntries(tensors));
      };
    });
    return (buffers) => {
      const bufferOf = withWorkspace(split.program, buffers);
      for (const step of steps) step(bufferOf);
    };
  });
}
