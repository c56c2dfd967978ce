import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, truncateSync, utimesSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { devNull } from 'node:os';
import { basename } from 'node:path';
import { pipeline } from 'node:stream';
import { locateToolkitLibrary, nvrtcSpec } from '@warpline/core/internal';
import { fakeDriverPath } from '@warpline/testkit';
import { describeWith, importBackend, needs } from '@warpline/testkit/vitest';
import { expect, onTestFinished, test } from 'vitest';
import { CPU, compilerWheels, type ServedWheel, serveIndex, wheelOf } from './index-server.ts';
import { createProject, program } from './project.ts';

const NVRTC = 'libraries/cuda-13.0/nvidia/cu13/lib/libnvrtc.so.13';

/** A project whose only index is `url`, whatever this machine's pip and proxies are set to. */
function projectUsing(url: string, files = {}) {
  const project = createProject(files);
  const cleared = Object.keys(process.env).filter((name) => /^PIP_|_proxy$/i.test(name));
  const env = {
    ...Object.fromEntries(cleared.map((name) => [name, undefined])),
    PIP_CONFIG_FILE: devNull,
    PIP_INDEX_URL: url,
    WARPLINE_INSTALL_DIR: project.path('libraries'),
  };
  return {
    ...project,
    env,
    run: (line: string, more = {}) => project.warpline(line, { ...env, ...more }),
    /** All that is in the folder of libraries, at its top. */
    installed: () => readdirSync(project.path('libraries')),
  };
}

const INSTALL = 'install nvrtc --cuda 13.0';
const nvrtcAmong = (wheels: ServedWheel[]) => wheels.at(-1) as ServedWheel;
const isNvrtcDownload = ({ method, url }) =>
  method === 'GET' && url.includes('files/nvidia_cuda_nvrtc');

test('it shows sizes and the licence, installs, and then has nothing to do', async () => {
  const index = await serveIndex(await compilerWheels('13.0'));
  const project = projectUsing(index.url);
  const dry = await project.run(`${INSTALL} --dry-run`);
  expect(dry.stdout).toMatch(
    /nvidia-cuda-nvrtc +13\.0\.1 +\d+ B\n[\d.]+ KiB to download.*\n.*licences.*\n {2}https:/,
  );
  expect([index.downloads, existsSync(project.path('libraries'))]).toEqual([[], false]);

  const first = await project.run(INSTALL);
  expect(first.stderr).toContain(dry.stdout);
  expect(first.stderr).toContain('nvidia-cuda-nvrtc 13.0.1: hash checked');
  expect(first.stdout).toMatch(/installed +nvrtc +13\.0\.1/);
  expect(project.read(NVRTC)).toBe('13.0.1');
  expect(project.read('libraries/cuda-13.0/nvidia_cuda_nvrtc-13.0.1.dist-info/License.txt')).toBe(
    'The licence',
  );
  expect(project.installed()).toEqual(['cuda-13.0']);

  const again = JSON.parse((await project.run(`${INSTALL} --json`)).stdout);
  expect(again).toMatchObject({ cuda: '13.0', libraries: [{ name: 'nvrtc', status: 'present' }] });
  expect(index.downloads).toHaveLength(4);

  truncateSync(project.path(NVRTC), 2);
  await project.run(INSTALL);
  expect(project.read(NVRTC)).toBe('13.0.1');
});

test('it passes over wheels that are withdrawn, unfinished or for another platform', async () => {
  const nvrtc = (version: string, platform?: string) =>
    wheelOf('nvidia-cuda-nvrtc', version, { 'nvidia/cu13/lib/libnvrtc.so.13': version }, platform);
  const index = await serveIndex([
    ...(await compilerWheels('13.0')),
    await nvrtc('13.0.9'),
    await nvrtc('13.0.10.post1'),
    await nvrtc('13.0.10'),
    { ...(await nvrtc('13.0.20')), attributes: 'data-yanked' },
    await nvrtc('13.0.21rc1'),
    await nvrtc('13.0.22', 'win_amd64'),
    await nvrtc('13.0.23', `manylinux_2_99_${CPU}`),
    await nvrtc('13.0.24', 'manylinux2014_ppc64le'),
    await nvrtc('13.1.0'),
  ]);
  const project = projectUsing(index.url);
  await project.run(INSTALL);
  expect(project.read(NVRTC)).toBe('13.0.10.post1');
});

