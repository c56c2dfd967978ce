/**
 * Lets a few callers go on in each turn of the event loop, in order. Answering a whole batch at once
 * makes one long turn, and the clients' next requests then all arrive in another.
 */
export class Pacer {
  readonly #mostInTurn: number;
  readonly #waiting: (() => void)[] = [];

  constructor(mostInTurn: number) {
    this.#mostInTurn = mostInTurn;
  }

  turn(): Promise<void> {
    if (this.#waiting.length === 0) setImmediate(this.#admit);
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  readonly #admit = (): void => {
    for (const resolve of this.#waiting.splice(0, this.#mostInTurn)) resolve();
    if (this.#waiting.length > 0) setImmediate(this.#admit);
  };
}
