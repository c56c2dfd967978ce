// For kernels that write their own failures to host memory.
import type { Module } from '../kernels/module.ts';
import type { LibraryContext } from './context.ts';

/**
 * Has each of a user's waits in `context` end with `poll`, which gives a failure once. That wait then
 * rejects with it, as do those that are pending, and later ones succeed. `poll` must be quick and not throw.
 */
export function watchReports(context: LibraryContext, poll: () => Error | undefined): void {
  context.state.resultChecks.reporters.add({ poll });
}

/** Runs `action` once a module is disposed, and no launch or graph can run its kernels any more. */
export function afterLastUse(module: Module, action: () => void): void {
  module.lastActions.push(action);
}