test.each<[string, (wheel: ServedWheel) => Promise<unknown> | unknown, RegExp]>([
  [
    'a wrong hash',
    (wheel) => Object.assign(wheel, { fragment: `sha256=${'0'.repeat(64)}` }),
    /is damaged or has been changed/,
  ],
  [
    'no zip file',
    (wheel) => Object.assign(wheel, { bytes: Buffer.from('<html>Log in</html>') }),
    /Cannot unpack nvidia-cuda-nvrtc/,
  ],
  [
    'a changed file, where the index gives no hash',
    (wheel) => {
      wheel.fragment = '';
      wheel.bytes.write('99', wheel.bytes.indexOf('13.0.1'));
    },
    /libnvrtc\.so\.13 does not have the hash that the wheel lists/,
  ],
  ...['nvidia/../../../../x', '/nvidia/aa/bb/cc/ddx', 'nvidia\\..\\..\\..\\..\\x'].map(
    (path): [string, (wheel: ServedWheel) => Promise<unknown>, RegExp] => [
      `the path ${path}`,
      async (wheel) => {
        const { bytes } = await wheelOf(wheel.project, '13.0.1', { 'nvidia/aa/bb/cc/dd/x': '' });
        wheel.bytes = Buffer.from(
          bytes.toString('latin1').replaceAll('nvidia/aa/bb/cc/dd/x', path),
          'latin1',
        );
      },
      /Cannot unpack .*(invalid relative|absolute) path/,
    ],
  ),
  [
    'no library',
    async (wheel) =>
      Object.assign(wheel, await wheelOf(wheel.project, '13.0.1', { 'nvidia/x': '' })),
    /has no libnvrtc\.so\.13/,
  ],
])(
  'a wheel with %s is refused, and nothing is left',
  { tags: 'long' },
  async (_, spoil, message) => {
    const wheels = await compilerWheels('13.0');
    await spoil(nvrtcAmong(wheels));
    const project = projectUsing((await serveIndex(wheels)).url);
    const { status, stderr } = await project.run(INSTALL);
    expect(stderr).toMatch(message);
    expect([status, project.installed(), existsSync(project.path('x'))]).toEqual([1, [], false]);
  },
);

test('a download that breaks off is tried again', async () => {
  const wheels = await compilerWheels('13.0');
  let breaks = 1;
  const index = await serveIndex(wheels, (request, response) => {
    if (!isNvrtcDownload(request) || breaks-- <= 0) return false;
    response.writeHead(200, { 'content-length': 9999 }).write('PK', () => response.destroy());
    return true;
  });
  const project = projectUsing(index.url);
  expect((await project.run(INSTALL)).status).toBe(0);
  expect([breaks, project.read(NVRTC)]).toEqual([-1, '13.0.1']);
});

