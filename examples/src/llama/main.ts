// Continues a text with a Llama model. It needs a GPU.
import { parseArgs } from 'node:util';
import { createArrays } from '@warpline/array';
import { createContext } from '@warpline/cuda';
import { fromUser, runCommand, wholeNumber } from '../command.ts';
import { LLAMA_1B, parseConfig } from './config.ts';
import { createModel } from './model.ts';
import { checkPrompt, generate } from './sequence.ts';
import { readJson } from './settings.ts';
import { NUMBERS, readVocabulary, streamText } from './text.ts';
import { loadWeights, randomWeights } from './weights.ts';

const USAGE = `Usage: node examples/dist/llama/main.js [folder] [--prompt "Once upon a time"] [--tokens 256]
         [--temperature 0.6] [--top-p 0.9] [--seed 1]

Continues the prompt with the Llama model that transformers has saved in the folder.
With no folder it uses random weights in the shape of Llama 3.2 1B.`;

function decimal(option: string, text: string, most: number): number {
  if (/^(\d+\.?\d*|\.\d+)$/.test(text) && Number(text) <= most) return Number(text);
  throw new Error(`--${option} must be a number from 0 to ${most}, not "${text}".`);
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      prompt: { type: 'string', default: 'Once upon a time' },
      tokens: { type: 'string', default: '256' },
      temperature: { type: 'string', default: '0.6' },
      'top-p': { type: 'string', default: '0.9' },
      seed: { type: 'string', default: '1' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) return console.log(USAGE);
  if (positionals.length > 1) throw new Error(`Give one folder at most.\n${USAGE}`);
  const [folder] = positionals.map(fromUser);
  const count = wholeNumber('tokens', values.tokens, 1, 2 ** 30);
  const sampling = {
    temperature: decimal('temperature', values.temperature, 100),
    topP: decimal('top-p', values['top-p'], 1),
    seed: wholeNumber('seed', values.seed, 0, 2 ** 32 - 1),
  };
  const refuse = (cause: Error): never => {
    throw new Error(`Cannot run ${folder}. ${cause.message}`, { cause });
  };

  if (!folder)
    console.error(`No folder was given, so the weights are random (seed ${sampling.seed}).`);
  const config = folder
    ? await readJson(folder, 'config.json').then(parseConfig).catch(refuse)
    : parseConfig(LLAMA_1B);
  async function readPrompt() {
    const vocabulary = folder ? await readVocabulary(folder).catch(refuse) : NUMBERS;
    const prompt = await vocabulary.encode(values.prompt);
    checkPrompt(config, prompt, count);
    return { vocabulary, prompt };
  }
  // The model loads meanwhile. A fault of the folder or the prompt is reported before one of the GPU.
  const reading = readPrompt();
  reading.catch(() => {});
  using gpu = await createContext().catch((error) => reading.then(() => Promise.reject(error)));
  using np = await createArrays({ device: gpu });
  const loading = folder
    ? loadWeights(np, config, folder).catch(refuse)
    : randomWeights(np, config, sampling.seed);
  const [{ vocabulary, prompt }, model] = await Promise.all([
    reading,
    loading.then((weights) => createModel(gpu, np, config, weights)),
  ]);

  const times: number[] = [];
  async function* timed(tokens: AsyncIterable<number>): AsyncGenerator<number> {
    for await (const token of tokens) {
      times.push(performance.now());
      yield token;
    }
  }
  const tokens = timed(generate(model, prompt, count, sampling));
  // A reader such as `head` may close the pipe.
  process.stdout.on('error', () => process.exit(1)).write(values.prompt);
  for await (const text of streamText(vocabulary, prompt, tokens)) process.stdout.write(text);
  process.stdout.write('\n');
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const [start, rest] = [first, last - first].map((ms) => (ms / 1000).toFixed(2));
  const made = times.length === 1 ? '1 token' : `${times.length} tokens`;
  console.error(`${made}: the first ${start} s after the start, and the rest in ${rest} s`);
}

await runCommand(main);
