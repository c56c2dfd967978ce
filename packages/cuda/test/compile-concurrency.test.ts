import { existsSync, readFileSync } from 'node:fs';
import { compile } from '@warpline/cuda';
import { runScript } from '@warpline/testkit';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { textOf } from './support.ts';

/** What every script and Worker starts with. A number of five digits shows in the PTX. */
const SET_UP = `
  const { compile, link } = await import(${JSON.stringify(new URL('../dist/index.js', import.meta.url))});
  await (await import(${JSON.stringify(new URL('../dist/raw.js', import.meta.url))})).resolveBackend();
  const { Worker, parentPort } = await import('node:worker_threads');
  const { once } = await import('node:events');
  const { readdirSync, readFileSync } = await import('node:fs');
  const { setTimeout: sleep } = await import('node:timers/promises');
  const arch = 'sm_90';
  const storing = (value, options) =>
    compile('__global__ void k(int* x) { *x = ' + value + '; }', { arch, output: 'ptx', cache: false, ...options });
  const stored = ({ bytes }) => Number(/\\b7\\d{4}\\b/.exec(Buffer.from(bytes).toString()));
  const linked = async (value) => stored(await link([await storing(value, { output: 'ltoir' })], { arch, output: 'ptx' }));
  const slow = (options) => compile(
    '__global__ void k(float* x) { _Pragma("unroll") for (int i = 0; i < 25; i++) x[i] = sinf(x[i + 1]); }',
    { arch, ...options });
  const children = () => readdirSync('/proc/self/task').flatMap((task) => {
    try { return readFileSync('/proc/self/task/' + task + '/children', 'utf8').match(/\\d+/g) ?? []; } catch { return []; }
  });`;

const worker = (body) =>
  `new Worker(${JSON.stringify(`(async () => { ${SET_UP} ${body} })()`)}, { eval: true, execArgv: [] })`;

const childLists = {
  missing: existsSync(`/proc/self/task/${process.pid}/children`)
    ? undefined
    : "Linux's lists of children",
  optionalInCi: true,
};

function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

const runOn = (backend) => (body) =>
  runScript(`${SET_UP} ${body}`, { env: { WARPLINE_BACKEND: backend } });
const quietly = (stdout, status = 0) => ({ status, stdout, stderr: '' });

describeBackends('compiling', [needs.nvrtc], (backend) => {
  const run = runOn(backend);

  test('64 at once each get their own code, or their own error', async () => {
    const values = Array.from({ length: 64 }, (_, index) => 70000 + index);
    const isBad = (value) => value % 16 === 5;
    const results = await Promise.all(
      values.map((value) =>
        compile(`__global__ void k${value}(int* x) { *x = ${isBad(value) ? 'v' : ''}${value}; }`, {
          arch: 'sm_90',
          output: 'ptx',
          cache: false,
          backend,
        }).then(
          (code) => `${code.kernels[0].name} stores ${/ 7\d{4};/.exec(textOf(code))}`,
          (error) => error.diagnostics[0].message,
        ),
      ),
    );
    expect(results).toEqual(
      values.map((value) =>
        isBad(value) ? `identifier "v${value}" is undefined` : `k${value} stores  ${value};`,
      ),
    );
  });

  test('three Workers are right while a fourth is terminated mid-compile', async () => {
    const busy = (base) =>
      worker(
        `parentPort.postMessage((await Promise.all([0, 1, 2].map((n) => storing(${base} + n)))).map(stored));`,
      );
    const outcome = await run(`
      const doomed = ${worker(`await storing(70000); const work = slow({ cache: false }); await sleep(30);
        parentPort.postMessage('busy'); await work; await sleep(1e5);`)};
      const others = [${[70010, 70020, 70030].map(busy)}].map((each) => once(each, 'message'));
      await once(doomed, 'message');
      await doomed.terminate();
      console.log(...(await Promise.all(others)).flat(2), stored(await storing(70040)));`);
    expect(outcome).toEqual(
      quietly('70010 70011 70012 70020 70021 70022 70030 70031 70032 70040\n'),
    );
  });

  test('process.exit mid-compile, here and in a Worker, gives its code', async () => {
    const start =
      "await storing(70000); slow({ cache: false }).then(() => console.log('too soon'));";
    const outcome = await run(`
      await storing(70000);
      await once(${worker(`${start} await sleep(10); parentPort.postMessage('busy');`)}, 'message');
      slow({ cache: false }); await sleep(20); process.exit(7);`);
    expect(outcome).toEqual(quietly('', 7));
  });
});

describeBackends('linking', [needs.nvrtc, needs.nvJitLink, childLists], (backend) => {
  const run = runOn(backend);
  const REFUSE = `await link([await storing(70000, { arch: 'sm_80', output: 'cubin', relocatable: true })], { arch })
    .catch((error) => error.functionName)`;

  test('a refused cubin holds up no other thread, and no process is left behind', async () => {
    const outcome = await run(`
      const first = ${worker(`parentPort.postMessage(${REFUSE});`)};
      const [[refusal]] = await Promise.all([once(first, 'message'), once(first, 'exit')]);
      console.log(refusal, ${REFUSE});
      const second = ${worker('parentPort.postMessage(await linked(70001));')};
      const [[value]] = await Promise.all([once(second, 'message'), once(second, 'exit')]);
      console.log(value, children().length, await linked(70002));`);
    expect(outcome).toEqual(quietly('nvJitLinkAddData nvJitLinkAddData\n70001 0 70002\n'));
  });

  test('messages of `node --watch` are not taken for replies', async () => {
    const body = "process.env.WATCH_REPORT_DEPENDENCIES = '1'; console.log(await linked(70001));";
    expect(await run(body)).toEqual(quietly('70001\n'));
  });

  /** Stops the child, so that the next link lasts for as long as the test needs. */
  const MID_LINK = `
    const input = await storing(70000);
    await link([input], { arch });
    const [child] = children();
    process.kill(child, 'SIGSTOP');
    const pending = link([input], { arch });
    await sleep(20);`;

  test('a crash of nvJitLink is an error, and the next link works', async () => {
    const { stdout } = await run(`${MID_LINK}
      process.kill(child, 'SIGKILL');
      console.log(await pending.catch((error) => error.code + ' ' + error.message), await linked(70001));`);
    expect(stdout).toMatch(/^LINK_FAILED .*ended with SIGKILL while linking kernel\.cu.* 70001\n$/);
  });

  test.each([
    ['process.exit(7)', 7],
    ["process.kill(process.pid, 'SIGKILL')", 'SIGKILL'],
  ])('%s mid-link ends at once, and so does the link', async (ending, expected) => {
    const { status, stdout } = await run(`${MID_LINK} console.log(child); ${ending};`);
    const child = Number(stdout);
    expect([status, isRunning(child)]).toEqual([expected, true]);
    process.kill(child, 'SIGCONT');
    await expect.poll(() => isRunning(child), { timeout: 30_000 }).toBe(false);
  });

  test('a Worker can be terminated mid-link', async () => {
    const outcome = await run(`
      const doomed = ${worker(`const input = await storing(70000); link([input], { arch });
        while (children().length === 0) await sleep(1);
        parentPort.postMessage(children()[0]); await sleep(1e5);`)};
      const [child] = await once(doomed, 'message');
      await doomed.terminate();
      while (!/\\) Z /.test(readFileSync('/proc/' + child + '/stat', 'utf8'))) await sleep(5);
      console.log(await linked(70001));`);
    expect(outcome).toEqual(quietly('70001\n'));
  });
});
