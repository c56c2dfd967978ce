/**
 * Runs `work`, and gives the largest share of its time, from 0 to 1, for which the event loop did
 * not turn. Unlike a time, that hardly depends on how fast or how busy the machine is.
 */
export async function longestStall(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  let [last, longest] = [start, 0];
  const note = (): void => {
    const now = performance.now();
    longest = Math.max(longest, now - last);
    last = now;
  };
  const timer = setInterval(note, 1);
  try {
    await work();
  } finally {
    clearInterval(timer);
  }
  note();
  return longest / (last - start);
}
