// What a save leaves on the disk, what both calls refuse, and what they cost.
import * as fs from 'node:fs';
import { createArrays } from '@warpline/array';
import { createContext } from '@warpline/cuda';
import { longestStall, randomBytes } from '@warpline/testkit';
import { describeBackends, describeWith, needs } from '@warpline/testkit/vitest';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  allocatedBytes,
  at,
  bytesOf,
  folder,
  np,
  openFiles,
  python,
  useArraysAndFolder,
  written,
} from './support.ts';

const KINDS = ['npy', 'safetensors', 'npz', 'deflated.npz'];
const MEBIBYTE = 2 ** 20;

const save = (arrays, path, x, options = {}) =>
  arrays.save(path, path.endsWith('npy') ? x : { x }, {
    compress: path.endsWith('deflated.npz'),
    ...options,
  });

async function load(arrays, path, options = {}) {
  const loaded = await arrays.load(path, options);
  return path.endsWith('npy') ? loaded : loaded.x;
}

/** Runs `intervene` before the third call of a method of all objects like `sample`. */
function onThirdCall(sample: object, method: string, intervene: () => void): void {
  const prototype = Object.getPrototypeOf(sample);
  const original = prototype[method];
  let calls = 0;
  const spy = vi.spyOn(prototype, method).mockImplementation(function (this: unknown, ...args) {
    if (++calls === 3) intervene();
    return original.apply(this, args);
  });
  onTestFinished(() => spy.mockRestore());
}

describeWith('saving and loading', [needs.compiler], () => {
  useArraysAndFolder();
  const large = () => np.asarray(new Uint8Array(32 * MEBIBYTE));

  test('a lazy array is saved though it is disposed at once, and nothing stays behind', async () => {
    const before = allocatedBytes();
    const x = np.arange(3000);
    const saving = np.save(at('lazy.npz'), { x, again: x });
    x.dispose();
    await saving;
    expect([allocatedBytes(), openFiles()]).toEqual([before, []]);
    using again = (await np.load(at('lazy.npz'), { names: ['again'] })).again;
    expect(Array.from(await again.read(), Number)).toEqual([...Array(3000).keys()]);
  });

  test('a save follows links, and keeps the mode', async () => {
    fs.chmodSync(written('target.npy', 'old'), 0o660);
    fs.symlinkSync('target.npy', at('link.npy'));
    fs.symlinkSync('future.npy', at('dangling.npy'));
    for (const name of ['link.npy', 'dangling.npy']) {
      await np.save(at(name), np.asarray([4]));
      expect(await (await np.load(at(fs.readlinkSync(at(name))))).toArray()).toEqual([4]);
    }
    expect(fs.statSync(at('target.npy')).mode & 0o777).toBe(0o660);
  });

  test('a place that cannot be written is named', async () => {
    fs.mkdirSync(at('folder.npy'));
    fs.symlinkSync('loop.npy', at('loop.npy'));
    const causes = {
      'folder.npy': 'it is not a regular',
      'no/x.npy': 'ENOENT',
      'loop.npy': 'ELOOP',
    };
    for (const [name, cause] of Object.entries(causes)) {
      await expect(np.save(at(name), np.asarray(1))).rejects.toThrow(
        `Cannot save ${at(name)}: ${cause}`,
      );
    }
  });

  for (const mishap of ['an abort', 'a full disk', 'a failed download']) {
    test.each(KINDS)(`${mishap} leaves the old %s file whole`, async (kind) => {
      const path = written(`old.${kind}`, 'old');
      const [files, before] = [fs.readdirSync(folder), allocatedBytes()];
      const controller = new AbortController();
      {
        using x = large();
        using memory = await x.memory();
        const handle = await fs.promises.open(path);
        await handle.close();
        const error = new Error(mishap);
        if (mishap === 'a full disk') Object.assign(error, { syscall: 'write' });
        const [sample, method] =
          mishap === 'a full disk' ? [handle, 'writeFile'] : [memory, 'readInto'];
        onThirdCall(sample, method, () => {
          if (mishap !== 'an abort') throw error;
          controller.abort(error);
        });
        await expect(save(np, path, x, { signal: controller.signal })).rejects.toThrow(mishap);
      }
      expect([fs.readFileSync(path, 'utf8'), fs.readdirSync(folder)]).toEqual(['old', files]);
      await expect.poll(allocatedBytes).toBe(before);
      expect(openFiles()).toEqual([]);
    });
  }

  test.each(KINDS)('an abort frees what was loaded of a %s file', async (kind) => {
    using x = large();
    using memory = await x.memory();
    await save(np, at(`large.${kind}`), x);
    const [before, controller] = [allocatedBytes(), new AbortController()];
    onThirdCall(memory, 'write', () => controller.abort('enough'));
    await expect(load(np, at(`large.${kind}`), { signal: controller.signal })).rejects.toBe(
      'enough',
    );
    expect([allocatedBytes(), openFiles()]).toEqual([before, []]);
  });

  test.each(KINDS)('a large %s file leaves the event loop free', async (kind) => {
    using x = large();
    const roundTrip = async () => {
      await save(np, at(`large.${kind}`), x);
      (await load(np, at(`large.${kind}`))).dispose();
    };
    expect(await longestStall(roundTrip)).toBeLessThan(0.5);
  });

  test('wrong arguments are refused before any file is made', async () => {
    using other = await createArrays({ device: 'cpu' });
    const x = np.asarray([1]);
    const files = fs.readdirSync(folder);
    const refusals = [
      [() => np.load(7), 'path must be'],
      [() => np.load(new URL('data:,x')), 'path must be'],
      [() => np.load(at('x'), { name: [] }), 'Each key of options'],
      [() => np.load(at('x'), { names: 'w' }), 'names must be an array of strings'],
      [() => np.save(at('x.txt'), x), 'ends in .npy, .npz or .safetensors'],
      [() => np.save(at('x'), x, { format: 'zip' }), 'format must be'],
      [() => np.save(at('x.npy'), { x }), 'The data of a .npy file must be an array'],
      [() => np.save(at('x.npy'), other.asarray(1)), 'same createArrays'],
      [() => np.save(at('x.npy'), x, { compress: true }), 'only a .npz file'],
      [() => np.save(at('x.npy'), np.astype(x, 'bf16')), /NumPy has .*, but got bf16/],
      [() => np.save(at('x.npz'), { x: np.astype(x, 'bf16') }), /data\["x"\].*got bf16/],
      [() => np.save(at('x.npz'), { x: [1] }), 'data["x"] must be an array'],
      [() => np.save(at('x.npz'), { '../x': x }), 'Each name in a .npz file'],
      [() => np.save(at('x.npz'), { '\ud800': x }), 'well-formed'],
      [() => np.save(at('x.npz'), { x }, { metadata: {} }), 'only a .safetensors file'],
      [() => np.save(at('x.safetensors'), x), 'an object of arrays by name'],
      [() => np.save(at('x.safetensors'), { x: np.astype(x, 'c128') }), 'got c128'],
      [() => np.save(at('x.safetensors'), { __metadata__: x }), 'reserved'],
      [() => np.save(at('x.safetensors'), { x }, { metadata: { step: 1 } }), 'of strings'],
    ];
    for (const [call, message] of refusals) await expect(call()).rejects.toThrow(message);
    expect(fs.readdirSync(folder)).toEqual(files);
  });
});

