// What a terminated Worker would leave outside the process's memory: a child process, which nobody
// would reap, and a temporary folder. Both are recorded in its cleanup list.
import type { ChildProcess } from 'node:child_process';
import { openLibrary } from '../libraries/open.ts';
import type { Backend, NativeCall } from '../native/backend.ts';
import { bindInterface, perBackend } from '../native/bind-interface.ts';
import { inWorker } from '../threads.ts';
import { CleanupEntry } from './cleanup-entry.ts';
import { HANDLE, type Stage } from './cleanup-list.ts';
import { ownCleanupList } from './cleanup-lists.ts';

const libc = {
  syscall: { result: 'i64', parameters: ['u64', 'u64', 'u64', 'u64', 'u64'] },
  waitid: { result: 'i32', parameters: ['i32', 'u64', 'pointer', 'i32'] },
  close: { result: 'i32', parameters: ['u64'] },
  strdup: { result: 'pointer', parameters: ['string'] },
  free: { result: 'void', parameters: ['pointer'] },
  rename: { result: 'i32', parameters: ['pointer', 'pointer'] },
  nftw: { result: 'i32', parameters: ['pointer', 'pointer', 'i32', 'i32'] },
  remove: { result: 'i32', parameters: ['pointer'] },
} as const;
const SYS_PIDFD_SEND_SIGNAL = 424;
const SYS_PIDFD_OPEN = 434;
const SIGKILL = 9;
const P_PIDFD = 3;
const WEXITED = 4;
/** Follows no symbolic link, and visits a folder after its contents. */
const FTW_PHYS_DEPTH = 1 | 8;
const MOST_OPEN_FOLDERS = 16;

const libcOf = perBackend((backend) =>
  bindInterface(openLibrary(backend, 'The C library', ['libc.so.6', 'libc.so']), libc),
);

const hasList = (backend: Backend): boolean => inWorker() && ownCleanupList(backend) !== undefined;

function list(backend: Backend, handle: bigint, stage: Stage, call: NativeCall): CleanupEntry {
  const entry = new CleanupEntry(backend, () => ({ stage, call }));
  entry.fill((out) => out.fill(handle));
  return entry;
}

/** Starts a child process, which is killed and reaped if this Worker ends before it does. */
export function spawnOwned<C extends ChildProcess>(backend: Backend, spawn: () => C): C {
  if (!hasList(backend)) return spawn();
  const { syscall, waitid, close } = libcOf(backend);
  const child = spawn();
  // A descriptor, because a process id may name another process by the time of the clean-up.
  const pidfd = child.pid === undefined ? -1n : syscall(SYS_PIDFD_OPEN, child.pid, 0, 0, 0);
  if (pidfd < 0n) return child;
  const closing = list(backend, pidfd, 'contents', close.prepare(HANDLE));
  const kill = syscall.prepare(SYS_PIDFD_SEND_SIGNAL, HANDLE, SIGKILL, 0, 0);
  const killing = list(backend, pidfd, 'interrupt', kill);
  const reaping = list(backend, pidfd, 'abort', waitid.prepare(P_PIDFD, HANDLE, null, WEXITED));
  return child.once('exit', () => {
    reaping.remove();
    killing.remove();
    closing.release(close.unchecked, pidfd);
  });
}

/** Has a temporary folder deleted if this Worker ends before the function returned is called. */
export function ownFolder(backend: Backend, folder: string): () => void {
  const c = hasList(backend) ? libcOf(backend) : undefined;
  if (!c) return () => {};
  const [path, aside] = [c.strdup(folder), c.strdup(`${folder}-left`)];
  const freeing = [path, aside].map((text) => {
    const entry = list(backend, text, 'containers', c.free.prepare(HANDLE));
    return () => entry.release(c.free.unchecked, text);
  });
  // `nftw` gives its callback each path first, which is all that `remove` takes.
  const walk = c.nftw.prepare(
    HANDLE,
    c.remove.prepare(null).address,
    MOST_OPEN_FOLDERS,
    FTW_PHYS_DEPTH,
  );
  const deleting = list(backend, aside, 'contents', walk);
  // The children of a killed compiler live on, and must not add files while the folder is emptied.
  const moving = list(backend, path, 'interrupt', c.rename.prepare(HANDLE, aside));
  return () => {
    moving.remove();
    deleting.remove();
    for (const free of freeing) free();
  };
}
