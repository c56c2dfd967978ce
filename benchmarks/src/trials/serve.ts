// The Node side of harness/protocol.ts. Each module of this folder that calls `serve` is a server.
import { writeSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { REPLY_DESCRIPTOR, type Reply, type Request } from '../harness/protocol.ts';
import type { Trial } from '../harness/row.ts';

/** Prepares a trial from the parameters of its row. */
type Preparation = (parameters: never) => Trial | Promise<Trial>;

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const send = (reply: Reply): void => void writeSync(REPLY_DESCRIPTOR, `${JSON.stringify(reply)}\n`);

/** Hardware and versions, which a server fills in as it learns them. */
export const platform: Record<string, string> = {};

/** Waits until no other process is tuning. None starts before this preparation has ended. */
export async function takeGpu(): Promise<void> {
  send({ wantsGpu: true });
  await lines.next();
}

export async function serve(preparations: Readonly<Record<string, Preparation>>): Promise<never> {
  const trials: Trial[] = [];
  async function answer(request: Request): Promise<unknown> {
    if (request.do === 'prepare') {
      const prepare = preparations[request.trial];
      if (!prepare) throw new Error(`There is no trial ${request.trial}`);
      return trials.push(await prepare(request.parameters as never)) - 1;
    }
    return 'id' in request ? (trials[request.id] as Trial)[request.do]() : platform;
  }
  for await (const line of lines) {
    try {
      send({ value: await answer(JSON.parse(line)) });
    } catch (error) {
      console.error(error);
      send({ error: (error as Error).message });
    }
  }
  process.exit();
}
