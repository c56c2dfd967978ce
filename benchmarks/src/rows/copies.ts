import type { Row } from '../harness/row.ts';
import { inNode, inPython, onBothBackends, same } from './contenders.ts';

type Direction = 'upload' | 'download';

const GIB = 2 ** 30;
const PINNED = 'a pinned array';
const DIRECTIONS = ['upload', 'download'] as const;
const TITLES = { upload: 'Upload', download: 'Download' };
const CALLS = {
  upload: "`await array.write(data)` beside CuPy's `array.set(data)` and a wait",
  download: "`await array.readInto(data)` beside CuPy's `array.get(out=data)`",
};

function ordinary(direction: Direction): Row {
  const copy = { direction, memory: 'ordinary', bytes: GIB, count: 1 };
  return {
    id: direction,
    title: `${TITLES[direction]} 1 GiB, ordinary array`,
    unit: 'GB/s',
    work: GIB,
    target: { relation: '≥', bounds: same(0.85), against: PINNED },
    method: `A round is one copy between arrays that exist and have been touched: ${CALLS[direction]}. Warpline also makes the same call with a pinned array.`,
    rounds: 11,
    warmUps: 0,
    contenders: [
      ...onBothBackends('copies', 'copy', copy),
      ...onBothBackends('copies', 'copy', { ...copy, memory: 'pinned' }, PINNED),
      { name: 'C++', prepare: inNode('copies', 'ffi', 'copy in C++', copy) },
      inPython('CuPy', 'copy', copy),
      inPython('PyTorch', 'copy', copy),
    ],
  };
}

function eventLoop(direction: Direction): Row {
  const copy = { direction, memory: 'ordinary', bytes: GIB, count: 1 };
  return {
    id: `event-loop/${direction}`,
    title: 'Longest pause of the event loop in those',
    step: direction,
    unit: 'ms',
    target: { relation: '<', bounds: same(5) },
    method: 'The longest gap between the ticks of a 1 ms timer during one such copy.',
    rounds: 5,
    warmUps: 0,
    contenders: onBothBackends('copies', 'event-loop', copy),
  };
}

function pinned(direction: Direction): Row {
  const copy = { direction, memory: 'pinned', bytes: GIB / 4, count: 4 };
  return {
    id: `pinned/${direction}`,
    title: 'Pinned copies',
    step: direction,
    unit: 'GB/s',
    work: copy.bytes,
    target: { relation: '≥', bounds: same(0.97), against: 'C++' },
    method: 'A round is four copies of 256 MiB, each awaited. C++ blocks.',
    rounds: 40,
    warmUps: 1,
    contenders: [
      ...onBothBackends('copies', 'copy', copy),
      ...onBothBackends('copies', 'copy in C++', copy, 'C++'),
      inPython('CuPy', 'copy', copy),
    ],
  };
}

function describeSize(bytes: number): string {
  const power = Math.floor(Math.log2(bytes) / 10);
  return `${bytes / 1024 ** power} ${['B', 'KiB', 'MiB'][power]}`;
}

function sizes(direction: Direction): Row[] {
  return Array.from({ length: 11 }, (_, step) => 64 * 4 ** step).map((bytes) => {
    // About 1.5 ms, at 15 µs for a copy and 5 GB/s. Ten copies are the fewest that get a lead-in.
    const count = bytes > 4 * 2 ** 20 ? 1 : Math.max(Math.ceil(1.5e-3 / (15e-6 + bytes / 5e9)), 10);
    const copy = { direction, memory: 'ordinary', bytes, count };
    return {
      id: `sizes-${direction}/${bytes}`,
      title: `${TITLES[direction]}s from 64 B to 64 MiB`,
      step: describeSize(bytes),
      unit: 'µs',
      target: { relation: '≤', bounds: same(1), against: 'CuPy' },
      method: `A round is 10 to 100 copies of an ordinary array, one after another, or a single one above 4 MiB: ${CALLS[direction]}.`,
      rounds: 36,
      // The first sizes also give V8 the calls that it needs to compile the path.
      warmUps: bytes < 1024 ? 36 : 3,
      contenders: [...onBothBackends('copies', 'copy', copy), inPython('CuPy', 'copy', copy)],
    };
  });
}

export const copyRows: readonly Row[] = [
  ...DIRECTIONS.map(ordinary),
  ...DIRECTIONS.map(eventLoop),
  ...DIRECTIONS.map(pinned),
  ...DIRECTIONS.flatMap(sizes),
];
