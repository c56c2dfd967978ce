import { ArgumentError, describe, howToInstall, LoadError, messageOf } from '../errors.ts';
import type { Backend } from './backend.ts';
import { checkNotBundled } from './bundlers.ts';

/** A backend by name, or one of your own. */
export type BackendChoice = 'napi' | 'ffi' | Backend;

type BackendName = Extract<BackendChoice, string>;

/** Imports of the backend packages, made by the package that depends on them. */
export type BackendLoaders = Readonly<
  Record<BackendName, () => Promise<{ loadBackend(): Backend }>>
>;

const BY_PREFERENCE: readonly BackendName[] = ['napi', 'ffi'];
const METHODS = [
  'open',
  'bind',
  'run',
  'withThread',
  'addressOf',
  'view',
  'revoke',
  'readString',
] as const;

function isBackend(value: unknown): value is Backend {
  return METHODS.every((method) => typeof (value as Backend | null)?.[method] === 'function');
}

/**
 * The backend chosen, else the one in `WARPLINE_BACKEND`, else the first that loads.
 * A backend that was named is never replaced by another.
 */
export async function selectBackend(
  choice: BackendChoice | undefined,
  loaders: BackendLoaders,
): Promise<Backend> {
  if (isBackend(choice)) return choice;
  checkNotBundled();
  const named = choice === undefined ? process.env.WARPLINE_BACKEND || undefined : choice;
  const candidates = BY_PREFERENCE.filter((name) => named === undefined || name === named);
  if (candidates.length === 0) {
    throw choice === undefined
      ? new ArgumentError('WARPLINE_BACKEND', "'napi' or 'ffi'", describe(named))
      : new ArgumentError('backend', "'napi', 'ffi' or a Backend", describe(choice));
  }
  const failures: string[] = [];
  for (const name of candidates) {
    try {
      return (await loaders[name]()).loadBackend();
    } catch (error) {
      failures.push(`@warpline/backend-${name}: ${messageOf(error)}`);
    }
  }
  throw new LoadError(
    named ? `The ${named} backend is unavailable.` : 'No backend is available.',
    failures,
    howToInstall(`backend-${named ?? 'ffi'}`),
  );
}
