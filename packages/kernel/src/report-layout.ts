// The records in page-locked memory through which kernels report to the host, in 64-bit words.
// A record is its state, the number of its site, and then its values.

export const RECORD_WORDS = 32;
/** A failure's values begin with its block's and its thread's coordinates. */
export const COORDINATES = 6;

/** A number is its double. The values that are no numbers follow each other among the NaNs. */
export const BOXED = [false, true, undefined] as const;
export const FIRST_BOXED = 0x7ffc_b0ed_0000_0000n;

/** The states of the one record for a failure. The host sets it back to 0. */
export const CLAIMED = 1;
export const WRITTEN = 2;

/** The log is a ring of records, each of which has its line's number plus 1 as its state. */
export const LOG_LINES = 4096;
/** Words before the ring. The device's and the host's are in different cache lines. */
export const LOG_HEADER = { begun: 0, taken: 16, isFull: 32, words: 64 };
