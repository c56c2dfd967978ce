import { WarplineError } from '@warpline/core';
import type { Accesses, MemoryRange, Usage } from '../streams/usage.ts';
import { Pointees } from '../structs/pointees.ts';
import { mayOverlap, type Position } from './position.ts';

/** A read or a write of memory by a piece of a graph's work. */
export interface CapturedUse {
  readonly range: MemoryRange;
  readonly isWrite: boolean;
  readonly position: Position;
}

/** A launch's configuration, less its stream. */
export interface LaunchShape {
  /** The three sides of the grid, those of the block, and the dynamic shared bytes. */
  readonly sizes: readonly number[];
  /** The bytes of its attributes, for comparison. */
  readonly attributes: string;
}

/** A launch that has been checked, and is not enqueued. */
export interface PackedLaunch {
  /** Undefined if only arguments were given. */
  readonly shape: LaunchShape | undefined;
  /** Of the `void**` of its arguments. */
  readonly address: bigint;
  /** What holds those, until the next launch. */
  readonly buffer: ArrayBufferLike;
  readonly ranges: Omit<CapturedUse, 'position'>[];
}

/** A recorded launch, whose arguments can be replaced. */
export interface CapturedLaunch {
  /** The kernel's `CUfunction`. */
  readonly native: bigint;
  /** Its `CUgraphNode`, once the driver has recorded it. It stays zero with one too old to tell. */
  node: bigint;
  readonly position: Position;
  shape: LaunchShape;
  /** Those of its arguments. */
  uses: readonly CapturedUse[];
}

/** What each replay must keep alive, and be ordered by. */
export interface ReplayNeeds extends Accesses {
  readonly usages: readonly Usage[];
}

/** Each range once, as written if any use writes it. */
export function accessesOf(uses: readonly Omit<CapturedUse, 'position'>[]): Accesses {
  const writes = new Set(uses.filter(({ isWrite }) => isWrite).map(({ range }) => range));
  const reads = new Set(uses.map(({ range }) => range).filter((range) => !writes.has(range)));
  return { reads: [...reads], writes: [...writes] };
}

const conflict = (a: CapturedUse, b: CapturedUse): boolean =>
  (a.isWrite || b.isWrite) && a.range.start < b.range.end && b.range.start < a.range.end;

/** The memory that a graph uses, which this keeps alive, and the launches through which it does. */
export class CapturedWork {
  /** By `CUfunction`, in the order of their capture. */
  readonly launches = new Map<bigint, CapturedLaunch[]>();
  hasConditionals = false;
  /** Set once a conditional has failed half made, or a call that was held back has. The capture fails with it, even if it was caught. */
  failure: { readonly error: unknown } | undefined;
  /** All that were captured, in order. Those of launches that have been updated are in `#replaced`. */
  readonly #captured: CapturedUse[] = [];
  readonly #replaced = new Set<CapturedUse>();
  /** The launches that use other memory than they were captured with, each with its kernel's name. */
  readonly #updated = new Map<CapturedLaunch, string>();
  readonly #holds = new Map<Usage, number>();
  /** Of the structs in what is held. They may come to point elsewhere after the capture. */
  readonly #pointees = new Map<Usage, readonly Pointees[]>();
  #needs: ReplayNeeds | undefined;
  /** `Pointees.changes` when `#needs` was worked out. */
  #needsAt = 0;

  /** Sets `failure`, unless there is one. */
  readonly fail = (error: unknown): void => {
    this.failure ??= { error };
  };

  /** Keeps a resource for as long as the graph lasts. */
  hold(usage: Usage): void {
    const count = this.#holds.get(usage) ?? 0;
    this.#holds.set(usage, count + 1);
    if (count > 0) return;
    usage.refCount.retain();
    usage.graphs++;
    const pointees = Pointees.of(usage);
    for (const { refCount } of pointees) refCount.retain();
    if (pointees.length > 0) this.#pointees.set(usage, pointees);
  }

  addUse(use: CapturedUse): void {
    this.#captured.push(use);
    this.hold(use.range.usage);
  }

  /** Runs `record`, and gives the uses that it added. */
  usesOf(record: () => void): CapturedUse[] {
    const first = this.#captured.length;
    record();
    return this.#captured.slice(first);
  }

