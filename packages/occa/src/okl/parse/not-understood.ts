import type { Token } from '../syntax.ts';

/**
 * Thrown where an expression is beyond this compiler. That is an error only if the value is
 * needed on the host, and otherwise a reason to assume the worst; so it carries no costly stack.
 */
export class NotUnderstood {
  readonly at: Token;
  readonly reason: string;

  constructor(at: Token, reason: string) {
    this.at = at;
    this.reason = reason;
  }
}

/** The result of `work`, or undefined if it met something {@link NotUnderstood}. */
export function ifUnderstood<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (thrown) {
    if (thrown instanceof NotUnderstood) return undefined;
    throw thrown;
  }
}
