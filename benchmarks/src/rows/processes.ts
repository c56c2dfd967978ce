// Rows that need a new process for each round.
import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Lab } from '../harness/lab.ts';
import { type ProgramOutput, runProgram } from '../harness/program.ts';
import type { Contender, Row, Trial } from '../harness/row.ts';
import type { Command } from '../harness/server.ts';
import { buildNative, DRIVER_FLAGS } from '../native.ts';
import { inBenchmarks } from '../paths.ts';
import { BACKENDS, type BackendName, WARPLINE } from '../report/results.ts';
import { readReference, weightsIn } from '../resnet-files.ts';
import { node, python, same } from './contenders.ts';
import { resnetFolder } from './libraries.ts';

const SAXPY = inBenchmarks('kernels/saxpy.cu');

/** Python gets a bytecode cache of its own, since an installation may have none that it can write. */
function inLab(lab: Lab, command: Command): Command {
  const bytecode = {
    PYTHONPYCACHEPREFIX: join(lab.folder, 'bytecode'),
    PYTHONDONTWRITEBYTECODE: '',
  };
  return { ...command, env: { ...lab.env, ...bytecode, ...command.env } };
}

/** Every round checks its own output, so there is nothing else to verify. */
function eachRound(measure: Trial['measure']): Trial {
  return { measure, verify() {} };
}

/** The time until a program prints its result. One whole run comes first, to fill every cache. */
export async function startUp(
  lab: Lab,
  command: Command,
  check: (text: string) => void,
): Promise<Trial> {
  const checked = ({ text, secondsToLine }: ProgramOutput): number => {
    check(text);
    return secondsToLine;
  };
  checked(await runProgram(inLab(lab, command), { timeoutMs: lab.patienceMs }));
  return eachRound(async () =>
    checked(await runProgram(inLab(lab, command), { endsAtLine: true })),
  );
}

export function warpline(prepare: (lab: Lab, backend: BackendName) => Promise<Trial>): Contender[] {
  return BACKENDS.map((backend) => ({
    name: WARPLINE,
    backend,
    prepare: (lab) => prepare(lab, backend),
  }));
}

function firstResult(lab: Lab, command: Command): Promise<Trial> {
  const x = randomInt(1, 2 ** 20);
  return startUp(lab, { ...command, args: [...command.args, `${x}`] }, (text) =>
    assert.equal(Number(text), 2 * x, 'The result is wrong'),
  );
}

async function firstResultInCpp(lab: Lab): Promise<Trial> {
  const [program, ptx] = [join(lab.folder, 'first_result'), join(lab.folder, 'saxpy.ptx')];
  await buildNative('first_result.cc', DRIVER_FLAGS, program);
  await runProgram(inLab(lab, node('programs/write-ptx', 'ffi', SAXPY, ptx)));
  return firstResult(lab, { program, args: [ptx] });
}

function bareNode(lab: Lab): Promise<Trial> {
  return startUp(lab, node('programs/bare', 'napi', 'up'), (text) => assert.equal(text, 'up\n'));
}

/** What no Node program on a GPU can do without: Node's own start, and then the driver's. */
const FLOOR = 'Node + C++';

async function floor(lab: Lab): Promise<Trial> {
  const [bare, native] = await Promise.all([bareNode(lab), firstResultInCpp(lab)]);
  return eachRound(async () => (await bare.measure()) + (await native.measure()));
}

async function firstImage(lab: Lab) {
  const folder = await lab.once(resnetFolder);
  const { images, check } = await readReference(folder, 1);
  const file = join(folder, 'image.f32');
  await writeFile(file, images);
  return { files: [weightsIn(folder), file], check };
}

async function firstLogits(lab: Lab, command: Command): Promise<Trial> {
  const { files, check } = await lab.once(firstImage);
  return startUp(lab, { ...command, args: [...command.args, ...files] }, (text) =>
    check(Float32Array.from(JSON.parse(text))),
  );
}

/** The figure that a program prints. */
function printedBy(program: string): Contender[] {
  return warpline(async (lab, backend) =>
    eachRound(async () => {
      const command = inLab(lab, node(`programs/${program}`, backend));
      return Number.parseFloat((await runProgram(command, { endsAtLine: true })).text);
    }),
  );
}

