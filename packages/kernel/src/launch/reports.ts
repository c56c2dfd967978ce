// The host's side of what the kernels of one context report: a failure, and lines of the log.
import { type LibraryContext, watchReports } from '@warpline/cuda/library';
import { failureAt, type KernelError } from '../failure.ts';
import type { Operation, Primitive } from '../ir/program.ts';
import type { LoweredKernel } from '../lower.ts';
import {
  BOXED,
  COORDINATES,
  FIRST_BOXED,
  LOG_HEADER,
  LOG_LINES,
  RECORD_WORDS,
  WRITTEN,
} from '../report-layout.ts';
import type { Sides } from '../shape.ts';

/** The sites of a kernel are numbered from a multiple of this, which is more than it can have. */
const SITES_IN_KERNEL = 2 ** 17;

/** Page-locked memory, which has the same address on the device. */
class Records {
  readonly address: number;
  readonly words: BigUint64Array;
  readonly floats: Float64Array;
  /** The low half of each word is at twice its index, and reading it makes no bigint. */
  readonly halves: Int32Array;

  constructor(context: LibraryContext, count: number) {
    const address = context.allocatePinned(8 * count);
    const buffer = context.backend.view(address, 8 * count);
    this.address = Number(address);
    this.words = new BigUint64Array(buffer).fill(0n);
    this.floats = new Float64Array(buffer);
    this.halves = new Int32Array(buffer);
  }
}

interface Report {
  readonly kernel: string;
  readonly site: Operation;
  readonly values: readonly Primitive[];
}

const ofContexts = new WeakMap<LibraryContext, Reports>();

export class Reports {
  readonly #context: LibraryContext;
  readonly #failure: Records;
  #log: Records | undefined;
  readonly #kernels = new Map<number, LoweredKernel>();
  #kernelCount = 0;
  /** A failure that has been read, and that no wait has been told of. */
  #pending: KernelError | undefined;
  #hasEnded = false;

  private constructor(context: LibraryContext) {
    this.#context = context;
    this.#failure = new Records(context, RECORD_WORDS);
    context.atEnd(() => {
      this.#hasEnded = true;
    });
    watchReports(context, () => {
      this.#collect();
      const failure = this.#pending;
      this.#pending = undefined;
      return failure;
    });
  }

  static of(context: LibraryContext): Reports {
    const reports = ofContexts.get(context) ?? new Reports(context);
    ofContexts.set(context, reports);
    return reports;
  }

  get failureAddress(): number {
    return this.#failure.address;
  }

  get logAddress(): number {
    this.#log ??= new Records(this.#context, LOG_HEADER.words + LOG_LINES * RECORD_WORDS);
    return this.#log.address;
  }

  /** Numbers a kernel's sites. Call `forget` once no launch of it can run. */
  register(kernel: LoweredKernel): { firstSite: number; forget(): void } {
    const number = this.#kernelCount++;
    this.#kernels.set(number, kernel);
    const forget = (): void => {
      this.#collect();
      this.#kernels.delete(number);
    };
    return { firstSite: number * SITES_IN_KERNEL, forget };
  }

  /** The site of the record that starts at a word, and the values that follow `skipped` others. */
  #decode({ words, floats }: Records, start: number, skipped: number): Report | undefined {
    const number = Number(words[start + 1]);
    const kernel = this.#kernels.get(Math.floor(number / SITES_IN_KERNEL));
    const site = kernel?.sites[number % SITES_IN_KERNEL];
    if (!kernel || !site) return undefined;
    const { bigIntTypeOf } = kernel.analysis;
    const values = site.operands.map((operand, index) => {
      const at = start + 2 + skipped + index;
      const word = words[at] as bigint;
      if (operand.type === 'bigint')
        return bigIntTypeOf(operand) === 'u64' ? word : BigInt.asIntN(64, word);
      const boxed = Number(word - FIRST_BOXED);
      return boxed in BOXED ? BOXED[boxed] : floats[at];
    });
    return { kernel: kernel.name, site, values };
  }

  #collect(): void {
    if (this.#hasEnded) return;
    if (this.#log) this.#print(this.#log);
    const { halves, floats } = this.#failure;
    if (Atomics.load(halves, 0) !== WRITTEN) return;
    const report = this.#decode(this.#failure, 0, COORDINATES);
    const sidesAt = (at: number): Sides => [...floats.subarray(at, at + 3)] as unknown as Sides;
    const thread = { block: sidesAt(2), inBlock: sidesAt(5) };
    if (report) this.#pending ??= failureAt(report.kernel, report.site, thread, report.values);
    Atomics.store(halves, 0, 0);
  }

  /** A line that a running kernel has begun and not finished is left for the next call. */
  #print(log: Records): void {
    const { words } = log;
    const wasFull = Atomics.load(words, LOG_HEADER.isFull) !== 0n;
    const begun = Atomics.load(words, LOG_HEADER.begun);
    let line = words[LOG_HEADER.taken] as bigint;
    for (const end = line + BigInt(LOG_LINES); line < begun && line < end; line++) {
      const start = LOG_HEADER.words + Number(line % BigInt(LOG_LINES)) * RECORD_WORDS;
      if (Atomics.load(words, start) === line + 1n) {
        const report = this.#decode(log, start, 0);
        if (report) console.log(...(report.site.format?.(report.values) ?? []));
      } else if (!wasFull) break;
    }
    Atomics.store(words, LOG_HEADER.taken, wasFull ? begun : line);
    if (!wasFull) return;
    Atomics.store(words, LOG_HEADER.isFull, 0n);
    console.log(
      `… kernels logged more than ${LOG_LINES} lines between two waits, and the rest are left out`,
    );
  }
}
