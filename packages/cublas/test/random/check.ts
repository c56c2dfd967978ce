import type { Arena } from './arena.ts';
import { checkProduct } from './check-products.ts';
import { checkReduction, checkUpdate } from './check-vectors.ts';

/** What is wrong with the memory after a call and the number that it returned, if anything is. */
export function findWrongValue(
  before: Arena,
  after: Arena,
  returned?: unknown,
): string | undefined {
  const { method, arrays } = before.call;
  const stray = before.strayWrite(after);
  if (stray) return stray;
  if ('c' in arrays) return checkProduct(before, after);
  if (method === 'axpy' || method === 'scal') return checkUpdate(before, after);
  return checkReduction(before, after, returned);
}
