import { expect, test, vi } from 'vitest';
import { Locator } from '../src/libraries/locator.ts';
import { driverCandidates } from '../src/libraries/search-paths.ts';
import {
  cudnnSpec,
  cufftSpec,
  cusolverSpec,
  cusparseSpec,
  nvJitLinkSpec,
  nvrtcSpec,
} from '../src/libraries/specs.ts';

/** A machine that has just these files. */
function machine(files: string[], env = {}, loaderDirectories = []) {
  const separator = files[0]?.includes('\\') ? '\\' : '/';
  const under = (directory) => files.filter((file) => file.startsWith(directory + separator));
  return {
    platform: separator === '/' ? 'linux' : 'win32',
    env,
    exists: (path) => files.includes(path) || under(path).length > 0,
    list: (directory) => [
      ...new Set(
        under(directory).map((file) => file.slice(directory.length + 1).split(separator)[0]),
      ),
    ],
    loaderDirectories: () => loaderDirectories,
  } as const;
}

const toolkits = 'C:\\Program Files\\NVIDIA GPU Computing Toolkit\\CUDA';

test.each([
  ['/usr/local/cuda/lib64/libnvrtc.so.13', {}],
  ['/usr/local/cuda-12.4/lib64/libnvrtc.so.12', {}],
  ['/kit/lib64/libnvrtc.so.13', { CUDA_HOME: '/kit' }],
  ['/usr/lib/x86_64-linux-gnu/libnvrtc.so.12', {}],
  ['/mine/libnvrtc.so.13', { LD_LIBRARY_PATH: '/other:/mine' }],
  ['/indexed/libnvrtc.so.13', {}],
  ['/conda/lib/libnvrtc.so.13', { CONDA_PREFIX: '/conda' }],
  ['/venv/lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13', { VIRTUAL_ENV: '/venv' }],
  ['/py/lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12', { PATH: '/py/bin' }],
  [
    '/home/u/.local/lib/python3.11/site-packages/nvidia/cu13/lib/libnvrtc.so.13',
    { HOME: '/home/u' },
  ],
  [`${toolkits}\\v13.0\\bin\\x64\\nvrtc64_130_0.dll`, {}],
  ['D:\\kit\\bin\\nvrtc64_120_0.dll', { CUDA_PATH: 'D:\\kit' }],
  ['D:\\conda\\Library\\bin\\nvrtc64_120_0.dll', { CONDA_PREFIX: 'D:\\conda' }],
  [
    'D:\\venv\\Lib\\site-packages\\nvidia\\cu13\\bin\\x86_64\\nvrtc64_130_0.dll',
    { VIRTUAL_ENV: 'D:\\venv' },
  ],
  [
    'D:\\py\\Lib\\site-packages\\nvidia\\cuda_nvrtc\\bin\\nvrtc64_120_0.dll',
    { PATH: 'C:\\x;D:\\py' },
  ],
])('%s is found', (path, env) => {
  expect(new Locator(machine([path], env, ['/indexed'])).locate(nvrtcSpec).path).toBe(path);
});

test("Windows' standalone cuDNN is found", () => {
  const path = 'C:\\Program Files\\NVIDIA\\CUDNN\\v9.12\\bin\\13.0\\cudnn64_9.dll';
  expect(new Locator(machine([path])).locate(cudnnSpec).path).toBe(path);
});

test('the order is: named folders, then the environment, then the newest toolkit', () => {
  const files = [
    '/first',
    '/kit/lib64',
    '/usr/local/cuda-12.10/lib64',
    '/usr/local/cuda-12.9/lib64',
  ].map((folder) => `${folder}/libnvrtc.so.12`);
  const found = (env) => new Locator(machine(files, env)).locate(nvrtcSpec).path;
  expect([
    found({ WARPLINE_LIBRARY_PATH: '/first', CUDA_HOME: '/kit' }),
    found({ CUDA_HOME: '/kit' }),
    found({}),
  ]).toEqual(files.slice(0, 3));
});

test('unversioned names, stubs and relative folders do not count, and the error gives the cure', () => {
  const files = [
    '/kit/lib64/libnvrtc.so',
    '/kit/lib64/stubs/libnvrtc.so.13',
    'here/libnvrtc.so.13',
  ];
  const locator = new Locator(
    machine(files, { CUDA_HOME: '/kit', LD_LIBRARY_PATH: '/kit/lib64/stubs:here' }),
  );
  expect(() => locator.locate(nvrtcSpec)).toThrow(
    /NVRTC \(libnvrtc\.so\.13\) was not found.*\/kit\/lib64\n.*warpline install nvrtc.*conda install.*pip install/s,
  );
});

test('the first library fixes the major version for all others', () => {
  const env = { LD_LIBRARY_PATH: '/a:/b:/c' };
  const files = [
    '/a/libnvJitLink.so.13',
    '/b/libnvrtc.so.12',
    '/b/libnvrtc-builtins.so.12.8',
    '/b/libnvrtc-builtins.so.13.0',
  ];
  const mixed = new Locator(machine(files, env));
  expect(mixed.locate(nvrtcSpec)).toEqual({
    path: files[1],
    cudaMajor: 12,
    companions: [files[2]],
  });
  expect(() => mixed.locate(nvJitLinkSpec)).toThrow(
    /only for CUDA 13.*one major version.*nvidia-nvjitlink-cu12/s,
  );
  const whole = new Locator(machine([...files, '/c/libnvJitLink.so.12'], env));
  whole.locate(nvrtcSpec);
  expect(whole.locate(nvJitLinkSpec).path).toBe('/c/libnvJitLink.so.12');
});

