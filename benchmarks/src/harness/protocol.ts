// Each message is a line of JSON. Requests go to a server's standard input, and it answers on a
// descriptor of its own, where nothing that a library prints can get in the way.

export const REPLY_DESCRIPTOR = 3;

/** Sizes, counts and ranges, the same for every contender of a row. */
export type Parameters = {
  readonly [name: string]: string | number | readonly number[] | Parameters;
};

export type Request =
  | { readonly do: 'prepare'; readonly trial: string; readonly parameters: Parameters }
  /** `id` is what `prepare` answered. */
  | { readonly do: 'measure' | 'verify'; readonly id: number }
  | { readonly do: 'describe' }
  /** Answers `wantsGpu`: no other server tunes until this one's request has been answered. */
  | { readonly do: 'tune' };

export type Reply =
  { readonly value?: unknown } | { readonly error: string } | { readonly wantsGpu: true };