  /** Runs `record`, whose uses only repeat earlier ones, and so are not kept. */
  withoutUses(record: () => void): void {
    const first = this.#captured.length;
    record();
    for (const { range } of this.#captured.splice(first)) this.#drop(range.usage);
  }

  /** Call just after adding the use of the kernel's module. `noteArguments` adds those of its arguments. */
  addLaunch(
    parts: Omit<CapturedLaunch, 'node' | 'position' | 'uses'>,
    noteArguments: () => void,
  ): CapturedLaunch {
    const { position } = this.#captured.at(-1) as CapturedUse;
    const launches = this.launches.get(parts.native) ?? [];
    const launch = { ...parts, node: 0n, position, uses: this.usesOf(noteArguments) };
    launches.push(launch);
    this.launches.set(parts.native, launches);
    return launch;
  }

  /** Call once the driver has taken new arguments for `launch`. */
  replaceUses(launch: CapturedLaunch, kernelName: string, ranges: PackedLaunch['ranges']): void {
    const { uses, position } = launch;
    const isSame = (use: CapturedUse, index: number): boolean =>
      use.range === ranges[index]?.range && use.isWrite === ranges[index].isWrite;
    if (uses.length === ranges.length && uses.every(isSame)) return;
    if (!this.#updated.has(launch)) for (const use of uses) this.#replaced.add(use);
    this.#updated.set(launch, kernelName);
    this.#needs = undefined;
    launch.uses = ranges.map((each) => ({ ...each, position }));
    for (const { range } of ranges) this.hold(range.usage);
    // A replay in flight has been logged as a user of each, which puts off its free.
    for (const { range } of uses) this.#drop(range.usage);
  }

  /**
   * Throws while updates have left a race. That is checked here, and not at each update, because
   * exchanging two arrays takes several.
   */
  get needs(): ReplayNeeds {
    if (this.#needs && this.#needsAt === Pointees.changes) return this.#needs;
    const uses = [
      ...this.#captured.filter((use) => !this.#replaced.has(use)),
      ...[...this.#updated.keys()].flatMap((launch) => launch.uses),
    ];
    if (this.#updated.size > 0 && uses.some(({ position }) => position.clock))
      this.#checkNoRace(uses);
    const usages = [...this.#holds.keys()];
    const reached = usages
      .flatMap(Pointees.of)
      .flatMap((pointees) => [...pointees.uses.values()])
      .map(({ place, isWritten }) => ({
        range: place,
        isWrite: isWritten || place.isAlwaysWritten,
      }));
    this.#needs = { ...accessesOf([...uses, ...reached]), usages };
    this.#needsAt = Pointees.changes;
    return this.#needs;
  }

  releaseAll(): void {
    for (const usage of this.#holds.keys()) this.#release(usage);
  }

  #checkNoRace(uses: readonly CapturedUse[]): void {
    const byUsage = new Map<Usage, CapturedUse[]>();
    for (const use of uses) {
      const others = byUsage.get(use.range.usage);
      if (others) others.push(use);
      else byUsage.set(use.range.usage, [use]);
    }
    const races = (use: CapturedUse): boolean =>
      (byUsage.get(use.range.usage) as CapturedUse[]).some(
        (other) => conflict(use, other) && mayOverlap(use.position, other.position),
      );
    for (const [launch, kernelName] of this.#updated) {
      if (!launch.uses.some(races)) continue;
      throw new WarplineError(
        'INVALID_STATE',
        `Since its update, a launch of ${kernelName} shares an array with work on a parallel branch ` +
          'of the graph, and one of them writes it. Give them separate arrays, or capture again.',
      );
    }
  }

  #drop(usage: Usage): void {
    const count = (this.#holds.get(usage) as number) - 1;
    if (count > 0) this.#holds.set(usage, count);
    else this.#release(usage);
  }

  #release(usage: Usage): void {
    this.#holds.delete(usage);
    for (const { refCount } of this.#pointees.get(usage) ?? []) refCount.release();
    this.#pointees.delete(usage);
    usage.graphs--;
    usage.refCount.release();
  }
}
