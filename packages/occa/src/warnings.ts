import type { Diagnostic } from '@warpline/core';

/** The latest that were printed, so that a program which keeps building does not keep them all. */
const announced = new Set<string>();
const MOST_REMEMBERED_WARNINGS = 1000;

/** Prints each warning once. */
export function announce(warnings: readonly Diagnostic[]): void {
  for (const { file, line, message } of warnings) {
    const text = `${file}:${line}: ${message}`;
    if (!announced.has(text)) process.emitWarning(text, 'WarplineWarning');
    announced.add(text);
    if (announced.size > MOST_REMEMBERED_WARNINGS)
      announced.delete(announced.keys().next().value as string);
  }
}
