// Parts of what `console.log` shows. That must never touch the device, or throw once disposed.
import { inspectAs } from '@warpline/core/internal';

const MOST_KERNELS_SHOWN = 8;

export function kernelNames(kernels: readonly { readonly name: string }[]): string[] | undefined {
  const names = kernels.slice(0, MOST_KERNELS_SHOWN).map(({ name }) => name);
  if (kernels.length > names.length) names.push(`and ${kernels.length - names.length} more`);
  return names.length > 0 ? names : undefined;
}

/** For a class with nothing worth showing, whose own fields are no business of the user's. */
export function inspectOpaque(type: { readonly prototype: object }): void {
  inspectAs(type, () => ({}));
}
