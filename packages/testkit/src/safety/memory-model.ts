import assert from 'node:assert/strict';
import { bytesPerElement, type DType, type HostArray, type Memory } from '@warpline/core';
import { hostArrayTypes } from '@warpline/core/internal';
import fc from 'fast-check';
import { assertSameBytes, randomBytes } from '../numeric.ts';

/** A device under test. */
export interface ModelledDevice {
  from(data: HostArray, options: { dtype: DType; from: DType }): Memory;
  /** What its undisposed memory comes to, where it keeps count. */
  liveBytes?(): number | Promise<number>;
  /** Wraps each step, for instance to put it on one of several streams. `pick` is random. */
  around?(pick: number, step: () => void): void;
}

const TYPES = ['u8', 'i16', 'f32', 'u32', 'f64'] as const;

/** An array beside the plain bytes that it must equal. Views share one ArrayBuffer. */
interface Twin {
  readonly real: Memory;
  readonly bytes: Uint8Array;
  disposed: boolean;
}

const hostArray = (dtype: DType, bytes: Uint8Array): HostArray =>
  new hostArrayTypes[dtype](bytes.buffer, bytes.byteOffset, bytes.length / bytesPerElement(dtype));

function part({ real, bytes }: Twin, offset: number, length: number): Uint8Array {
  const size = bytesPerElement(real.dtype);
  return bytes.subarray(offset * size, (offset + length) * size);
}

/** A range within `total`, from two random numbers. */
function rangeIn(total: number, first: number, second: number): [offset: number, length: number] {
  const offset = first % (total + 1);
  return [offset, second % (total - offset + 1)];
}

type Picks = readonly [number, number, number, number];

/** The steps of one sequence. None awaits, so copies pile up behind each other. */
class Run {
  readonly twins: Twin[] = [];
  readonly pending: Promise<unknown>[] = [];
  readonly #device: ModelledDevice;
  readonly #longest: number;

  constructor(device: ModelledDevice, longest: number) {
    this.#device = device;
    this.#longest = longest;
  }

  allocate(_: Twin | undefined, [type, size, seed, scale]: Picks): void {
    const dtype = TYPES[type % TYPES.length] as DType;
    // Few distinct small sizes, so that freed memory is soon used again.
    const length = scale % 4 ? 16 * (size % 5) : size % this.#longest;
    const bytes = randomBytes(length * bytesPerElement(dtype), seed).slice();
    this.#add(this.#device.from(hostArray(dtype, bytes.slice()), { dtype, from: dtype }), bytes);
  }

  view(twin: Twin, [first, second]: Picks): void {
    const range = rangeIn(twin.real.length, first, second);
    this.#add(twin.real.view(...range), part(twin, ...range));
  }

  cast({ real, bytes }: Twin, [type]: Picks): void {
    const fitting = TYPES.filter((dtype) =>
      [bytes.byteOffset, bytes.length].every((count) => count % bytesPerElement(dtype) === 0),
    );
    this.#add(real.as(fitting[type % fitting.length] as DType), bytes);
  }

  clone({ real, bytes }: Twin): void {
    this.#add(real.clone(), bytes.slice());
  }

  fill({ real, bytes }: Twin, [value]: Picks): void {
    real.fill(value % 200);
    (hostArray(real.dtype, bytes) as Uint8Array).fill(value % 200);
  }

  write(twin: Twin, [first, second, seed, blocking]: Picks): void {
    const [targetOffset, length] = rangeIn(twin.real.length, first, second);
    const target = part(twin, targetOffset, length);
    const data = randomBytes(target.length, seed);
    const elements = hostArray(twin.real.dtype, data);
    if (blocking % 4 === 0) twin.real.writeSync(elements, { targetOffset });
    else this.#await(twin.real.write(elements, { targetOffset }));
    target.set(data);
  }

