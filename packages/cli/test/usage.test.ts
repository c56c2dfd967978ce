import { expect, test } from 'vitest';
import { version } from '../package.json';
import { createProject } from './project.ts';

test.each([
  ['--version', `${version}\n`],
  ['--help', expect.stringMatching(/doctor[\s\S]*types[\s\S]*compile[\s\S]*translate[\s\S]*cache/)],
  ['help cache', expect.stringMatching(/^Usage: warpline cache <info\|clear>/)],
  ['translate -h', expect.stringMatching(/-m, --mode MODE[\s\S]*--json/)],
])('%s succeeds', async (line, stdout) => {
  expect(await createProject().warpline(line)).toEqual({ status: 0, stdout, stderr: '' });
});

test.each([
  ['', 'Usage: warpline <command>'],
  ['constructor', 'There is no command constructor'],
  ['cache empty', 'give info or clear'],
  ['cache info --jsno', 'There is no option --jsno'],
  ['doctor --backend=wasm', /--backend must be .*napi/],
  ['translate a.okl b.okl', 'Give one OKL file, not 2'],
  ['translate kernels.okl --out --mode CUDA', '--out needs a value'],
  ['translate kernels.okl --mode HIP', /--mode must be one of .*OpenCL/],
  ['translate kernels.okl -D 1x', '--define must be the name of a macro'],
  ['compile kernels.okl', 'warpline translate --mode CUDA'],
  ['compile kernels.cu --arch 90', "--arch must be an architecture such as 'sm_90'"],
  ['compile kernels.cu --arch compute_90', 'compute_90 gives no cubin. Use --format ptx'],
  ['compile kernels.cu --fast-math=no', '--fast-math takes no value'],
  ['compile kernels.cu -f ptx -o a.cubin', '--out names a .cubin file'],
  ['types real.h', '--language'],
  ['types kernels.okl --arch sm_90', '--arch is for CUDA sources only'],
])('"%s" is a usage error', async (line, message) => {
  const stderr = expect.stringMatching(message);
  expect(await createProject().warpline(line)).toEqual({ status: 2, stdout: '', stderr });
});
