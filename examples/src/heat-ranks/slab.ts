/** The rows that one rank computes. It keeps one more on each side: a neighbour's, or the edge. */
export interface Slab {
  readonly firstRow: number;
  readonly rows: number;
}

/** Shares out the inner rows of a grid as evenly as can be. */
export function slabOf(rank: number, ranks: number, height: number): Slab {
  const innerRows = height - 2;
  if (ranks > innerRows) throw new Error(`${innerRows} rows are too few for ${ranks} ranks`);
  const startOf = (index: number): number => 1 + Math.floor((index * innerRows) / ranks);
  return { firstRow: startOf(rank), rows: startOf(rank + 1) - startOf(rank) };
}
