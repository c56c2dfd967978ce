import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A folder, with a space in its name, that is removed after the test. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'warpline test '));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const SAXPY = `
  extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
  }`;

/** A kernel, and the device function that it must be linked with. */
export const CALLER = `
  extern __device__ float polynomial(float x);
  extern "C" __global__ void apply(int n, float* x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = polynomial(x[i]);
  }`;
export const CALLEE = '__device__ float polynomial(float x) { return 3 * x * x - 2 * x + 1; }';

export const textOf = (code) => new TextDecoder().decode(code.bytes);

/** What a promise rejects with. */
export const rejection = (promise) =>
  promise.then(
    () => Promise.reject(new Error('The promise did not reject')),
    (error) => error,
  );

/**
 * Kernels that depend on their block in each way, and two that do not. Each writes its block's
 * size to `out[0]`. The fake driver reports static shared memory for names that start with `tiled`.
 */
export const BLOCK_KERNELS = `
  #define THREADS (blockDim.x * blockDim.y * blockDim.z)
  __device__ __noinline__ void inner(int* out) { __syncthreads(); out[0] = THREADS; }
  __device__ __noinline__ void outer(int* out) { out[1] = 1; inner(out); }
  __device__ void throughTile(int* out) {
    __shared__ volatile int tile[1024];
    tile[threadIdx.x] = THREADS;
    out[0] = tile[threadIdx.x];
  }
  extern "C" {
    __global__ void plain(int* out) { __threadfence(); __syncwarp(); out[0] = THREADS; }
    __global__ void __launch_bounds__(192) plainBounded(int* out) { out[0] = THREADS; }
    __global__ void waits(int* out) { out[1] = 1; __syncthreads(); out[0] = THREADS; }
    __global__ void votes(int* out) { out[0] = __syncthreads_count(1); }
    __global__ void calls(int* out) { outer(out); }
    __global__ void __launch_bounds__(96) waitsBounded(int* out) { out[0] = __syncthreads_count(1); }
    __global__ void tiled(int* out) { throughTile(out); }
    __global__ void __launch_bounds__(160, 2) tiledBounded(int* out) { throughTile(out); }
  }`;

/** PTX of a kernel `k` with a barrier, which writes its block's size to `out[0]`. */
export const ptxWithBlock = (directive: string) => `
  .version 8.0
  .target sm_75
  .address_size 64
  .visible .entry k(.param .u64 out) ${directive} {
    .reg .b32 %r<2>;
    .reg .b64 %rd<2>;
    .reg .pred %all;
    ld.param.u64 %rd0, [out];
    cvta.to.global.u64 %rd1, %rd0;
    mov.u32 %r0, %tid.x;
    setp.lt.u32 %all, %r0, 1024;
    bar.red.popc.u32 %r1, 0, %all;
    st.global.u32 [%rd1], %r1;
    ret;
  }`;
