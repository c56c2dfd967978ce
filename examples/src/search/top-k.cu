// The k largest values in each row of a matrix, and their columns. One block takes one row.
using Key = unsigned long long;

// Orders candidates: the larger score wins, and between equal scores the earlier column.
__device__ Key keyOf(float score, unsigned column) {
  unsigned bits = __float_as_uint(score);
  unsigned ordered = bits >> 31 ? ~bits : bits | 0x80000000u;
  return Key(ordered) << 32 | ~column;
}

// The best of this thread's columns that ranks after `bound`, or 0 if none is left.
__device__ Key bestAfter(Key bound, const float* row, int columns) {
  Key best = 0;
  for (int column = threadIdx.x; column < columns; column += BLOCK) {
    Key key = keyOf(row[column], column);
    if (key < bound) best = max(best, key);
  }
  return best;
}

__device__ Key bestInBlock(Key key) {
  __shared__ Key ofWarp[BLOCK / 32];
  for (int step = 16; step > 0; step /= 2) key = max(key, __shfl_xor_sync(~0u, key, step));
  if (threadIdx.x % 32 == 0) ofWarp[threadIdx.x / 32] = key;
  __syncthreads();
  for (Key other : ofWarp) key = max(key, other);
  __syncthreads();
  return key;
}

// Every thread offers its best. The winner is written out, and only that thread looks again.
extern "C" __global__ void topK(int columns, int k, const float* scores, unsigned* bestIds,
                                float* bestScores) {
  const float* row = scores + size_t(blockIdx.x) * columns;
  Key offer = bestAfter(~Key(0), row, columns);
  for (int rank = 0; rank < k; rank++) {
    Key winner = bestInBlock(offer);
    if (offer == winner) {
      unsigned column = ~unsigned(winner);
      bestIds[blockIdx.x * k + rank] = column;
      bestScores[blockIdx.x * k + rank] = row[column];
      offer = bestAfter(winner, row, columns);
    }
  }
}
