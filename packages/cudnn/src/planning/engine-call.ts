import { uidOf } from '../graph/lower.ts';
import { int64 } from '../native/attributes.ts';
import { DescriptorSet } from '../native/descriptor-set.ts';
import { type Connection, cudnnOf } from '../native/library.ts';
import type { EngineConfig, NativePlan } from './engines.ts';
import { type Form, programOf } from './forms/form.ts';

/** An engine for one form. */
export interface Choice extends EngineConfig {
  /** cuDNN's serialized plan, once one has been built. */
  readonly compiled?: Uint8Array | undefined;
}

/** One of cuDNN's execution plans, ready to run a form. */
export class EngineCall implements Disposable {
  readonly form: Form;
  /** With its notes and its compiled plan filled in. */
  readonly choice: Choice;
  readonly #connection: Connection;
  readonly #plan: NativePlan;
  /** Constants by slot. cuDNN reads them from the host at each run. */
  readonly #constants: (Uint8Array | undefined)[];
  readonly #binding: DescriptorSet;
  #variantPacks: bigint[] = [];
  #hasRun = false;

  constructor(connection: Connection, form: Form, choice: Choice, plan: NativePlan) {
    this.form = form;
    this.choice = choice;
    this.#connection = connection;
    this.#plan = plan;
    this.#constants = programOf(form).slots.map(
      ({ constant }) => constant && Uint8Array.from(constant),
    );
    this.#binding = new DescriptorSet(connection);
  }

  get workspaceBytes(): number {
    return this.#plan.workspaceBytes;
  }

  /** `tensors` are the addresses of those of the form's graph, in their order. */
  bind(tensors: readonly bigint[], workspace: bigint): void {
    const { slices, sliceBytes } = this.form;
    this.#binding[Symbol.dispose]();
    this.#variantPacks = Array.from({ length: slices }, (_, slice) => {
      const moved = tensors.map(
        (address, at) => address + BigInt(slice * (sliceBytes[at] as number)),
      );
      return this.#variantPack(moved, workspace);
    });
  }

  enqueue(handle: bigint): void {
    const library = cudnnOf(this.#connection);
    for (const pack of this.#variantPacks) {
      const dnn = this.#hasRun ? library.functions : library.loadingFunctions;
      this.#hasRun = true;
      dnn.cudnnBackendExecute(handle, this.#plan.descriptor, pack);
    }
  }

  #variantPack(tensors: readonly bigint[], workspace: bigint): bigint {
    const { backend } = this.#connection;
    const names = Object.keys(this.form.graph.tensors);
    const uids: number[] = [];
    const addresses: bigint[] = [];
    for (const [position, { name }] of programOf(this.form).slots.entries()) {
      const constant = this.#constants[position];
      const address =
        name === undefined ? constant && backend.addressOf(constant) : tensors[names.indexOf(name)];
      if (address === undefined) continue;
      uids.push(uidOf(position));
      addresses.push(address);
    }
    return this.#binding.build('VARIANT_PACK', {
      VARIANT_PACK_UNIQUE_IDS: int64(...uids),
      VARIANT_PACK_DATA_POINTERS: ['VOID_PTR', addresses],
      VARIANT_PACK_WORKSPACE: ['VOID_PTR', [workspace]],
    });
  }

  [Symbol.dispose](): void {
    this.#binding[Symbol.dispose]();
    this.#plan.set[Symbol.dispose]();
  }
}
