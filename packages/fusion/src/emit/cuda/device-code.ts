// The templates that generated CUDA kernels call. They need no header.

/**
 * N neighbouring elements of type T, which one instruction moves. Narrow ones stay packed in words
 * until they are used, so that nothing waits for a load early. `n` is how many of them exist: a
 * whole chunk is read by `load`, and the partial one at the end of a row by `loadPartial`.
 */
export const CHUNK = `template <class T, class Word, int N>
struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Chunk {
  static constexpr int IN_WORD = sizeof(Word) / sizeof(T);
  Word words[N / IN_WORD];
  __device__ T get(int l) const {
    if constexpr (IN_WORD == 1) return words[l];
    else return (T)(words[l / IN_WORD] >> l % IN_WORD * 8 * sizeof(T));
  }
  __device__ void set(int l, T x) {
    if constexpr (IN_WORD == 1) words[l] = x;
    else words[l / IN_WORD] |= (x & ((1u << 8 * sizeof(T)) - 1)) << l % IN_WORD * 8 * sizeof(T);
  }
  __device__ void load(const T* p, int n) {
    *this = {};
    if (n == N) *this = *(const Chunk*)p;
  }
  __device__ void loadPartial(const T* p, int n) {
    if (n == 0 || n == N) return;
#pragma unroll
    for (int l = 0; l < N - 1; ++l) if (l < n) set(l, p[l]);
  }
  __device__ void store(T* p, int n) const {
    if (n == N) *(Chunk*)p = *this;
    if (n == 0 || n == N) return;
#pragma unroll
    for (int l = 0; l < N - 1; ++l) if (l < n) p[l] = get(l);
  }
};
`;

/** Gives each of the blockDim.x threads of a row the row's result. That is a power of two or whole warps. */
export const COMBINE_ROW = `template <int N, class T, class F>
__device__ T combineRow(T (&lanes)[N], T identity, F f) {
  __shared__ T ofWarps[32];
  T x = lanes[0];
#pragma unroll
  for (int l = 1; l < N; ++l) x = f(x, lanes[l]);
#pragma unroll
  for (unsigned d = 16; d > 0; d /= 2) if (d < blockDim.x) x = f(x, (T)__shfl_xor_sync(~0u, x, d));
  if (blockDim.x <= 32) return x;
  const unsigned warps = blockDim.x / 32, inWarp = threadIdx.x % 32;
  if (inWarp == 0) ofWarps[threadIdx.y * warps + threadIdx.x / 32] = x;
  __syncthreads();
  x = inWarp < warps ? ofWarps[threadIdx.y * warps + inWarp] : identity;
#pragma unroll
  for (unsigned d = 16; d > 0; d /= 2) x = f(x, (T)__shfl_xor_sync(~0u, x, d));
  return x;
}
`;

/** Gives each of the blockDim.y threads, a power of two, the results of its N columns. */
export const COMBINE_COLUMNS = `template <int N, class T, class F>
__device__ void combineColumns(T (&lanes)[N], void* shared, F f) {
  if (blockDim.y == 1) return;
  const unsigned threads = blockDim.x * blockDim.y;
  T* const first = (T*)shared + threadIdx.x;
  T* const own = first + threadIdx.y * blockDim.x;
  __syncthreads();
#pragma unroll
  for (int l = 0; l < N; ++l) own[l * threads] = lanes[l];
#pragma unroll 1
  for (unsigned d = blockDim.y / 2; d > 0; d /= 2) {
    __syncthreads();
    if (threadIdx.y >= d) continue;
#pragma unroll
    for (int l = 0; l < N; ++l) own[l * threads] = lanes[l] = f(lanes[l], own[l * threads + d * blockDim.x]);
  }
  __syncthreads();
#pragma unroll
  for (int l = 0; l < N; ++l) lanes[l] = first[l * threads];
}
`;
