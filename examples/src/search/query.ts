import { DIMENSIONS } from './corpus.ts';

export const MOST_RESULTS = 32;
const USUAL_RESULTS = 10;
/** Small enough that no score overflows single precision. */
const LARGEST_COMPONENT = 1e30;

/** Asks for the `k` vectors whose inner product with `vector` is largest. */
export interface Query {
  readonly vector: readonly number[];
  readonly k: number;
}

/** The best match comes first. */
export interface Answer {
  readonly ids: readonly number[];
  readonly scores: readonly number[];
}

/** A request that is not served, with the HTTP status that says why. */
export class Refusal extends Error {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;

  constructor(status: number, message: string, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.headers = headers;
  }
}

function parseObject(body: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(body);
  } catch (error) {
    throw new Refusal(400, `The body is not JSON: ${(error as Error).message}`);
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    throw new Refusal(400, 'The body must be an object such as { "vector": [...], "k": 10 }');
  }
  return value as Record<string, unknown>;
}

export function parseQuery(body: string): Query {
  const { vector, k = USUAL_RESULTS, ...others } = parseObject(body);
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw new Refusal(400, `The keys are vector and k, not ${unknown}`);
  if (!Array.isArray(vector) || vector.length !== DIMENSIONS) {
    throw new Refusal(400, `vector must be an array of ${DIMENSIONS} numbers`);
  }
  const bad = vector.findIndex((x) => typeof x !== 'number' || Math.abs(x) > LARGEST_COMPONENT);
  if (bad >= 0) {
    throw new Refusal(400, `vector[${bad}] must be a number within ±${LARGEST_COMPONENT}`);
  }
  if (typeof k !== 'number' || !Number.isInteger(k) || k < 1 || k > MOST_RESULTS) {
    throw new Refusal(400, `k must be an integer from 1 to ${MOST_RESULTS}`);
  }
  return { vector, k };
}