  read(twin: Twin, [first, second, blocking]: Picks): void {
    const [offset, length] = rangeIn(twin.real.length, first, second);
    const expected = part(twin, offset, length).slice();
    if (blocking % 4 === 0) assertSameBytes(twin.real.readSync({ offset, length }), expected);
    else
      this.#await(twin.real.read({ offset, length }).then((got) => assertSameBytes(got, expected)));
  }

  copy(twin: Twin, [which, first, second, third]: Picks): void {
    const sources = this.twins.filter(
      (each) => each === twin || (!each.disposed && each.real.dtype === twin.real.dtype),
    );
    const source = sources[which % sources.length] as Twin;
    const [targetOffset, room] = rangeIn(twin.real.length, first, second);
    const length = Math.min(room, source.real.length);
    const sourceOffset = third % (source.real.length - length + 1);
    twin.real.copyFrom(source.real, { length, sourceOffset, targetOffset });
    part(twin, targetOffset, length).set(part(source, sourceOffset, length));
  }

  dispose(twin: Twin): void {
    twin.real.dispose();
    twin.disposed = true;
  }

  /** Every use of a disposed array must be refused. */
  misuse({ real }: Twin, [which]: Picks): void {
    const uses = [
      () => real.view(0),
      () => real.clone(),
      () => real.fill(1),
      () => real.readSync(),
    ];
    assert.throws(uses[which % uses.length] as () => unknown, { code: 'DISPOSED' });
    this.#await(assert.rejects(real.read(), { code: 'DISPOSED' }));
    real.dispose();
  }

  #add(real: Memory, bytes: Uint8Array): void {
    assert.equal(real.byteLength, bytes.length);
    this.twins.push({ real, bytes, disposed: false });
  }

  #await(promise: Promise<unknown>): void {
    // Its failure is reported when the run awaits it.
    promise.catch(() => {});
    this.pending.push(promise);
  }
}

const STEPS = [
  ...['allocate', 'allocate', 'view', 'cast', 'clone', 'fill', 'write', 'read', 'copy'],
  ...['dispose', 'dispose', 'yield'],
] as const;

async function settle(run: Run, device: ModelledDevice, baseBytes: number): Promise<void> {
  await Promise.all(run.pending.splice(0));
  if (!device.liveBytes) return;
  const held = new Set(run.twins.flatMap(({ bytes, disposed }) => (disposed ? [] : bytes.buffer)));
  const expected = [...held].reduce((sum, { byteLength }) => sum + byteLength, baseBytes);
  assert.equal(await device.liveBytes(), expected, 'The live bytes differ');
}

/** Runs seeded sequences of allocate, view, copy and dispose against a model of plain arrays. */
export async function checkAgainstModel(
  device: ModelledDevice,
  { runs = 100, seed = 1, longest = 5000 } = {},
): Promise<void> {
  const pick = fc.noBias(fc.nat());
  const step = fc.tuple(fc.constantFrom(...STEPS), pick, pick, fc.tuple(pick, pick, pick, pick));
  const steps = fc.array(step, { maxLength: 80, size: 'max' });
  const property = fc.asyncProperty(steps, async (sequence) => {
    const baseBytes = (await device.liveBytes?.()) ?? 0;
    const run = new Run(device, longest);
    try {
      for (const [name, which, place, picks] of sequence) {
        if (name === 'yield') {
          await settle(run, device, baseBytes);
          continue;
        }
        const twin = run.twins[which % run.twins.length];
        const chosen = !twin || name === 'allocate' ? 'allocate' : twin.disposed ? 'misuse' : name;
        const act = (): void => run[chosen as 'view'](twin as Twin, picks);
        if (device.around) device.around(place, act);
        else act();
      }
      for (const { real, bytes, disposed } of run.twins) {
        if (!disposed) assertSameBytes(await real.read(), bytes);
      }
    } finally {
      for (const twin of run.twins) run.dispose(twin);
      await settle(run, device, baseBytes);
    }
  });
  await fc.assert(property, { seed, numRuns: runs });
}
