import { bytesPerElement, type DType } from '@warpline/core';
import { product, type Shape } from '@warpline/core/internal';
import type { Access, Expression, Load } from '../../grouping/expression.ts';
import { cStorageType, cType } from '../../scalars/types.ts';
import type { Store } from '../../schedule/loop-nest.ts';
import { type Chunking, chunkCounts, classify } from '../../schedule/vectors.ts';
import { type Indices, plainIndices, type Reference, type ScalarText } from '../scalar-text.ts';

export function unrolled(counter: string, count: number, body: readonly string[]): string[] {
  return [
    '#pragma unroll',
    `for (int ${counter} = 0; ${counter} < ${count}; ++${counter}) {`,
    ...body,
    '}',
  ];
}

/** How many lanes exist in the chunk that begins at its axis's index. */
export function lanesLeft(text: ScalarText, shape: Shape, { axis, width }: Chunking): string {
  const left = `${text.arguments.index(shape[axis] as number)} - i${axis}`;
  return `(${left} < ${width} ? (int)(${left}) : ${width})`;
}

/**
 * Declares the indices along `axes` of the chunk number `item`. Gives too how many chunks there
 * are, and how many lanes this one has if it exists.
 */
export function locateChunk(
  text: ScalarText,
  shape: Shape,
  axes: Shape,
  chunking: Chunking,
  item: string,
): { declarations: string; count: string; lanes: string } {
  const { axis, width } = chunking;
  const isChunked = axes.includes(axis);
  const order = isChunked ? [...axes.filter((each) => each !== axis), axis] : axes;
  const sizes = chunkCounts(shape, order, chunking);
  const name: Indices = (each) => (each === axis ? `chunk${axis}` : plainIndices(each));
  const first = isChunked ? `\nconst Index i${axis} = chunk${axis} * ${width};` : '';
  return {
    declarations: text.unravel(item, order, sizes, name) + first,
    count: text.arguments.index(product(sizes)),
    lanes: isChunked && width > 1 ? lanesLeft(text, shape, chunking) : '1',
  };
}

export interface BatchWork {
  /** Each after its operands. Their loads must have been issued. */
  readonly values: readonly Expression[];
  readonly stores?: readonly Store[];
  /** Statements for each lane, after the values. */
  readonly forEachLane?: (reference: Reference) => readonly string[];
  /** Whether each value goes into an array with an entry for each lane, which outlasts the batch. */
  readonly keeps?: boolean;
}

/**
 * The code of the chunks `u` that a thread has in hand at once. All their loads are issued before
 * any is used. `locate` declares a chunk's indices, and `n`, how many of its lanes `l` exist.
 */
export class Batch {
  readonly #text: ScalarText;
  readonly #chunking: Chunking;
  readonly #unroll: number;
  readonly #locate: string;
  readonly #outer: Reference;
  readonly #lane: Indices;
  /** How each load that has been issued is spelled at one lane. */
  readonly #elements = new Map<Load, string>();
  /** What each vector load still owes where its chunk is partial. */
  #partials: string[] = [];

  /** `outer` spells what was computed before the batch. */
  constructor(
    text: ScalarText,
    chunking: Chunking,
    unroll: number,
    locate: string,
    outer?: Reference,
  ) {
    this.#text = text;
    this.#chunking = chunking;
    this.#unroll = unroll;
    this.#locate = locate;
    this.#outer = outer ?? ((part) => text.nameOf(part));
    this.#lane = (axis) => (axis === chunking.axis ? `(i${axis} + l)` : plainIndices(axis));
  }

  /** Has a load that is not issued here read `element`. */
  provide(load: Load, element: string): void {
    this.#elements.set(load, element);
  }

  /** A load that has been issued, as it lay in memory. */
  element(load: Load): string {
    return this.#elements.get(load) as string;
  }

