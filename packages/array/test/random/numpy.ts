// The Python process that holds NumPy's side of each program. `reference/server.py` describes the messages.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { ArrayDType } from '@warpline/array';
import { pythonPath } from '@warpline/testkit';
import {
  type Call,
  type Flat,
  mapLeaves,
  type Outcome,
  operandsOf,
  type Shape,
  Variable,
  Weak,
} from './program.ts';

/** One of our arrays. Its values are there only where the program has read them. */
export interface Observation {
  readonly dtype: ArrayDType;
  readonly shape: Shape;
  readonly values?: Flat | undefined;
}

export interface Verdict {
  /** What is wrong with the first wrong step. */
  readonly fault?: string;
  /** How many elements were compared. */
  readonly compared: number;
  /** How many of those may have any value, such as sums that overflow in some orders only. */
  readonly undetermined: number;
}

type Reply = Outcome & { readonly types: readonly Observation[] };

const spell = (value: number | bigint): string => (Object.is(value, -0) ? '-0' : `${value}`);

function encodeLeaf(leaf: unknown): unknown {
  if (leaf instanceof Variable) return { variable: leaf.name };
  if (typeof leaf === 'bigint') return { bigint: `${leaf}` };
  if (!(leaf instanceof Weak)) return leaf;
  const { value, beside } = leaf;
  const parts =
    typeof value === 'object' ? [value.re, value.im] : [value === !!value ? +value : value];
  return { weak: typeof value, parts: (parts as number[]).map(spell), beside };
}

export class NumPy implements Disposable {
  readonly #child;
  readonly #waiting: { resolve(reply: unknown): void; reject(error: Error): void }[] = [];
  #failure: Error | undefined;
  #programs = 0;

  /** `folder` holds the Python files of the reference. */
  constructor(folder: string) {
    this.#child = spawn(pythonPath, ['-B', join(folder, 'server.py')], {
      stdio: ['pipe', 'pipe', 'inherit'],
      env: { ...process.env, OPENBLAS_NUM_THREADS: '1' },
    });
    createInterface(this.#child.stdout).on('line', (line) => {
      const [reply, waiter] = [JSON.parse(line), this.#waiting.shift()];
      if (reply.error) waiter?.reject(new Error(`The reference failed: ${reply.error}`));
      else waiter?.resolve(reply);
    });
    const fail = (cause: unknown): void => {
      this.#failure ??= new Error(`${pythonPath} has ended: ${cause}`);
      for (const { reject } of this.#waiting.splice(0)) reject(this.#failure);
    };
    this.#child.on('error', fail).on('close', fail).stdin.on('error', fail);
  }

  #ask<R>(request: object, arrays: Iterable<readonly [string, Observation]> = []): Promise<R> {
    if (this.#failure) return Promise.reject(this.#failure);
    const listed = [...arrays];
    const headers = listed.map(([name, { dtype, shape, values }]) => [
      name,
      dtype,
      shape,
      values?.byteLength,
    ]);
    this.#child.stdin.write(`${JSON.stringify({ ...request, arrays: headers })}\n`);
    for (const [, { values }] of listed) {
      if (values)
        this.#child.stdin.write(
          new Uint8Array(values.buffer, values.byteOffset, values.byteLength),
        );
    }
    return new Promise<unknown>((resolve, reject) =>
      this.#waiting.push({ resolve, reject }),
    ) as Promise<R>;
  }

  /** The number of a new program, which has no steps yet. */
  open(): number {
    return this.#programs++;
  }

  /** Adds a step, whose results are called `prefix` or, if they come in a list or object, `prefix_0` and so on. */
  call(program: number, call: Call, prefix: string): Promise<Reply> {
    const inputs = operandsOf([call]).filter(({ values }) => values);
    const args = mapLeaves(call.args, encodeLeaf);
    return this.#ask(
      { action: 'call', program, name: call.name, args, prefix },
      inputs.map((each) => [each.name, each]),
    );
  }

  /** Judges each step, with our values in place of NumPy's as the operands of later ones, and ends the program. */
  judge(program: number, ours: ReadonlyMap<string, Observation>): Promise<Verdict> {
    return this.#ask({ action: 'judge', program }, ours);
  }

  /** Ends a program that has not been judged. */
  async forget(program: number): Promise<void> {
    await this.#ask({ action: 'forget', program });
  }

  [Symbol.dispose](): void {
    this.#child.stdin.end();
  }
}
