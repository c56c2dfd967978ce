import { alignUp } from '@warpline/core/internal';
import type { BufferId } from './expression.ts';
import { TEMPORARY_ALIGNMENT } from './memory.ts';

/** Where a program's temporary buffers lie in one block of memory. */
export interface Workspace {
  readonly byteLength: number;
  /** In bytes, by the buffer's number. */
  readonly offsets: ReadonlyMap<number, number>;
}

/** Lets a buffer take the place of those that no later step uses. `uses` has each step's buffers. */
export function layOutWorkspace(
  sizes: readonly number[],
  uses: readonly (readonly BufferId[])[],
): Workspace {
  const lastUse = new Map(uses.flatMap((buffers, step) => buffers.map((each) => [each, step])));
  const offsets = new Map<number, number>();
  let live: { buffer: number; start: number; end: number }[] = [];
  let byteLength = 0;
  for (const [step, buffers] of uses.entries()) {
    live = live.filter(({ buffer }) => (lastUse.get(buffer) as number) >= step);
    for (const buffer of buffers) {
      if (typeof buffer === 'string' || offsets.has(buffer)) continue;
      const size = alignUp(sizes[buffer] as number, TEMPORARY_ALIGNMENT);
      const endBefore = (at: number): number => live[at - 1]?.end ?? 0;
      const gap = live.findIndex(({ start }, at) => start - endBefore(at) >= size);
      const place = gap < 0 ? live.length : gap;
      const start = endBefore(place);
      live.splice(place, 0, { buffer, start, end: start + size });
      offsets.set(buffer, start);
      byteLength = Math.max(byteLength, start + size);
    }
  }
  return { byteLength, offsets };
}
