import { fork } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { runNode } from '@warpline/testkit';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Batcher, MOST_IN_BATCH, MOST_WAITING } from '../dist/search/batcher.js';
import { CORPUS_SIZE, DIMENSIONS, loadCorpus, randomValues } from '../dist/search/corpus.js';
import { listen } from '../dist/search/http.js';
import { exactScores, faultIn } from '../dist/search/load/reference.js';
import { breachesIn } from '../dist/search/load/samples.js';
import { Pacer } from '../dist/search/pacer.js';
import { routesFor } from '../dist/search/routes.js';

const program = (name: string) => join(import.meta.dirname, '../dist/search', name);
const vector = [...randomValues('test', DIMENSIONS)];

async function ask(url: string, method = 'GET', body?: unknown) {
  const response = await fetch(url, {
    method,
    body: typeof body === 'object' ? JSON.stringify(body) : (body as string),
  });
  return { status: response.status, headers: response.headers, body: await response.json() };
}

function ranking(query: number[]) {
  const exact = exactScores(query);
  const order = [...exact.keys()].sort((a, b) => exact[b] - exact[a]);
  return (...ranks: number[]) => ({
    ids: ranks.map((rank) => order[rank]),
    scores: ranks.map((rank) => Math.fround(exact[order[rank]])),
  });
}

test('the pacer lets a few go on in each turn, in order', async () => {
  const pacer = new Pacer(2);
  const admitted: number[] = [];
  for (const index of [0, 1, 2, 3, 4]) void pacer.turn().then(() => admitted.push(index));
  for (const expected of [2, 4, 5]) {
    await new Promise(setImmediate);
    expect(admitted).toEqual([0, 1, 2, 3, 4].slice(0, expected));
  }
});

describe('the judge of answers', () => {
  const answer = ranking(vector);
  const best = answer(0, 1, 2);

  test.each([
    [undefined, best],
    [expect.stringMatching(/3 different/), answer(0, 1)],
    [expect.stringMatching(/3 different/), answer(0, 1, 1)],
    [expect.stringMatching(/leaves out/), answer(0, 1, 3)],
    [expect.stringMatching(/better than/), answer(1, 0, 2)],
    [expect.stringMatching(/the score of/), { ...best, ids: [-1, ...best.ids.slice(1)] }],
    [expect.stringMatching(/the score of/), { ...best, scores: best.scores.map((x) => x + 2e-4) }],
  ])('case %#', (fault, given) => {
    expect(faultIn({ vector, k: 3 }, given)).toEqual(fault);
  });

  test('lets a near-tie fall either way', () => {
    // Between two queries with different winners lies one at which the winners are level.
    const other = randomValues('other', DIMENSIONS);
    const mix = (share: number) => vector.map((x, axis) => (1 - share) * x + share * other[axis]);
    let [low, high] = [0, 1];
    while (high - low > 1e-8) {
      const middle = (low + high) / 2;
      if (ranking(mix(middle))(0).ids[0] === best.ids[0]) low = middle;
      else high = middle;
    }
    expect(faultIn({ vector: mix(low), k: 1 }, ranking(mix(low))(1))).toBeUndefined();
  });
});

