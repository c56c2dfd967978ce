import { describe, type TestOptions, test } from 'vitest';
import { type BackendName, isMandatory, needs, type Requirement } from './requirements.ts';

type SuiteOptions = Pick<TestOptions, 'tags'>;

/** A suite that skips, saying why, where something is missing; or fails, where that is mandatory. */
export function describeWith(
  title: string,
  requirements: readonly Requirement[],
  body: () => void,
  options: SuiteOptions = {},
): void {
  const unmet = requirements.filter(({ missing }) => missing !== undefined);
  const reason = `needs ${unmet.map(({ missing }) => missing).join(' and ')}`;
  if (unmet.length === 0) {
    describe(title, options, body);
  } else if (unmet.some(isMandatory)) {
    test(title, options, () => {
      throw new Error(`This suite ${reason}`);
    });
  } else {
    describe.skip(`${title} (${reason})`, options, body);
  }
}

/** The same suite once for each backend. Where both are there, its repeat on FFI is tagged `long`. */
export function describeBackends(
  title: string,
  requirements: readonly Requirement[],
  body: (backend: BackendName) => void,
  options: SuiteOptions = {},
): void {
  describeWith(`${title} [napi]`, [needs.napi, ...requirements], () => body('napi'), options);
  const ffiOptions = needs.napi.missing ? options : { tags: 'long' };
  describeWith(`${title} [ffi]`, requirements, () => body('ffi'), ffiOptions);
}
