import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { assertNear } from '../dist/checks.js';
import { Lab } from '../dist/harness/lab.js';
import { measureRow, prepareRow } from '../dist/harness/measure.js';
import { runProgram } from '../dist/harness/program.js';
import type { Contender, Row, Trial } from '../dist/harness/row.js';
import { parseOptions } from '../dist/options.js';
import { FASTEST_PEER } from '../dist/report/results.js';
import { allRows } from '../dist/rows/index.js';

const built = (path: string): URL => new URL(`../dist/${path}`, import.meta.url);

function openLab(patienceSeconds = 60): Lab {
  const lab = new Lab({ patienceSeconds, log() {} });
  onTestFinished(() => lab[Symbol.asyncDispose]());
  return lab;
}

async function outcomesOf(contenders: Contender[], rest: Partial<Row> = {}, lab = openLab()) {
  const target = { relation: '<', bounds: { napi: 1, ffi: 1 } } as const;
  const row = {
    id: 'a',
    title: 'A',
    unit: 'ms',
    target,
    method: '',
    rounds: 2,
    warmUps: 1,
  } as const;
  return (await measureRow(await prepareRow(lab, { ...row, contenders, ...rest }))).outcomes;
}

const local = (name: string, trial: Partial<Trial>): Contender => ({
  name,
  prepare: async () => ({ measure: () => 1, verify() {}, ...trial }),
});

const SERVER = `
  import { appendFileSync } from 'node:fs';
  import { setTimeout } from 'node:timers/promises';
  import { serve, takeGpu } from '${built('trials/serve.js')}';
  const sound = { measure: () => 0.25, verify() {} };
  await serve({
    noisy: () => (console.log('{"value": 9}'), sound),
    wrong: () => ({ ...sound, verify() { throw new Error('The result is wrong\\nand more'); } }),
    crashing: () => ({ ...sound, measure() { console.error('Error: boom'); process.exit(3); } }),
    stuck: () => setTimeout(1e6),
    async tuning({ file }) {
      await takeGpu();
      appendFileSync(file, '(');
      await setTimeout(300);
      appendFileSync(file, ')');
      return sound;
    },
  });`;

function served(name: string, trial: string, program = process.execPath): Contender {
  const command = { program, args: ['--input-type=module', '--eval', SERVER] };
  return {
    name,
    prepare: (lab) => lab.prepare(name, command, trial, { file: join(lab.folder, 'turns') }),
  };
}

describe('A row', () => {
  test('is verified before and after, and its contenders take turns in a changing order', async () => {
    let calls = '';
    const noting = (name: string): Contender =>
      local(name, {
        verify() {
          calls += name.toUpperCase();
        },
        measure() {
          calls += name;
          return 1;
        },
      });
    await outcomesOf([...'abc'].map(noting), { warmUps: 2, rounds: 4 });
    expect(calls.match(/.../g)).toEqual(['ABC', 'abc', 'bca', 'cab', 'cba', 'acb', 'bac', 'ABC']);
  });

  test('runs those that share a process back to back, and reports in the given order', async () => {
    const calls: string[] = [];
    const contenders = (['napi', 'ffi', 'napi', 'ffi'] as const).map((backend, at) => ({
      ...local(`${at}`, { measure: () => calls.push(backend) }),
      backend,
    }));
    const outcomes = await outcomesOf(contenders, { warmUps: 0, rounds: 1 });
    expect(calls).toEqual(['ffi', 'ffi', 'napi', 'napi']);
    expect(outcomes.map(({ name }) => name)).toEqual(['0', '1', '2', '3']);
  });

  test('drops the warm-up, and gives times and rates in its unit', async () => {
    const slowing = (): Contender[] => {
      const seconds = [9, 0.002, 0.004];
      return [local('a', { measure: () => seconds.shift() as number })];
    };
    expect(await outcomesOf(slowing())).toEqual([{ name: 'a', samples: [2, 4] }]);
    expect(await outcomesOf(slowing(), { unit: 'GB/s', work: 1e7 })).toEqual([
      { name: 'a', samples: [5, 2.5] },
    ]);
  });

  test('keeps no sample of one that ends up wrong, or gives no time', async () => {
    let verified = 0;
    const verify = (): void => assertNear([verified++ ? Number.NaN : 1], [1], 1e-2);
    expect(await outcomesOf([local('a', { verify }), local('b', { measure: () => 0 })])).toEqual([
      { name: 'a', failure: 'The result is wrong: its relative error is NaN, over 0.01' },
      { name: 'b', failure: 'A round gave 0' },
    ]);
  });

  test('reports each way in which a server fails, and measures the others', async () => {
    const contenders = [
      ...['noisy', 'wrong', 'crashing'].map((trial) => served(trial, trial)),
      served('absent', 'noisy', 'no-such-python'),
    ];
    expect(await outcomesOf(contenders)).toEqual([
      { name: 'noisy', samples: [250, 250] },
      { name: 'wrong', failure: 'The result is wrong' },
      { name: 'crashing', failure: 'It ended with 3: Error: boom' },
      { name: 'absent', failure: 'spawn no-such-python ENOENT' },
    ]);
  });

  test('gives up on one that is not prepared in time', async () => {
    expect(await outcomesOf([served('a', 'stuck')], {}, openLab(0.2))).toEqual([
      { name: 'a', failure: 'It took too long to prepare' },
    ]);
  });

  test('lets one server tune at a time', async () => {
    const lab = openLab();
    await outcomesOf([served('a', 'tuning'), served('b', 'tuning')], {}, lab);
    expect(readFileSync(join(lab.folder, 'turns'), 'utf8')).toBe('()()');
  });
});

