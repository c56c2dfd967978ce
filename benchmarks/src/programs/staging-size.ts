// Prints by how many MiB an upload and a download of 1 GiB raise the peak of resident memory.
import { randomFillSync } from 'node:crypto';
import { createContext } from '@warpline/cuda';
import { assertSame } from '../checks.ts';

const BYTES = 2 ** 30;
const gpu = await createContext();
const device = gpu.zeros('u8', BYTES);
const [source, target] = [randomFillSync(new Uint8Array(BYTES)), new Uint8Array(BYTES).fill(1)];
await gpu.synchronize();
const before = process.memoryUsage.rss();
await device.write(source);
await device.readInto(target);
const peak = 1024 * process.resourceUsage().maxRSS;
assertSame(target, source);
console.log(`${(peak - before) / 2 ** 20}`);
