import { cleanUp } from '@warpline/core/internal';

const actions = new Set<() => void>();

function runAll(): void {
  for (const action of actions) cleanUp(action);
}

/** Runs `action` when this thread exits, unless the returned function is called first. */
export function atExit(action: () => void): () => void {
  if (actions.size === 0) process.on('exit', runAll);
  actions.add(action);
  return () => {
    if (actions.delete(action) && actions.size === 0) process.off('exit', runAll);
  };
}
