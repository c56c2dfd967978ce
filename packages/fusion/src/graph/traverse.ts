/** All that `roots` depend on, and they themselves, each after its operands. Depth costs no stack. */
export function topologicalOrder<T>(roots: Iterable<T>, operandsOf: (item: T) => Iterable<T>): T[] {
  const order: T[] = [];
  const seen = new Set<T>();
  const path: { item?: T; rest: Iterator<T> }[] = [{ rest: roots[Symbol.iterator]() }];
  for (let top = path.at(-1); top; top = path.at(-1)) {
    const { done, value } = top.rest.next();
    if (done) {
      path.pop();
      if (path.length > 0) order.push(top.item as T);
    } else if (!seen.has(value)) {
      seen.add(value);
      path.push({ item: value, rest: operandsOf(value)[Symbol.iterator]() });
    }
  }
  return order;
}