test.each(['SIGINT', 'SIGTERM', 'SIGKILL'] as const)(
  'after %s in a download nothing is installed, and a second run finishes',
  { tags: 'long' },
  async (signal) => {
    let isFirst = true;
    const index = await serveIndex(await compilerWheels('13.0'), (request, response) => {
      if (!isFirst || !isNvrtcDownload(request)) return false;
      isFirst = false;
      response.writeHead(200, { 'content-length': 9999 }).write('PK', () => child.kill(signal));
      return true;
    });
    const project = projectUsing(index.url);
    const child = spawn(process.execPath, [program, ...INSTALL.split(' ')], {
      env: { ...process.env, ...project.env },
      stdio: 'ignore',
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    expect((await once(child, 'exit'))[0]).not.toBe(0);
    if (signal === 'SIGKILL') {
      expect(project.installed()).not.toContain('cuda-13.0');
      // This stands for the ten seconds after which a dead process's lock is broken.
      utimesSync(project.path('libraries/.warpline-lock'), 0, 0);
    } else {
      expect(project.installed()).toEqual([]);
    }
    await project.run(INSTALL);
    expect([project.installed(), project.read(NVRTC)]).toEqual([['cuda-13.0'], '13.0.1']);
  },
);

test('three runs at once all succeed, and download each wheel once', { tags: 'long' }, async () => {
  const index = await serveIndex(await compilerWheels('13.0'));
  const project = projectUsing(index.url);
  const runs = await Promise.all([1, 2, 3].map(() => project.run(INSTALL)));
  expect(runs.map(({ status }) => status)).toEqual([0, 0, 0]);
  expect([index.downloads.length, project.installed()]).toEqual([4, ['cuda-13.0']]);
});

test("an index's password goes to its own server alone, and is never shown", {
  tags: 'long',
}, async () => {
  const wheels = await compilerWheels('13.0');
  const leaked: unknown[] = [];
  const storage = await serveIndex(
    wheels,
    ({ headers }) => void leaked.push(headers.authorization),
  );
  const index = await serveIndex(wheels, ({ headers, url = '' }, response) => {
    if (headers.authorization !== `Basic ${btoa('me:s3cr@t')}`) response.writeHead(401).end();
    else if (url.startsWith('/files'))
      response.writeHead(302, { location: storage.origin + url }).end();
    return response.headersSent;
  });
  const project = projectUsing(index.url.replace('//', '//me:s3cr%40t@'));
  const refused = await project.run(INSTALL, {
    PIP_INDEX_URL: index.url.replace('//', '//me:s3cond@'),
  });
  expect(refused.stderr).toMatch(/could not be read: HTTP 401.*password/);
  const { status, stdout, stderr } = await project.run(INSTALL);
  expect([status, storage.downloads.length, new Set(leaked)]).toEqual([0, 4, new Set([undefined])]);
  expect(refused.stderr + stdout + stderr).not.toContain('s3c');
});

test("requests go through pip's proxy", async () => {
  const index = await serveIndex(await compilerWheels('13.0'));
  const { host, hostname, port } = new URL(index.origin);
  const asked = new Set<string | undefined>();
  const proxy = createServer().on('connect', ({ url }, client) => {
    asked.add(url);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(client, connect(Number(port), hostname), client, () => {});
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const PIP_PROXY = `127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const { status } = await projectUsing(index.url).run(INSTALL, { PIP_PROXY });
  expect([status, ...asked]).toEqual([0, host]);
});

test('wheels come from every place that pip has, though one of them is down', async () => {
  const [runtime, cccl, crt, nvrtc] = await compilerWheels('13.0');
  const down = await serveIndex([], (_, response) => Boolean(response.writeHead(503).end()));
  const extra = await serveIndex([runtime, cccl]);
  const project = projectUsing(down.url, {
    [`wheels/${crt.fileName}`]: crt.bytes,
    [`simple/${nvrtc.project}/${nvrtc.fileName}`]: nvrtc.bytes,
  });
  const { stderr } = await project.run(INSTALL, {
    PIP_EXTRA_INDEX_URL: `${extra.url}/ simple`,
    PIP_FIND_LINKS: 'wheels',
  });
  expect(stderr).toMatch(/warning: .*simple could not be read: HTTP 503/);
  expect(project.read(NVRTC)).toBe('13.0.1');
});

test('what an index lacks, a wrong name and a folder that cannot be made are explained', {
  tags: 'long',
}, async () => {
  const index = await serveIndex(await compilerWheels('13.0'));
  const project = projectUsing(index.url, { file: '' });
  const [lacking, name, version, folder] = await Promise.all([
    project.run('install cuFFT --cuda 13.0'),
    project.run('install cufftw'),
    project.run('install --cuda 11.8'),
    project.run(INSTALL, { WARPLINE_INSTALL_DIR: 'file/below' }),
  ]);
  expect(lacking.stderr).toMatch(
    /There is no nvidia-nvjitlink 13\.x for .*\nLooked in: http.*\n.*--index-url/,
  );
  expect(name).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no library cufftw. There are nvrtc,'),
  });
  expect(version).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--cuda must be 12, 13'),
  });
  expect(folder.stderr).toMatch(/Cannot install into .*ENOTDIR.*\nWARPLINE_INSTALL_DIR/);
  expect(index.downloads).toEqual([]);
});

describeWith('on an imitated machine', [needs.compiler], () => {
  test.each([
    [12020, 86, '12.2.1', '9.19.0.56'],
    [12080, 120, '12.8.1', '9.19.0.56'],
    [undefined, 70, '12.9.1', '9.10.2.21'],
    [undefined, 90, '13.0.1', '9.19.0.56'],
  ])(
    'a driver of %s and sm_%i get NVRTC %s and cuDNN %s',
    { tags: 'long' },
    async (driver, sm, nvrtc, cudnn) => {
      const cudnns = ['9.1.0.70', '9.10.2.21', '9.19.0.56', '9.27.0.42'].flatMap((version) =>
        [12, 13].map((major) => wheelOf(`nvidia-cudnn-cu${major}`, version, {})),
      );
      const index = await serveIndex([
        ...(
          await Promise.all(['12.1', '12.2', '12.8', '12.9', '13.0', '13.5'].map(compilerWheels))
        ).flat(),
        ...(await Promise.all([
          ...cudnns,
          wheelOf('nvidia-cublas', '13.1.0.3', {}),
          wheelOf('nvidia-cublas-cu12', '12.9.1.4', {}),
        ])),
      ]);
      const { stdout } = await projectUsing(index.url).run('install cudnn --dry-run --json', {
        WARPLINE_LIBRARY_PATH: fakeDriverPath(driver),
        FAKE_DRIVER_SM: `${sm}`,
      });
      const versions = JSON.parse(stdout).libraries.map(({ name, wheels }) => [
        name,
        wheels.at(-1).version,
      ]);
      expect(versions).toEqual([
        ['nvrtc', nvrtc],
        ['cublas', expect.any(String)],
        ['cudnn', cudnn],
      ]);
    },
  );
});

test("by default it takes the libraries of the project's packages", { tags: 'long' }, async () => {
  const others = {
    'nvidia-nvjitlink': '13.0.88',
    'nvidia-cufft': '12.0.0.61',
    'nvidia-nccl-cu13': '2.28.3',
  };
  const index = await serveIndex([
    ...(await compilerWheels('13.0')),
    ...(await Promise.all(
      Object.entries(others).map(([name, version]) => wheelOf(name, version, {})),
    )),
  ]);
  const namesFor = async (files) => {
    const { stdout } = await projectUsing(index.url, files).run(
      'install --cuda 13.0 --dry-run --json',
      { NODE_PATH: undefined },
    );
    return JSON.parse(stdout).libraries.map(({ name }) => name);
  };
  expect(await namesFor({})).toEqual(['nvrtc', 'nvjitlink']);
  expect(
    await namesFor({
      'package.json': '{ "dependencies": { "@warpline/nccl": "*" } }',
      'node_modules/@warpline/cufft/index.js': '',
    }),
  ).toEqual(['nvrtc', 'nvjitlink', 'cufft', 'nccl']);
});

describeWith("with this machine's NVRTC in a wheel", [needs.nvrtc], () => {
  test('a compile finds and uses what was installed', { tags: 'long' }, async () => {
    const { path, companions, cudaMajor } = locateToolkitLibrary(
      await importBackend('ffi'),
      nvrtcSpec,
    );
    const wheels = await compilerWheels(`${cudaMajor}.0`);
    const folder = cudaMajor === 12 ? 'nvidia/cuda_nvrtc/lib' : 'nvidia/cu13/lib';
    const files = [path, ...companions].map((file) => [
      `${folder}/${basename(file)}`,
      readFileSync(file),
    ]);
    wheels.push(
      await wheelOf(nvrtcAmong(wheels).project, `${cudaMajor}.0.2`, Object.fromEntries(files)),
    );
    const project = projectUsing((await serveIndex(wheels)).url, {
      'k.cu': '#include <cuda_fp16.h>',
      'plain.cu': '__global__ void k(int* x) { *x = 1; }',
    });
    await project.run(`install nvrtc --cuda ${cudaMajor}.0`);
    expect((await project.run('compile plain.cu --arch sm_90')).stdout).toMatch(
      /^Wrote plain\.cubin/,
    );
    // The wheel's header is no C++, so an error in it shows that it is the one that was read.
    expect((await project.run('compile k.cu --arch sm_90')).stderr).toContain(
      project.path('libraries'),
    );
  });
});