describe('the judge of figures', () => {
  const MiB = 2 ** 20;
  const run = (change: (step: number) => object, steps = 9) =>
    Array.from({ length: steps }, (_, step) => ({
      answered: 1000 * step,
      rssBytes: 100 * MiB * Math.min(step, 2),
      poolLiveBytes: 0,
      poolReservedBytes: 0,
      deviceUsedBytes: 0,
      eventLoopDelayMs: { p99: 4.9 },
      ...change(step),
    }));

  test.each([
    [/^$/, run(() => ({}))],
    [/^$/, run((step) => ({ deviceUsedBytes: step, processDeviceBytes: 0 }))],
    [/^RSS grew by 12/, run((step) => ({ rssBytes: 2 * MiB * step }))],
    [/^The pool grew/, run((step) => ({ poolReservedBytes: step }))],
    [/^The process's device memory grew/, run((step) => ({ processDeviceBytes: step }))],
    [/^The whole GPU's used memory grew/, run((step) => ({ deviceUsedBytes: step }))],
    [/^8 bytes of arrays/, run((step) => ({ poolLiveBytes: step }))],
    [/^The p99/, run(() => ({ eventLoopDelayMs: { p99: 5 } }))],
    [/too short/, run(() => ({}), 2)],
  ])('says %s', (breach, samples) => {
    expect(breachesIn(samples).join()).toMatch(breach);
  });
});

describe('the server, over a lane that echoes', () => {
  const echo = async (queries) => queries.map(({ k }) => ({ ids: [k], scores: [] }));

  async function serve(lane = echo) {
    const gpu = { healthy: true, fault: undefined, device: { name: 'None' }, backend: {} };
    const batcher = new Batcher([lane]);
    const server = await listen(0, routesFor(gpu, batcher));
    onTestFinished(() => server[Symbol.asyncDispose]());
    const search = (body: unknown = { vector }) => ask(`${server.url}/search`, 'POST', body);
    return { gpu, batcher, server, search };
  }

  /** A lane that answers nothing until it is opened. */
  function gate() {
    let open = (): void => {};
    const opened = new Promise<void>((resolve) => {
      open = resolve;
    });
    return { open, lane: vi.fn((queries) => opened.then(() => echo(queries))) };
  }

  test.each([
    [400, /not JSON/, '{'],
    [400, /must be an object/, 'null'],
    [400, /array of 64 numbers/, { vector: [1] }],
    [400, /vector\[3\] must be a number/, { vector: vector.with(3, '1') }],
    [400, /vector\[0\] must be a number/, `{"vector":[1e999,${vector.slice(1)}]}`],
    [400, /not K/, { vector, K: 1 }],
    ...[0, 33, 1.5, '2', null].map((k) => [400, /k must be an integer/, { vector, k }]),
    [413, /at most 16384 bytes/, ' '.repeat(1e6)],
  ])('answers %i %s, and goes on', async (status, error, body) => {
    const { search } = await serve();
    expect(await search(body)).toMatchObject({
      status,
      body: { error: expect.stringMatching(error) },
    });
    expect(await search()).toMatchObject({ status: 200, body: { ids: [10] } });
  });

  test('names its paths and methods', async () => {
    const { server } = await serve();
    expect(await ask(`${server.url}/`)).toMatchObject({
      status: 404,
      body: { error: 'The paths are /search, /health, /metrics' },
    });
    const { status, headers } = await ask(`${server.url}/search`);
    expect([status, headers.get('allow')]).toEqual([405, 'POST']);
  });

  test('refuses what would overfill its queue, and answers the rest in batches', async () => {
    const { lane, open } = gate();
    const { batcher, search } = await serve(lane);
    const ks = Array.from({ length: MOST_IN_BATCH + MOST_WAITING }, (_, index) => index);
    const enqueue = (k: number) => batcher.search({ vector, k });
    const running = ks.slice(0, MOST_IN_BATCH).map(enqueue);
    await vi.waitFor(() => expect(lane).toHaveBeenCalled());
    const waiting = ks.slice(MOST_IN_BATCH).map(enqueue);
    const { status, headers } = await search();
    expect([status, headers.get('retry-after')]).toEqual([503, '1']);
    open();
    expect((await Promise.all([...running, ...waiting])).flatMap(({ ids }) => ids)).toEqual(ks);
    expect(lane).toHaveBeenCalledTimes(ks.length / MOST_IN_BATCH);
    expect((await search()).status).toBe(200);
  });

  test('outlives a failed batch and a client that hangs up, and reports a fault', async () => {
    const log = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    const { gpu, server, search } = await serve(vi.fn(echo).mockRejectedValueOnce(new Error('no')));
    const socket = connect(Number(new URL(server.url).port), '127.0.0.1');
    await text(socket.end('POST /search HTTP/1.1\r\nhost: x\r\ncontent-length: 9\r\n\r\n{'));
    expect([(await search()).status, (await search()).status]).toEqual([500, 200]);
    expect(log.mock.calls).toEqual([[new Error('no')]]);
    Object.assign(gpu, { healthy: false, fault: new Error('an illegal address') });
    const refusal = { status: 503, body: { error: 'The GPU has faulted: an illegal address' } };
    expect([await ask(`${server.url}/health`), await search()]).toMatchObject([refusal, refusal]);
  });

  test('finishes what has begun when it shuts down, and takes no more', async () => {
    const { lane, open } = gate();
    const { server, search } = await serve(lane);
    const begun = search();
    await vi.waitFor(() => expect(lane).toHaveBeenCalled());
    const closed = server[Symbol.asyncDispose]();
    await expect(search()).rejects.toMatchObject({ cause: { code: 'ECONNREFUSED' } });
    open();
    const { status, headers } = await begun;
    expect([status, headers.get('connection')]).toEqual([200, 'close']);
    await closed;
  });
});

describeBackends('on the GPU', [needs.gpu, needs.cublas, needs.nvrtc], (backend) => {
  const env = { WARPLINE_BACKEND: backend };

  test('every answer of a short load is right', async () => {
    const args = [program('load/main.js'), '--requests', '2000', '--answers-only'];
    expect(await runNode(args, { env })).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(RegExp(`${backend} backend[^]*\n2000 of 2000 answers agree`)),
      stderr: '',
    });
  });

  test('it is healthy, gets extreme queries and ties right, and stops at SIGINT', async () => {
    const options = { env: { ...process.env, ...env }, execArgv: [], silent: true };
    const service = fork(program('main.js'), ['--port', '0'], options);
    onTestFinished(() => void service.kill('SIGKILL'));
    const outcome = Promise.all([once(service, 'exit'), text(service.stderr)]);
    const [url] = await Promise.race([once(service, 'message'), outcome]);
    expect(await ask(`${url}/health`)).toMatchObject({ status: 200, body: { backend } });
    const search = async (query) => (await ask(`${url}/search`, 'POST', query)).body;
    for (const scale of [1e30, -1e-20]) {
      const query = { vector: vector.map((x) => scale * x), k: 32 };
      expect(faultIn(query, await search(query))).toBeUndefined();
    }
    const last = [...loadCorpus().subarray(-DIMENSIONS)];
    expect((await search({ vector: last, k: 1 })).ids).toEqual([CORPUS_SIZE - 1]);
    const zeros = Array(DIMENSIONS).fill(0);
    expect(await search({ vector: zeros, k: 3 })).toEqual({ ids: [0, 1, 2], scores: [0, 0, 0] });
    service.kill('SIGINT');
    expect(await outcome).toEqual([[0, null], '']);
  });
});
