import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const driver = join(import.meta.dirname, '../../testkit/native/fake-driver');

/** How the imaginary ranks behave, as in native/fake_nccl.c. */
export const peers = {
  answering: 0,
  silent: 1,
  dead: 2,
  unconnected: 3,
  refusing: 4,
  neverLeaving: 5,
  wrong: 6,
} as const;

export const controls = {
  fakeSetPeers: { result: 'void', parameters: ['i32'] },
  fakeOpenCommunicators: { result: 'i32', parameters: [] },
  fakeAborts: { result: 'i32', parameters: [] },
  fakeOperations: { result: 'i32', parameters: [] },
  fakeFail: { result: 'void', parameters: ['string', 'i32', 'i32', 'i32'] },
  fakeLiveObjects: { result: 'i32', parameters: [] },
} as const;

/** Gives a new folder for `WARPLINE_LIBRARY_PATH`, in which one library is the driver and NCCL. */
export function buildFakes(): string {
  const folder = mkdtempSync(join(tmpdir(), 'warpline-fake-nccl-'));
  const sources = readdirSync(driver)
    .filter((name) => name.endsWith('.c'))
    .map((name) => join(driver, name));
  execFileSync(process.env.CC ?? 'cc', [
    ...['-shared', '-fPIC', '-pthread', `-I${driver}`, '-o', join(folder, 'libcuda.so.1')],
    ...[...sources, join(import.meta.dirname, 'native/fake_nccl.c')],
  ]);
  symlinkSync('libcuda.so.1', join(folder, 'libnccl.so.2'));
  return folder;
}
