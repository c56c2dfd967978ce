import { ArgumentError, WarplineError } from '@warpline/core';
import { checkInteger, Extent, outInt } from '@warpline/core/internal';
import { CUfunction_attribute } from '@warpline/core/raw';
import type { DriverConnection } from '../driver/connection.ts';
import { byMemberName, type MemberName } from '../driver/enum-names.ts';
import type { BlockTraits } from './block-traits.ts';

/** A `CU_FUNC_ATTRIBUTE_*` of the driver in camel case, such as `numRegs`. */
export type KernelAttribute = MemberName<typeof CUfunction_attribute, 'CU_FUNC_ATTRIBUTE_'>;

const attributeCode = byMemberName(
  CUfunction_attribute,
  'CU_FUNC_ATTRIBUTE_',
  "a kernel attribute, such as 'numRegs'",
);

/** Larger clusters work on some GPUs only, and must be asked for. */
const PORTABLE_CLUSTER_SIZE = 8;

/** What a kernel can be launched with on its device. Launches consult it without native calls. */
export class KernelLimits {
  readonly largestGrid: Extent;
  readonly largestBlock: Extent;
  /** From `__cluster_dims__`; all ones where the kernel has none. */
  readonly requiredCluster = new Extent('cluster');
  readonly #context: DriverConnection;
  readonly #name: string;
  readonly #native: bigint;
  readonly #mostThreads: number;
  readonly #mostSharedBytes: number;
  readonly #hasClusters: boolean;
  readonly #staticSharedBytes: number;
  readonly #readTraits: () => BlockTraits | undefined;
  /** Null until they are first needed, and undefined if the image cannot be read. */
  #knownTraits: BlockTraits | undefined | null = null;
  #allowedSharedBytes = 0;
  #bestBlockSize = 0;
  #bestBlockSharedBytes = -1;

  constructor(
    context: DriverConnection,
    name: string,
    native: bigint,
    readTraits: () => BlockTraits | undefined,
  ) {
    const { device } = context;
    const limit = (of: 'maxGridDim' | 'maxBlockDim'): Extent =>
      new Extent(
        of,
        device.attribute(`${of}X`),
        device.attribute(`${of}Y`),
        device.attribute(`${of}Z`),
      );
    this.#context = context;
    this.#name = name;
    this.#native = native;
    this.largestGrid = limit('maxGridDim');
    this.largestBlock = limit('maxBlockDim');
    this.#mostThreads = this.attribute('maxThreadsPerBlock');
    this.#readTraits = readTraits;
    this.#staticSharedBytes = this.attribute('sharedSizeBytes');
    this.#mostSharedBytes =
      device.attribute('maxSharedMemoryPerBlockOptin') - this.#staticSharedBytes;
    this.#hasClusters = device.attribute('clusterLaunch') === 1;
    if (this.#hasClusters && this.attribute('requiredClusterWidth') > 0) {
      const sides = (['Width', 'Height', 'Depth'] as const).map((side) =>
        this.attribute(`requiredCluster${side}`),
      );
      this.requiredCluster.read(sides, 1);
      this.allowCluster(this.requiredCluster);
    }
  }