const largeFiles = {
  optionalInCi: true,
  missing: process.env.WARPLINE_TEST_LARGE ? undefined : 'WARPLINE_TEST_LARGE=1',
};

describeWith('files of over 4 GiB', [needs.compiler, needs.numpy, largeFiles], () => {
  useArraysAndFolder();
  const LENGTH = 2 ** 32 + 5;

  test.each(KINDS)('a %s file streams', { timeout: 600_000 }, async (kind) => {
    const path = at(`huge.${kind}`);
    python(
      `x = np.lib.format.open_memmap('sparse.npy', 'w+', 'u1', (${LENGTH},)); x[-3:] = 1, 2, 3`,
    );
    let peakBytes = 0;
    const watch = setInterval(() => {
      peakBytes = Math.max(peakBytes, process.memoryUsage.rss());
    }, 20);
    onTestFinished(() => clearInterval(watch));
    {
      using x = await np.load(at('sparse.npy'));
      await save(np, path, x);
    }
    using x = await load(np, path);
    using memory = await x.memory();
    using tail = memory.view(LENGTH - 4);
    expect([x.shape, ...(await tail.read())]).toEqual([[LENGTH], 0, 1, 2, 3]);
    expect(peakBytes).toBeLessThan(LENGTH + 512 * MEBIBYTE);
    if (kind.endsWith('npz')) {
      expect(python(`print(json.dumps(zipfile.ZipFile('huge.${kind}').testzip()))`)).toBe(null);
    }
    fs.rmSync(path);
  });
});

describeBackends('array files on the GPU', [needs.gpu, needs.nvrtc, needs.compiler], (backend) => {
  useArraysAndFolder();

  test.each(KINDS)('a %s file is as on the CPU, in both directions', async (kind) => {
    await using gpu = await createContext({ backend });
    using onGpu = await createArrays({ device: gpu });
    const values = new Int16Array(new Uint8Array(randomBytes(9 * MEBIBYTE + 2)).buffer);
    await save(np, at(`cpu.${kind}`), np.asarray(values));
    using x = await load(onGpu, at(`cpu.${kind}`));
    expect(bytesOf(await x.read()).equals(bytesOf(values))).toBe(true);
    await save(onGpu, at(`gpu.${kind}`), x);
    expect(fs.readFileSync(at(`gpu.${kind}`)).equals(fs.readFileSync(at(`cpu.${kind}`)))).toBe(
      true,
    );
  });
});
