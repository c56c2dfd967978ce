// How the example reads a model's folder. None of it needs a GPU.
import { join } from 'node:path';
import { createArrays } from '@warpline/array';
import { runNode } from '@warpline/testkit';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { describe, expect, test } from 'vitest';
import { parseConfig } from '../../dist/llama/config.js';
import { readJson } from '../../dist/llama/settings.js';
import { readVocabulary, streamText } from '../../dist/llama/text.js';
import { loadWeights } from '../../dist/llama/weights.js';
import { arraysOf, folderWith, TOKENIZER, weightsFor } from './folders.ts';
import { SMALL } from './models.ts';

describe('config.json', () => {
  // What LlamaRotaryEmbedding of transformers 5.18 has.
  test.each([
    ['default', {}, [1, 0.2114742, 0.04472136, 0.009457416], 1],
    ['dynamic', { factor: 2 }, [1, 0.2114742, 0.04472136, 0.009457416], 1],
    ['linear', { factor: 4 }, [0.25, 0.05286856, 0.01118034, 0.002364354], 1],
    [
      'llama3',
      { factor: 8, low_freq_factor: 1, high_freq_factor: 4, original_max_position_embeddings: 64 },
      [1, 0.09761663, 0.00559017, 0.001182177],
      1,
    ],
    [
      'yarn',
      { factor: 4, original_max_position_embeddings: 256 },
      [1, 0.1586057, 0.02236068, 0.002364354],
      1.1386294,
    ],
  ])(
    'gives the rotary frequencies of %s, in each of its forms',
    (type, scaling, frequencies, amplitude) => {
      for (const form of [
        { rope_parameters: { rope_type: type, rope_theta: 500, ...scaling } },
        { rope_theta: 500, rope_scaling: { rope_type: type, ...scaling } },
        { rope_theta: 500, rope_scaling: { type, ...scaling }, rope_parameters: null },
      ]) {
        expect(parseConfig({ ...SMALL, head_dim: 8, ...form }).rotary).toEqual({
          frequencies: frequencies.map((each) => expect.closeTo(each, 6)),
          amplitude: expect.closeTo(amplitude, 6),
        });
      }
    },
  );

  test('may have a byte order mark, CRLF, and null for a default', async () => {
    const json = {
      ...SMALL,
      head_dim: null,
      num_key_value_heads: null,
      hidden_size: 64,
      rope_scaling: null,
    };
    const text = `\ufeff${JSON.stringify(json, null, 2).replaceAll('\n', '\r\n')}`;
    const config = parseConfig(await readJson(folderWith({ 'config.json': text }), 'config.json'));
    expect(config).toMatchObject({ headWidth: 16, keyHeads: 4, isTied: false });
  });

  test.each([
    [{ model_type: 'gpt2' }, 'model_type in config.json must be "llama", but is "gpt2"'],
    [{ hidden_act: 'gelu' }, /hidden_act .* but is "gelu"/],
    [{ attention_bias: true }, /attention_bias .* must be false/],
    [{ quantization_config: { bits: 4 } }, /Quantized/],
    [{ hidden_size: 50 }, /hidden_size .* a multiple of 8 up to 65536, but is 50/],
    [{ num_hidden_layers: 1e9 }, /num_hidden_layers .* up to 1024/],
    [{ vocab_size: undefined }, /vocab_size .* but is missing/],
    [{ vocab_size: '389' }, /vocab_size .* a positive number/],
    [{ num_key_value_heads: 3 }, /a divisor of 4/],
    [{ partial_rotary_factor: 0.5 }, /partial_rotary_factor/],
    [{ rope_parameters: { rope_type: 'longrope' } }, /rope_parameters .* but is "longrope"/],
    [{ rope_scaling: { type: 'linear' } }, /factor in rope_scaling .* missing/],
  ])('is refused with %j', (changes, reason) => {
    expect(() => parseConfig({ ...SMALL, ...changes })).toThrow(reason);
  });
});

