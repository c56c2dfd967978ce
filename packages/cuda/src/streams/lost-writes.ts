// Work that was held back and is then refused fails the context's next wait, which may be another
// request's. So the failure also stays with what that work was to write, and with what the work held
// back behind it computes from that. The next use of each such array throws it.
import { backlog } from '../driver/backlog.ts';
import type { Accesses } from './usage.ts';

/** Call after enqueueing work that has been held back. `before` is what `backlog.lastCall` was before it. */
export function followHeldWork({ reads, writes }: Accesses, before: number): void {
  if (backlog.owner) return;
  backlog.add(() => {
    const { lastFailure } = backlog;
    // A plan's workspace carries nothing from one run to the next.
    const results = writes.filter(({ usage }) => !usage.isExclusive);
    const error =
      lastFailure && lastFailure.position > before
        ? lastFailure.error
        : [...reads, ...results].find(({ usage }) => usage.lostWrite)?.usage.lostWrite;
    if (!error) return;
    for (const { usage } of results) {
      usage.lostWrite = error;
      usage.invalidate();
    }
  });
}