describe('A program', () => {
  test('is ended when its time is up', async () => {
    const command = { program: process.execPath, args: ['--eval', 'setTimeout(() => {}, 1e6)'] };
    await expect(runProgram(command, { timeoutMs: 100 })).rejects.toThrow('It ended with SIGKILL');
  });

  test('that is missing does not keep its caller alive', async () => {
    const caller = `
      import { runProgram } from '${built('harness/program.js')}';
      runProgram({ program: 'no-such-python', args: [] }, { timeoutMs: 1e6 })
        .catch(({ code }) => console.log(code));`;
    const args = ['--input-type=module', '--eval', caller];
    expect((await runProgram({ program: process.execPath, args })).text).toBe('ENOENT\n');
  });
});

describe('The command', () => {
  const idsOf = (...args: string[]) => parseOptions(args, allRows)?.rows.map(({ id }) => id);

  test('picks rows by name, and refuses what it does not know', () => {
    expect(idsOf('resnet', 'launch')).toEqual(['launch', 'resnet-1', 'resnet-64']);
    expect(idsOf('start', '--skip', 'start-resnet')).toEqual(['start']);
    expect(idsOf('fused')).toEqual(
      ['chain', 'sum', 'sum-0', 'sum-1', 'softmax', 'transposed'].map((name) => `fused-${name}`),
    );
    expect(idsOf('sizes-upload')).toHaveLength(11);
    expect(() => idsOf('res')).toThrow(/no row res\. The rows: launch, /);
    expect(() => idsOf('gemm', '--skip', 'gemm')).toThrow('Every row is skipped');
    expect(() => idsOf('--patience', 'soon')).toThrow('--patience takes seconds');
  });

  test('has both backends in every row, and every peer that a target names', () => {
    for (const { id, contenders, target } of allRows({})) {
      const ours = contenders.filter(({ name }) => name === 'Warpline');
      expect(
        ours.map(({ backend }) => backend),
        id,
      ).toEqual(['napi', 'ffi']);
      if (target.against && target.against !== FASTEST_PEER)
        expect(
          contenders.map(({ name }) => name),
          id,
        ).toContain(target.against);
    }
  });

  test('writes its files, with a row that cannot run beside one that can', async () => {
    const out = mkdtempSync(join(tmpdir(), 'benchmark-'));
    onTestFinished(() => rmSync(out, { recursive: true }));
    const args = [fileURLToPath(built('main.js')), 'import', 'libocca-translate', '--quick'];
    const { text } = await runProgram({ program: process.execPath, args: [...args, '--out', out] });
    expect(text).toMatch(/Translating .* not measured .*\n.*importing .* [\d.]+ MB, \**m/);
    const { command, rows } = JSON.parse(readFileSync(join(out, 'results.json'), 'utf8'));
    expect(command).toBe('npm run bench -- import libocca-translate --quick');
    expect(rows[1].outcomes[0].samples).toHaveLength(2);
    expect(readFileSync(join(out, 'report.md'), 'utf8')).toContain('No file was given with --okl');
    expect(readFileSync(join(out, 'chart.svg'), 'utf8')).toMatch(/^<svg.*<\/svg>\n$/s);
  });
});
