/** Every order of `items`. */
export function* permutations<T>(items: readonly T[]): Generator<T[], void> {
  if (items.length === 0) yield [];
  for (const [index, first] of items.entries()) {
    for (const rest of permutations(items.toSpliced(index, 1))) yield [first, ...rest];
  }
}

/** Objects with work in flight, and what must hold once they are all disposed. */
export interface Scene {
  readonly resources: Readonly<Record<string, { dispose(): void }>>;
  check(): unknown;
}

/** Sets a scene up once for every order of its resources, and disposes each of them twice. */
export async function disposeInEveryOrder(setUp: () => Scene | Promise<Scene>): Promise<void> {
  let scene: Scene | undefined = await setUp();
  for (const order of permutations(Object.keys(scene.resources))) {
    scene ??= await setUp();
    try {
      for (const name of [...order, ...order]) scene.resources[name]?.dispose();
      await scene.check();
    } catch (cause) {
      throw new Error(`After disposing ${order.join(', ')}: ${cause}`, { cause });
    }
    scene = undefined;
  }
}