test.each([
  [12, cufftSpec, /libcufft\.so\.11.*libcufft cuda-version=12.*nvidia-cufft-cu12/s],
  [13, cufftSpec, /libcufft\.so\.12.*"nvidia-cufft==12\.\*"/s],
  [12, cusolverSpec, /libcusolver\.so\.11/],
  [12, cusparseSpec, /libcusparse\.so\.12/],
  [13, cusparseSpec, /libcusparse\.so\.12.*"nvidia-cusparse==12\.\*"/s],
])(
  "for CUDA %i, a library whose version is not CUDA's is sought by its own",
  (major, spec, message) => {
    expect(() =>
      new Locator(machine(['/nothing'])).locate(spec, () => ({ driverMajor: major })),
    ).toThrow(message);
  },
);

test('a library too new for the driver is passed over', () => {
  const env = { LD_LIBRARY_PATH: '/a:/b' };
  expect(
    new Locator(machine(['/a/libnvrtc.so.13', '/b/libnvrtc.so.12'], env)).locate(nvrtcSpec, () => ({
      driverMajor: 12,
    })).cudaMajor,
  ).toBe(12);
  expect(() =>
    new Locator(machine(['/a/libnvrtc.so.13'], env)).locate(nvrtcSpec, () => ({ driverMajor: 12 })),
  ).toThrow('the driver supports only CUDA 12');
});

test('a GPU or a target from before Turing gets CUDA 12, wherever that is', () => {
  const env = { LD_LIBRARY_PATH: '/a:/b' };
  const [thirteen, both] = [['/a/libnvrtc.so.13'], ['/a/libnvrtc.so.13', '/b/libnvrtc.so.12']];
  const majorFor = (files, constraints) =>
    new Locator(machine(files, env)).locate(nvrtcSpec, () => constraints).cudaMajor;
  expect(majorFor(both, { gpuCapability: 75, targetCapability: 75 })).toBe(13);
  expect(majorFor(both, { gpuCapability: 70 })).toBe(12);
  expect(majorFor(both, { gpuCapability: 89, targetCapability: 61 })).toBe(12);
  expect(majorFor(both, { gpuCapability: 61, targetCapability: 90 })).toBe(12);
  expect(majorFor(thirteen, { gpuCapability: 61, targetCapability: 90 })).toBe(13);
  expect(() => majorFor(thirteen, { gpuCapability: 70 })).toThrow(
    /only for CUDA 13.*this GPU \(sm_70\) needs CUDA 12.*warpline install nvrtc.*-cu12/s,
  );
});

test('what `warpline install` fetched comes before a toolkit, and its releases are never mixed', () => {
  const home = '/home/u/.local/share/warpline-libraries';
  const files = [
    `${home}/cuda-13.0/nvidia/cu13/lib/libnvrtc.so.13`,
    `${home}/cuda-13.0/nvidia/cudnn/lib/libcudnn.so.9`,
    `${home}/cuda-12.4/nvidia/cuda_nvrtc/lib/libnvrtc.so.12`,
    `${home}/cuda-12.4/nvidia/cudnn/lib/libcudnn.so.9`,
    `${home}/staging-x/nvidia/cu13/lib/libnvrtc.so.13`,
    '/kit/lib64/libnvrtc.so.13',
  ];
  const found = (driverMajor) => {
    const locator = new Locator(machine(files, { HOME: '/home/u', CUDA_HOME: '/kit' }));
    return [nvrtcSpec, cudnnSpec].map((spec) => locator.locate(spec, () => ({ driverMajor })).path);
  };
  expect([...found(13), ...found(12)]).toEqual(files.slice(0, 4));

  const dll = 'C:\\u\\warpline-libraries\\cuda-13.0\\nvidia\\cu13\\bin\\x86_64\\nvrtc64_130_0.dll';
  expect(new Locator(machine([dll], { LOCALAPPDATA: 'C:\\u' })).locate(nvrtcSpec).path).toBe(dll);
});

test("the driver is left to the system's loader, and then sought where WSL puts it", () => {
  expect(driverCandidates(machine(['/usr/lib/wsl/lib/libcuda.so.1']))).toEqual([
    'libcuda.so.1',
    '/usr/lib/wsl/lib/libcuda.so.1',
  ]);
  expect(driverCandidates(machine(['C:\\any']))).toEqual(['nvcuda.dll']);
});

test('folders that were listed ahead are not listed again', () => {
  const host = machine(['/indexed/libnvrtc.so.13'], {}, ['/indexed']);
  const loaderDirectories = vi.fn(host.loaderDirectories);
  const locator = new Locator({ ...host, loaderDirectories });
  locator.lookAhead(nvrtcSpec);
  expect(locator.locate(nvrtcSpec).path).toBe('/indexed/libnvrtc.so.13');
  expect(loaderDirectories).toHaveBeenCalledOnce();
});

test('listing ahead hides no later setting or installation', () => {
  const env: Record<string, string> = {};
  const configured = new Locator(
    machine(['/usr/local/cuda/lib64/libnvrtc.so.13', '/kit/lib64/libnvrtc.so.13'], env),
  );
  configured.lookAhead(nvrtcSpec);
  env.CUDA_HOME = '/kit';
  expect(configured.locate(nvrtcSpec).path).toBe('/kit/lib64/libnvrtc.so.13');

  const files = ['/etc/hosts'];
  const installed = new Locator(machine(files));
  installed.lookAhead(nvrtcSpec);
  files.push('/opt/cuda/lib64/libnvrtc.so.13');
  expect(installed.locate(nvrtcSpec).path).toBe('/opt/cuda/lib64/libnvrtc.so.13');
});
