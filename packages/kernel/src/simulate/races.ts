// Finds two threads that touch one element of shared memory with no barrier between, where one writes.
import type { Operation } from '../ir/program.ts';
import { WARP } from '../shape.ts';

export interface Access {
  readonly operation: Operation;
  readonly kind: 'read' | 'write' | 'atomic';
  /** The thread's place in its block. */
  readonly rank: number;
  /** How many barriers of its own the thread's warp had passed. */
  readonly warpBarriers: number;
}

const CONFLICTS = {
  read: ['write', 'atomic'],
  write: ['write', 'atomic', 'read'],
  atomic: ['write', 'read'],
} as const;

const warpOf = ({ rank }: Access): number => Math.floor(rank / WARP);

/** If any access of one kind races with a later one, so does one of these three. */
interface Witnesses {
  latest: Access;
  ofOtherThread?: Access;
  ofOtherWarp?: Access;
}

function isOrdered(earlier: Access, later: Access): boolean {
  const isSameWarp = warpOf(earlier) === warpOf(later);
  return earlier.rank === later.rank || (isSameWarp && earlier.warpBarriers < later.warpBarriers);
}

/** The accesses to one shared array since the block's last barrier. */
export class AccessLog {
  readonly #elements = new Map<number, Partial<Record<Access['kind'], Witnesses>>>();

  /** Notes an access, and gives an earlier one that it races with. */
  add(offset: number, access: Access): Access | undefined {
    const element = this.#elements.get(offset) ?? {};
    this.#elements.set(offset, element);
    for (const kind of CONFLICTS[access.kind]) {
      const { latest, ofOtherThread, ofOtherWarp } = element[kind] ?? {};
      if (!latest) continue;
      const rival = [latest, ofOtherThread, ofOtherWarp].find(
        (each) => each && !isOrdered(each, access),
      );
      if (rival) return rival;
    }
    const witnesses = element[access.kind] ?? { latest: access };
    const { latest } = witnesses;
    if (latest.rank !== access.rank) witnesses.ofOtherThread = latest;
    if (warpOf(latest) !== warpOf(access)) witnesses.ofOtherWarp = latest;
    witnesses.latest = access;
    element[access.kind] = witnesses;
    return undefined;
  }

  clear(): void {
    this.#elements.clear();
  }
}
