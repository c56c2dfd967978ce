// Another thread that needs an idle device can have this one's work held back. See `IdleQueue`.
import type { DeviceUsers } from '@warpline/core/internal';
import { type Barrier, backlog } from '../driver/backlog.ts';
import { capturing } from './capture.ts';
import { poller } from './poller.ts';

/** The other thread may have blocked meanwhile, on something that needs this one's work. */
const LONGEST_HOLD_MS = 10_000;

const pauses = new Map<DeviceUsers, Barrier>();

/** Holds back this thread's calls for as long as `users.areCallsHeld`. */
export function holdForOthers(users: DeviceUsers): void {
  if (capturing.current || pauses.get(users)?.isReleased === false) return;
  const pause = backlog.pause();
  pauses.set(users, pause);
  const deadline = performance.now() + LONGEST_HOLD_MS;
  poller.beginWait();
  poller.watch(pause, {
    isReached: () => pause.isReleased || !users.areCallsHeld || performance.now() > deadline,
    complete: () => {
      poller.endWait();
      pause.release();
    },
  });
}
