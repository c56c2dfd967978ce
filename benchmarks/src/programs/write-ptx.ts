// Usage: write-ptx <source.cu> <output.ptx>. The harness itself loads nothing native.
import { writeFile } from 'node:fs/promises';
import { compile } from '@warpline/cuda';

const [file = '', output = ''] = process.argv.slice(2);
await writeFile(output, (await compile({ file }, { arch: 'sm_75', output: 'ptx' })).bytes);
