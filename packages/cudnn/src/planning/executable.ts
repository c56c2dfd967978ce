import type { Backend } from '@warpline/core';
import { uidOf } from '../graph/lower.ts';
import type { Program } from '../graph/program.ts';
import { int64 } from '../native/attributes.ts';
import { DescriptorSet } from '../native/descriptor-set.ts';
import { type Connection, checkedCudnn } from '../native/library.ts';
import type { NativePlan } from './engines.ts';

/** A program that is ready to run. */
export interface Executable extends Disposable {
  readonly workspaceBytes: number;
  /** Sets where later runs find the tensors, by name, and the workspace. */
  bind(addressOf: (name: string) => bigint, workspace: bigint): void;
  /** Enqueues it on the handle's stream. */
  enqueue(handle: bigint): void;
}

/** Runs an execution plan of the graph API. */
export class PlanExecutable implements Executable {
  readonly #connection: Connection;
  readonly #program: Program;
  readonly #plan: NativePlan;
  /** Constants by slot. cuDNN reads them from the host at each run. */
  readonly #constants: (Uint8Array | undefined)[];
  readonly #binding: DescriptorSet;
  #variantPack = 0n;

  constructor(connection: Connection, program: Program, plan: NativePlan) {
    this.#connection = connection;
    this.#program = program;
    this.#plan = plan;
    this.#constants = program.slots.map(({ constant }) => constant && Uint8Array.from(constant));
    this.#binding = new DescriptorSet(connection);
  }

  get workspaceBytes(): number {
    return this.#plan.workspaceBytes;
  }

  bind(addressOf: (name: string) => bigint, workspace: bigint): void {
    const backend: Backend = this.#connection.backend;
    const uids: number[] = [];
    const addresses: bigint[] = [];
    for (const [position, { name }] of this.#program.slots.entries()) {
      const constant = this.#constants[position];
      const address =
        name === undefined ? constant && backend.addressOf(constant) : addressOf(name);
      if (address === undefined) continue;
      uids.push(uidOf(position));
      addresses.push(address);
    }
    this.#binding[Symbol.dispose]();
    this.#variantPack = this.#binding.build('VARIANT_PACK', {
      VARIANT_PACK_UNIQUE_IDS: int64(...uids),
      VARIANT_PACK_DATA_POINTERS: ['VOID_PTR', addresses],
      VARIANT_PACK_WORKSPACE: ['VOID_PTR', [workspace]],
    });
  }

  enqueue(handle: bigint): void {
    const dnn = checkedCudnn(this.#connection);
    dnn.cudnnBackendExecute(handle, this.#plan.descriptor, this.#variantPack);
  }

  [Symbol.dispose](): void {
    this.#binding[Symbol.dispose]();
    this.#plan.set[Symbol.dispose]();
  }
}
