// From text to tokens and back, by the tokenizer.json of a model's folder.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { readJson, Settings } from './settings.ts';

/** Await each call before the next. */
export interface Vocabulary {
  encode(text: string): Promise<Int32Array>;
  decode(tokens: number[]): Promise<string>;
  /** The tokens that end a text. */
  readonly ends: readonly unknown[];
}

/** For random weights: a prompt's tokens are its bytes, and new ones are shown as their numbers. */
export const NUMBERS: Vocabulary = {
  encode: async (text) => Int32Array.from(Buffer.from(text)),
  decode: async (tokens) => tokens.map((token) => ` ${token}`).join(''),
  ends: [],
};

/** A large tokenizer takes as long to read as the weights do, so it has a thread of its own. */
export async function readVocabulary(folder: string): Promise<Vocabulary> {
  const settings = async (file: string): Promise<Settings> =>
    new Settings(file, existsSync(join(folder, file)) ? await readJson(folder, file) : {});
  const generation = await settings('generation_config.json');
  const { members } = generation.has('eos_token_id') ? generation : await settings('config.json');
  const worker = new Worker(new URL('./tokenizer.js', import.meta.url), { workerData: folder });
  async function ask<Answer>(request: string | number[]): Promise<Answer> {
    worker.ref();
    worker.postMessage(request);
    const [answer] = await once(worker, 'message');
    worker.unref();
    return answer;
  }
  // Its first answer shows that it could read the file.
  await ask([]);
  return { encode: ask, decode: ask, ends: [members.eos_token_id].flat() };
}

/**
 * Yields the text of `tokens` up to an end token, in whole characters. A token's text depends on what is
 * before it, such as for a leading space, so each piece is decoded behind the one before.
 */
export async function* streamText(
  { decode, ends }: Vocabulary,
  prompt: Int32Array,
  tokens: AsyncIterable<number>,
): AsyncGenerator<string> {
  let [before, held]: [number[], number[]] = [[...prompt], []];
  const heldText = async (): Promise<string> =>
    (await decode([...before, ...held])).slice((await decode(before)).length);
  for await (const token of tokens) {
    if (ends.includes(token)) break;
    held.push(token);
    const text = await heldText();
    if (text === '' || text.endsWith('\ufffd')) continue;
    [before, held] = [held, []];
    yield text;
  }
  if (held.length > 0) yield await heldText();
}