describeWith('The weights', [needs.compiler], () => {
  const NORM = 'model.norm.weight';
  const INDEX = 'model.safetensors.index.json';

  test('are read from shards, and an untied head too', async () => {
    using np = await createArrays({ device: 'cpu' });
    const values = weightsFor(SMALL);
    const { [NORM]: gains, ...rest } = arraysOf(np, values);
    const files = Object.keys(values).map((name) => [
      name,
      name === NORM ? 'b.safetensors' : 'a.safetensors',
    ]);
    const folder = folderWith({ [INDEX]: { weight_map: Object.fromEntries(files) } });
    await np.save(join(folder, 'a.safetensors'), rest);
    await expect(loadWeights(np, parseConfig(SMALL), folder)).rejects.toThrow(/b\.safetensors/);
    await np.save(join(folder, 'b.safetensors'), { [NORM]: gains });
    const weights = await loadWeights(np, parseConfig(SMALL), folder);
    expect(await weights.gains.read()).toEqual(values[NORM].values);
    expect(await weights.head.read()).toEqual(values['lm_head.weight'].values);
  });

  test('are refused where they are absent or do not fit', async () => {
    using np = await createArrays({ device: 'cpu' });
    const refusal = (folder: string) => expect(loadWeights(np, parseConfig(SMALL), folder)).rejects;
    await refusal(folderWith({ 'pytorch_model.bin': '' })).toThrow(/Only safetensors/);
    await refusal(
      folderWith({ 'model.safetensors': 'version https://git-lfs.github.com/spec/v1' }),
    ).toThrow(/Git LFS/);
    await refusal(folderWith({ [INDEX]: { weight_map: { a: '../a' } } })).toThrow(/a file's name/);
    const { [NORM]: _, ...rest } = arraysOf(np, weightsFor(SMALL));
    for (const [more, reason] of [
      [{}, 'model.norm.weight is missing'],
      [
        { [NORM]: np.asarray(new Float32Array(5)) },
        'has the shape [5], but config.json implies [48]',
      ],
      [{ [NORM]: np.asarray(new Int8Array(48)) }, 'holds i8'],
    ]) {
      const folder = folderWith({});
      await np.save(join(folder, 'model.safetensors'), { ...rest, ...more });
      await refusal(folder).toThrow(reason);
    }
  });
});

describe('The text', () => {
  async function piecesOf(files: object, tokensOf: (encode) => number[]): Promise<string[]> {
    const vocabulary = await readVocabulary(folderWith({ 'tokenizer.json': TOKENIZER, ...files }));
    const tokens = await tokensOf(async (text: string) => [...(await vocabulary.encode(text))]);
    const pieces: string[] = [];
    for await (const piece of streamText(vocabulary, await vocabulary.encode('a'), tokens))
      pieces.push(piece);
    return pieces;
  }

  test('comes in whole characters, with its spaces and without special tokens', async () => {
    const pieces = await piecesOf({}, async (encode) => [
      ...(await encode('a🙂大 .')),
      1,
      ...(await encode('aé')).slice(0, -1),
    ]);
    expect(pieces).toEqual([' a', '🙂', '大', ' ', '.', ' a', '\ufffd']);
  });

  test('leaves out a token that the tokenizer lacks', async () => {
    const tokenizer = {
      ...TOKENIZER,
      added_tokens: [],
      model: { ...TOKENIZER.model, unk_token: null },
    };
    expect(await piecesOf({ 'tokenizer.json': tokenizer }, () => [300, 4])).toEqual(['a']);
  });

  test('ends at an end token of generation_config.json, or else of config.json', async () => {
    const [config, tokens] = [{ 'config.json': { eos_token_id: 2 } }, () => [5, 3, 4, 2, 5]];
    expect(await piecesOf(config, tokens)).toEqual([' a', ' ', 'a']);
    const both = { ...config, 'generation_config.json': { eos_token_id: [4, 2] } };
    expect(await piecesOf(both, tokens)).toEqual([' a', ' ']);
  });
});

describe('The command', () => {
  const whole = { 'config.json': SMALL, 'tokenizer.json': TOKENIZER };
  test.each([
    [{}, [], /^Cannot run .*Cannot read config\.json: ENOENT/],
    [{ 'config.json': '{' }, [], /Cannot read config\.json: .*JSON/],
    [{ 'config.json': SMALL, 'tokenizer.model': '' }, [], /Cannot read tokenizer\.json/],
    [{ ...whole, 'tokenizer.json': {} }, [], /Cannot use tokenizer\.json/],
    [whole, ['--tokens', '1024'], /context has 1024 tokens, too few/],
    [whole, ['--prompt', ''], /prompt has no tokens/],
    [{ ...whole, 'config.json': { ...SMALL, vocab_size: 8 } }, [], /not among the model's 8/],
    [whole, ['--top-p', '1.5'], /--top-p must be a number from 0 to 1/],
  ])('says why it cannot run, in one line (%#)', async (files, args, reason) => {
    const main = join(import.meta.dirname, '../../dist/llama/main.js');
    const outcome = await runNode([main, folderWith(files), ...args]);
    expect(outcome).toMatchObject({ status: 1, stdout: '', stderr: expect.stringMatching(reason) });
    expect(outcome.stderr.trim()).not.toContain('\n');
  });
});