  attribute(name: KernelAttribute): number {
    const code = attributeCode(name);
    return outInt((out) => this.#context.cu.cuFuncGetAttribute(out, code, this.#native));
  }

  setAttribute(name: KernelAttribute, value: number): void {
    this.#context.cu.cuFuncSetAttribute(this.#native, attributeCode(name), value);
  }

  /** This only allows more, so launches that are held back need not be made first. */
  #allow(name: KernelAttribute, value: number): void {
    const context = this.#context;
    context.makeCurrent();
    const status = context.direct.cuFuncSetAttribute(this.#native, attributeCode(name), value);
    if (status !== 0) throw context.failure('cuFuncSetAttribute', status);
  }

  /** Checks an amount of dynamic shared memory, and opts in to it where that is needed. */
  allowSharedBytes(bytes: number): void {
    if (checkInteger(bytes, 'sharedBytes', 0, this.#mostSharedBytes) <= this.#allowedSharedBytes)
      return;
    // Never lowered: another Kernel object may stand for the same function.
    if (bytes > this.attribute('maxDynamicSharedSizeBytes'))
      this.#allow('maxDynamicSharedSizeBytes', bytes);
    this.#allowedSharedBytes = bytes;
  }

  allowCluster(cluster: Extent): void {
    if (!this.#hasClusters) {
      throw new WarplineError(
        'UNSUPPORTED',
        `${this.#context.device.name} has no clusters: they need compute capability 9.0`,
      );
    }
    const required = this.requiredCluster;
    if (required.total > 1 && `${cluster}` !== `${required}`) {
      throw new ArgumentError('cluster', `${required}, as ${this.#name} declares`, `${cluster}`);
    }
    if (cluster.total > PORTABLE_CLUSTER_SIZE) this.#allow('nonPortableClusterSizeAllowed', 1);
  }

  checkBlock(block: Extent): void {
    if (block.total > this.#mostThreads) {
      throw new ArgumentError(
        'block',
        `at most ${this.#mostThreads} threads for ${this.#name}`,
        `${block.total}`,
      );
    }
    block.checkWithin(this.largestBlock);
  }

  get #traits(): BlockTraits | undefined {
    if (this.#knownTraits === null) this.#knownTraits = this.#readTraits();
    return this.#knownTraits;
  }

  /** Why the kernel's result may depend on its block, as a phrase. Undefined if any block will do. */
  #dependenceOnBlock(sharedBytes: number): string | undefined {
    if (this.#staticSharedBytes > 0 || sharedBytes > 0) return 'uses shared memory';
    const traits = this.#traits;
    if (!traits) return 'may have a barrier (its image is compressed, or of an unknown layout)';
    return traits.hasBarrier ? 'has a barrier' : undefined;
  }

  /** The block that the kernel states. A mere bound counts only where the result may depend on it. */
  statedBlock(sharedBytes: number): readonly [number, number, number] | undefined {
    const traits = this.#traits;
    return traits?.required ?? (this.#dependenceOnBlock(sharedBytes) ? traits?.bound : undefined);
  }

  /**
   * Sets `block` for a launch that gives only `threads`, in `rank` dimensions. Returns false where
   * any block will do. Throws where the block matters and the kernel does not state it.
   */
  readStatedBlock(block: Extent, rank: number, sharedBytes: number): boolean {
    const stated = this.statedBlock(sharedBytes);
    const dependence = this.#dependenceOnBlock(sharedBytes);
    if (stated) {
      block.read(stated, 1);
      // A bound of 256 may have been meant for a block of 256 x 1, or of 16 x 16.
      if (rank === 1 || this.#traits?.required || block.x < block.total) return true;
    } else if (!dependence) {
      return false;
    }
    const lack = stated
      ? `states its block's ${block.total} threads but not their shape`
      : 'states no block with __launch_bounds__';
    const expected = `given for ${this.#name}, which ${dependence} and ${lack}`;
    throw new ArgumentError('block', expected, 'only threads');
  }

  /** The block size with the highest occupancy. */
  bestBlockSize(sharedBytes: number): number {
    if (sharedBytes !== this.#bestBlockSharedBytes) {
      const sizes = new Int32Array(2);
      this.#context.cu.cuOccupancyMaxPotentialBlockSize(
        sizes,
        sizes.subarray(1),
        this.#native,
        null,
        sharedBytes,
        0,
      );
      this.#bestBlockSize = sizes[1] as number;
      this.#bestBlockSharedBytes = sharedBytes;
    }
    return this.#bestBlockSize;
  }

  blocksPerMultiprocessor(blockSize: number, sharedBytes: number): number {
    const { cu } = this.#context;
    return outInt((out) =>
      cu.cuOccupancyMaxActiveBlocksPerMultiprocessor(out, this.#native, blockSize, sharedBytes),
    );
  }

  checkCoResident(blocks: number, blockSize: number, sharedBytes: number): void {
    const most =
      this.blocksPerMultiprocessor(blockSize, sharedBytes) *
      this.#context.device.attribute('multiprocessorCount');
    if (blocks > most) {
      const expected = `at most ${most} blocks of ${blockSize} threads, which is all that the device holds at once`;
      throw new ArgumentError('The grid of a cooperative launch', expected, `${blocks}`);
    }
  }
}
