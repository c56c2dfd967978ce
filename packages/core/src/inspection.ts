import { type InspectOptionsStylized, inspect } from 'node:util';

/**
 * Has `console.log` show instances of `type` as their class's name and the fields that `summarize`
 * picks, less those that are undefined. `summarize` must neither throw nor call native code.
 */
export function inspectAs<T extends object>(
  type: { readonly prototype: T },
  summarize: (value: T) => object,
  isDisposed: (value: T) => boolean = (value) => 'disposed' in value && value.disposed === true,
): void {
  function show(this: T, depth: number | null, options: InspectOptionsStylized): string {
    const title = `${this.constructor.name}${isDisposed(this) ? ' (disposed)' : ''}`;
    if (depth !== null && depth < 0) return options.stylize(`[${title}]`, 'special');
    const fields = Object.entries(summarize(this)).filter(([, value]) => value !== undefined);
    // The fields are the object's description, so they are shown whole at any depth.
    return `${title} ${inspect(Object.fromEntries(fields), { ...options, depth: 2 })}`;
  }
  Object.defineProperty(type.prototype, inspect.custom, { value: show, configurable: true });
}
