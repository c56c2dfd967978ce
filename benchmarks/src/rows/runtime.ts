import type { Parameters } from '../harness/protocol.ts';
import type { Contender, Row } from '../harness/row.ts';
import { inPython, onBothBackends, same } from './contenders.ts';

function everyone(module: string, trial: string, parameters: Parameters): Contender[] {
  return [
    ...onBothBackends(module, trial, parameters),
    ...onBothBackends(module, `${trial} in C++`, parameters, 'C++'),
    ...(['cuda.core', 'CuPy', 'PyTorch'] as const).map((name) => inPython(name, trial, parameters)),
  ];
}

export const runtimeRows: readonly Row[] = [
  {
    id: 'launch',
    title: 'Checked launch, 4 arguments',
    unit: 'µs',
    target: { relation: '≤', bounds: { napi: 1.05, ffi: 1.15 }, against: 'C++' },
    method:
      'A round is 500 launches of saxpy on 256 elements, back to back, and one wait. ' +
      "PyTorch launches its own `add_`. Every launch's effect shows in the checked sum.",
    rounds: 140,
    warmUps: 42,
    contenders: everyone('launches', 'launch', { count: 500 }),
  },
  {
    id: 'garbage',
    title: 'Garbage per launch',
    unit: 'B',
    target: { relation: '<', bounds: same(1) },
    method:
      'What the JavaScript heap hands out during 10,000 such launches and one wait, collected or ' +
      'not, divided by 10,000. One object for each launch would be 16 B or more.',
    rounds: 5,
    warmUps: 3,
    contenders: onBothBackends('launches', 'garbage', { count: 10_000 }),
  },
  {
    id: 'graph',
    title: 'Graph replay, per kernel',
    unit: 'µs',
    target: { relation: '≤', bounds: same(1.02), against: 'C++' },
    method: 'A round is 10 replays of a graph of 500 such launches.',
    rounds: 21,
    warmUps: 2,
    contenders: everyone('launches', 'graph', { count: 10, kernels: 500 }),
  },
  {
    id: 'await',
    title: 'Launch and await',
    unit: 'µs',
    target: { relation: '≤', bounds: same(1.2), against: 'C++' },
    method:
      'A round is 150 launches, each followed by `await stream.synchronize()`. The peers block.',
    rounds: 98,
    warmUps: 56,
    contenders: everyone('launches', 'await', { count: 150 }),
  },
  {
    id: 'long-wait',
    title: 'Share of a core in a 2 s wait',
    unit: '%',
    target: { relation: '<', bounds: same(5) },
    method: "The CPU time of all the process's threads while it awaits a kernel that runs for 2 s.",
    rounds: 3,
    warmUps: 0,
    contenders: onBothBackends('launches', 'long-wait', { seconds: 2 }),
  },
  {
    id: 'allocate',
    title: 'Allocate and dispose 1 MiB',
    unit: 'µs',
    target: { relation: '≤', bounds: same(0.5), against: 'C++' },
    method:
      "A round is 1,000 pairs. C++ uses the driver's stream-ordered pool, set to keep all its memory.",
    rounds: 98,
    warmUps: 42,
    contenders: everyone('allocations', 'allocate', { count: 1000, bytes: 2 ** 20 }),
  },
  {
    id: 'live-arrays',
    title: 'Each of 100,000 live arrays',
    unit: 'µs',
    target: { relation: '≤', bounds: same(2), against: 'each of 10,000' },
    method:
      'A round allocates 100,000 arrays of 256 B and then disposes them: all at once, or 10,000 at ' +
      'a time. If the total grew with the square of their number, the ratio would be 10.',
    rounds: 16,
    warmUps: 2,
    contenders: [
      ...onBothBackends('allocations', 'live-arrays', { count: 1, arrays: 100_000 }),
      ...onBothBackends(
        'allocations',
        'live-arrays',
        { count: 10, arrays: 10_000 },
        'each of 10,000',
      ),
    ],
  },
];
