// A stream's work is counted in epochs. An epoch ends wherever an event is recorded, so another
// stream can wait for the work that it needs, and not for all that has been enqueued since.

/** What a timeline needs of its stream. */
export interface TimelineStream {
  /** Records an event at the end of the stream's work. It goes back through `returnEvent`. */
  recordEvent(): bigint;
  returnEvent(event: bigint): void;
  waitForEvent(event: bigint): void;
}

/** A vector clock: for each stream, the last epoch that comes before some moment. */
export type Clock = ReadonlyMap<Timeline, number>;

interface Checkpoint {
  /** The last that comes before the event. */
  readonly epoch: number;
  readonly event: bigint;
}

/** A wait for an older epoch waits for the oldest of these, which is safe. */
const MOST_CHECKPOINTS = 32;
const FOLLOWED_BEFORE_PRUNING = 64;

/** Tells each stream of a clock that its work up to that moment has ended. */
export function noteReached(clock: Clock): void {
  for (const [timeline, epoch] of clock) timeline.noteEnded(epoch);
}

/** How far one stream's work has come, and what of other streams' work it is ordered after. */
export class Timeline {
  /** That of the work which is enqueued now. */
  epoch = 1;
  /** Whether work has been enqueued that no checkpoint follows and that may not have ended. */
  hasOpenWork = false;
  /** False for a stream that leaves the order of its work to its user. */
  readonly isOrdered: boolean;
  readonly #stream: TimelineStream;
  readonly #checkpoints: Checkpoint[] = [];
  readonly #followed = new Map<Timeline, number>();
  #ended = 0;

  constructor(stream: TimelineStream, isOrdered: boolean) {
    this.#stream = stream;
    this.isOrdered = isOrdered;
  }

  hasEnded(epoch: number): boolean {
    return epoch <= this.#ended;
  }

  /** Whether new work here comes after an epoch of `other`. */
  follows(other: Timeline, epoch: number): boolean {
    return other === this || other.hasEnded(epoch) || epoch <= (this.#followed.get(other) ?? 0);
  }

  /** Orders new work here after an epoch of `other`. The host does not wait. */
  waitFor(other: Timeline, epoch: number): void {
    if (this.follows(other, epoch)) return;
    const checkpoint = other.#checkpoints.find((each) => each.epoch >= epoch) ?? other.checkpoint();
    this.#stream.waitForEvent(checkpoint.event);
    this.#follow(other, checkpoint.epoch);
  }

  /** Ends the epoch with an event that others can wait for. */
  checkpoint(): Checkpoint {
    const checkpoint = { event: this.#stream.recordEvent(), epoch: this.endEpoch() };
    this.hasOpenWork = false;
    if (this.#checkpoints.push(checkpoint) > MOST_CHECKPOINTS) this.#dropOldest();
    return checkpoint;
  }

  /** Gives the epoch of all the work so far, and begins another. */
  endEpoch(): number {
    return this.epoch++;
  }

  /** What comes before an event that has just been recorded here. */
  clock(): Clock {
    return new Map(this.#followed).set(this, this.endEpoch());
  }

  /** Call once the stream has been made to wait for the event of `clock`. */
  noteWaited(clock: Clock): void {
    for (const [other, epoch] of clock) {
      if (!this.follows(other, epoch)) this.#follow(other, epoch);
    }
  }

  /** Call once the work up to `epoch` is known to have ended. */
  noteEnded(epoch: number): void {
    this.#ended = Math.max(this.#ended, epoch);
    while (this.#checkpoints[0] && this.#checkpoints[0].epoch <= epoch) this.#dropOldest();
  }

  #follow(other: Timeline, epoch: number): void {
    const followed = this.#followed.set(other, epoch);
    if (followed.size <= FOLLOWED_BEFORE_PRUNING) return;
    for (const [each, last] of followed) if (each.hasEnded(last)) followed.delete(each);
  }

  #dropOldest(): void {
    this.#stream.returnEvent((this.#checkpoints.shift() as Checkpoint).event);
  }
}