  /** Starts those of `loads` that have not been issued. One with a lookup must wait for its index. */
  issue(loads: readonly Load[]): string[] {
    const fresh = loads
      .filter((load) => !this.#elements.has(load) && !load.access.lookup)
      .map((load) => this.#load(load));
    if (fresh.length === 0) return [];
    const statements = fresh.flatMap(({ statements }) => statements);
    return [
      ...fresh.map(({ declaration }) => declaration),
      ...unrolled('u', this.#unroll, [this.#locate, ...statements]),
    ];
  }

  compute({ values, stores = [], forEachLane, keeps = false }: BatchWork): string[] {
    const text = this.#text;
    const own = values.filter(({ kind }) => kind !== 'constant');
    const reference: Reference = (part) =>
      own.includes(part) ? `${text.nameOf(part)}${keeps ? '[l]' : ''}` : this.#outer(part);
    const definitions = own.map((part) => {
      const value =
        part.kind !== 'load'
          ? text.computed(part, reference, this.#lane)
          : part.access.lookup
            ? text.gathered(part, reference, this.#lane, 'l < n')
            : text.loaded(part, this.element(part), this.#lane);
      return `${keeps ? '' : `const ${cType(part.dtype)} `}${reference(part)} = ${value};`;
    });
    const writes = stores.map((store) => this.#store(store, text.stored(store, reference)));
    const lane = [
      ...definitions,
      ...(forEachLane?.(reference) ?? []),
      ...writes.map(({ each }) => each),
    ];
    if (lane.length === 0) return [];
    const { width } = this.#chunking;
    const partials = this.#partials.splice(0);
    return [
      ...(keeps ? own.map((part) => `${cType(part.dtype)} ${text.nameOf(part)}[${width}];`) : []),
      ...unrolled('u', this.#unroll, [
        this.#locate,
        // A whole chunk passes all the partial loads in one branch.
        ...(partials.length > 1 ? [`if (n != 0 && n != ${width}) {`, ...partials, '}'] : partials),
        ...writes.map(({ before = '' }) => before),
        ...unrolled('l', width, lane),
        ...writes.map(({ after = '' }) => after),
      ]),
    ];
  }

  #chunkType(dtype: DType): string {
    const element = cStorageType(dtype);
    const word = bytesPerElement(dtype) < 4 ? 'unsigned' : element;
    return `Chunk<${element}, ${word}, ${this.#chunking.width}>`;
  }

  #guarded(access: Access, indices: Indices, exists: string): string {
    const conditions = [exists, ...this.#text.conditions(access, indices)];
    return `${conditions.join(' && ')} ? *${this.#text.address(access, indices)} : 0`;
  }

  #load(load: Load): { declaration: string; statements: string[] } {
    const { access, dtype } = load;
    const name = `${this.#text.nameOf(load)}Read`;
    const array = `${name}[${this.#unroll}]`;
    const { width } = this.#chunking;
    switch (classify(access, this.#chunking)) {
      case 'shared':
        this.provide(load, `${name}[u]`);
        return {
          declaration: `${cStorageType(dtype)} ${array};`,
          statements: [`${name}[u] = ${this.#guarded(access, plainIndices, 'n > 0')};`],
        };
      case 'scattered':
        this.provide(load, `${name}[u][l]`);
        return {
          declaration: `${cStorageType(dtype)} ${array}[${width}];`,
          statements: unrolled('l', width, [
            `${name}[u][l] = ${this.#guarded(access, this.#lane, 'l < n')};`,
          ]),
        };
      case 'vector': {
        const conditions = this.#text.conditions(access, plainIndices);
        const lanes = conditions.length > 0 ? `${conditions.join(' && ')} ? n : 0` : 'n';
        const operands = `(${this.#text.address(access, plainIndices)}, ${lanes});`;
        this.provide(load, `${name}[u].get(l)`);
        this.#partials.push(`${name}[u].loadPartial${operands}`);
        return {
          declaration: `${this.#chunkType(dtype)} ${array};`,
          statements: [`${name}[u].load${operands}`],
        };
      }
    }
  }

  #store(store: Store, value: string): { before?: string; each: string; after?: string } {
    const text = this.#text;
    const { target, splitStride } = store;
    const split = splitStride === 0 ? '' : ` + blockIdx.y * ${text.arguments.index(splitStride)}`;
    if (classify(target, this.#chunking, splitStride) !== 'vector') {
      return {
        each: `if (l < n) *(${text.address(target, this.#lane, true)}${split}) = ${value};`,
      };
    }
    const name = text.nameOf(store);
    return {
      before: `${this.#chunkType(target.dtype)} ${name} = {};`,
      each: `${name}.set(l, ${value});`,
      after: `${name}.store(${text.address(target, plainIndices, true)}${split}, n);`,
    };
  }
}