/** With `isCached`, one whole run fills the disk cache first. Otherwise each has an empty one. */
function firstCalls(isCached: boolean): Contender[] {
  return warpline(async (lab, backend) => {
    const command = inLab(lab, node('programs/first-calls', backend));
    const run = async (): Promise<number> => {
      const empty: Record<string, string> = isCached
        ? {}
        : {
            WARPLINE_CACHE_DIR: await mkdtemp(join(lab.folder, 'cache-')),
            CUDA_CACHE_DISABLE: '1',
          };
      const { text } = await runProgram(
        { ...command, env: { ...command.env, ...empty } },
        { endsAtLine: true },
      );
      lab.log(`first calls, ${backend}: ${text.trim()}`);
      return Number.parseFloat(text) / 1000;
    };
    if (isCached) await run();
    return eachRound(run);
  });
}

const FIRST_CALLS =
  'A new process makes the first call of each array row in turn, from building the expression until the ' +
  'GPU has ended it. The figure is the slowest of them. The pool already holds memory, and `createArrays`, ' +
  'which plans one small expression so that V8 compiles the planner, is not timed.';

export const processRows: readonly Row[] = [
  {
    id: 'first-call-compiled',
    title: 'Array code: slowest first call',
    unit: 'ms',
    target: { relation: '<', bounds: same(500) },
    method: `${FIRST_CALLS} The disk cache is empty, and NVRTC's own is off.`,
    rounds: 3,
    warmUps: 0,
    contenders: firstCalls(false),
  },
  {
    id: 'first-call-cached',
    title: 'Array code: slowest first call from the cache',
    unit: 'ms',
    target: { relation: '<', bounds: same(30) },
    method: 'The same, where an earlier process has filled the disk cache.',
    rounds: 3,
    warmUps: 0,
    contenders: firstCalls(true),
  },
  {
    id: 'import',
    title: 'Memory for importing `@warpline/cuda`',
    unit: 'MB',
    target: { relation: '<', bounds: same(10) },
    method: 'The growth of resident memory across the import, in a new process.',
    rounds: 5,
    warmUps: 0,
    contenders: printedBy('import-size'),
  },
  {
    id: 'staging',
    title: 'Staging memory for 1 GiB copies',
    unit: 'MiB',
    target: { relation: '≤', bounds: same(128) },
    method:
      "The growth of a new process's peak resident memory across its first upload and download, " +
      'so it counts the threads that copy as well.',
    rounds: 1,
    warmUps: 0,
    contenders: printedBy('staging-size'),
  },
  {
    id: 'start',
    title: 'Process start to first result',
    unit: 's',
    target: { relation: '≤', bounds: same(1.15), against: FLOOR },
    method:
      'From spawning a process until it prints the result of saxpy, compiled from source with ' +
      "every cache warm, Python's bytecode too. Node alone only prints a line. Node + C++ adds the time of " +
      "a C++ program on the driver, which loads PTX from the driver's cache.",
    rounds: 9,
    warmUps: 0,
    contenders: [
      ...warpline((lab, backend) =>
        firstResult(lab, node('programs/first-result', backend, SAXPY)),
      ),
      { name: FLOOR, prepare: floor },
      { name: 'Node alone', prepare: bareNode },
      {
        name: 'CuPy',
        prepare: (lab) => firstResult(lab, python(inBenchmarks('python/first_result.py'), SAXPY)),
      },
    ],
  },
  {
    id: 'start-resnet',
    title: 'ResNet-50, process start to first logits',
    unit: 's',
    target: { relation: '≤', bounds: same(0.4), against: 'PyTorch' },
    method:
      'From spawning a process until it prints the fp16 logits of one image, with the weights in ' +
      "a safetensors file and every cache warm. PyTorch runs torchvision's model eagerly. Neither tunes.",
    rounds: 3,
    warmUps: 0,
    contenders: [
      ...warpline((lab, backend) => firstLogits(lab, node('programs/first-logits', backend))),
      {
        name: 'PyTorch',
        prepare: (lab) => firstLogits(lab, python(inBenchmarks('python/first_logits.py'))),
      },
    ],
  },
];
