// The body of the process in which nvJitLink runs: answers each request with one reply.
import { writeSync } from 'node:fs';
import { LoadError, NativeError, WarplineError } from '@warpline/core';
import { messageOf, openLibrary } from '@warpline/core/internal';
import { resolveBackend } from '../backends.ts';
import {
  END_OF_CONSOLE,
  type LinkMessage,
  type LinkReply,
  type LinkRequest,
} from './link-protocol.ts';
import { runNvJitLink } from './nvjitlink.ts';

async function answer(request: LinkRequest): Promise<LinkReply> {
  try {
    const backend = await resolveBackend(request.backend);
    const library = openLibrary(backend, 'nvJitLink', [request.libraryPath]);
    return { linked: await backend.withThread((run) => runNvJitLink(library, run, request)) };
  } catch (error) {
    if (error instanceof LoadError) return { unloadable: error.searched };
    if (error instanceof NativeError) {
      const { functionName, status, statusName, log } = error;
      return { refused: { functionName, status, statusName, log } };
    }
    const code = error instanceof WarplineError ? error.code : 'LINK_FAILED';
    return { failed: { code, message: messageOf(error) } };
  }
}

/** Exits by SIGKILL, since an orderly exit would wait for a link that nobody wants any more. */
const end = (): void => void process.kill(process.pid, 'SIGKILL');

process.on('disconnect', end);
if (!process.connected) end();
process.on('message', async (request: LinkRequest) => {
  const reply = await answer(request);
  writeSync(2, END_OF_CONSOLE);
  process.send?.({ linkReply: reply } satisfies LinkMessage);
});
