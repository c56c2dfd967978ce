import { Handle } from '@warpline/core/internal';
import { CUevent_flags } from '@warpline/core/raw';
import type { ContextState } from '../context-state.ts';
import { Fence } from './fence.ts';
import type { StreamState } from './stream-state.ts';

/** The `CUevent` behind an `Event`. It is replaced when a wait still needs its last record. */
export class Marker {
  native = 0n;
  /** Released by the `Event`. */
  readonly handle: Handle;
  readonly #state: ContextState;
  readonly #flags: number;
  #current: Handle;
  #fence: Fence | undefined;

  constructor(state: ContextState, timing: boolean) {
    this.#state = state;
    this.#flags = timing ? CUevent_flags.CU_EVENT_DEFAULT : CUevent_flags.CU_EVENT_DISABLE_TIMING;
    this.#current = this.#create();
    this.handle = new Handle(() => this.#current.release());
  }

  /** The moment of the latest record. */
  fence(): Fence {
    if (!this.#fence) {
      const handle = this.#current.retain();
      this.#fence = new Fence(this.#state, handle, this.native);
      this.#fence.onSettled(() => handle.release());
    }
    return this.#fence;
  }

  record(stream: StreamState): void {
    if (this.#fence?.settled === false) {
      const awaited = this.#current;
      this.#current = this.#create();
      awaited.release();
    }
    this.#fence = undefined;
    stream.context.cu.cuEventRecord(this.native, stream.native);
  }

  #create(): Handle {
    const state = this.#state;
    const native = state.estate.create('cuEventDestroy_v2', (out) =>
      state.cu.cuEventCreate(out, this.#flags),
    );
    this.native = native;
    return new Handle(() => state.estate.release('cuEventDestroy_v2', native), state.handle);
  }
}
