"""Usage: first_result.py <saxpy.cu> <x>. Prints 2 * x as the GPU computes it."""

import sys

import cupy
import numpy as np

with open(sys.argv[1]) as file:
    saxpy = cupy.RawKernel(file.read(), "saxpy")
x = cupy.asarray(np.array([float(sys.argv[2])], np.float32))
y = cupy.zeros(1, np.float32)
saxpy((1,), (1,), (np.int32(1), np.float32(2), x, y))
print(int(y.get()[0]), flush=True)
