// A Worker that reads the tokenizer.json of a folder. It answers a text with its tokens, and tokens with their text.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { Tokenizer } from '@huggingface/tokenizers';
import { readJson, Settings } from './settings.ts';

const json = new Settings('tokenizer.json', await readJson(workerData, 'tokenizer.json')).members;
let tokenizer: Tokenizer;
try {
  tokenizer = new Tokenizer(json, {});
} catch (cause) {
  throw new Error(`Cannot use tokenizer.json: ${(cause as Error).message}`, { cause });
}

function decode(tokens: number[]): string {
  // A model's vocabulary may be padded with tokens that have no text.
  const known = tokens.filter((token) => tokenizer.id_to_token(token) !== undefined);
  // Tidying spaces would change text that has been shown already.
  const options = { skip_special_tokens: true, clean_up_tokenization_spaces: false };
  return known.length > 0 ? tokenizer.decode(known, options) : '';
}

const port = parentPort as MessagePort;
port.on('message', (request: string | number[]) =>
  port.postMessage(
    typeof request === 'string' ? Int32Array.from(tokenizer.encode(request).ids) : decode(request),
  ),
);
