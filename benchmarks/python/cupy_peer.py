from functools import cache

import cupy
import cupyx
import numpy as np
from serve import N, Saxpy, Timed, random_bytes, require, same_bytes, saxpy_source, serve

LARGEST = 2**30

stream = cupy.cuda.Stream(non_blocking=True)
stream.use()
saxpy = cupy.RawModule(code=saxpy_source()).get_function("saxpy")
operands = Saxpy(cupy.asarray, cupy.asnumpy, stream.synchronize)
GRID, BLOCK = (1,), (N,)
ARGUMENTS = (np.int32(N), np.float32(2), operands.x, operands.y)


def launch(count):
    def run(count):
        for _ in range(count):
            saxpy(GRID, BLOCK, ARGUMENTS)
        stream.synchronize()

    return operands.trial(count, run)


def graph(count, kernels):
    saxpy(GRID, BLOCK, ARGUMENTS)
    stream.begin_capture()
    for _ in range(kernels):
        saxpy(GRID, BLOCK, ARGUMENTS)
    recorded = stream.end_capture()

    def run(count):
        for _ in range(count):
            recorded.launch(stream)
        stream.synchronize()

    return operands.trial(count, run, kernels)


def launch_and_wait(count):
    def run(count):
        for _ in range(count):
            saxpy(GRID, BLOCK, ARGUMENTS)
            stream.synchronize()

    return operands.trial(count, run)


def allocate(count, bytes):
    def run(count):
        for _ in range(count):
            cupy.empty(bytes, np.uint8)
        stream.synchronize()

    return Timed(count, run)


@cache
def largest(kind):
    if kind == "data":
        return random_bytes(LARGEST)
    make = {"device": cupy.empty, "ordinary": np.ones, "pinned": cupyx.empty_pinned}[kind]
    return make(LARGEST // 4 if kind == "pinned" else LARGEST, np.uint8)


def copy(direction, memory, bytes, count):
    data, device, host = (largest(kind)[:bytes] for kind in ("data", "device", memory))

    def upload(count):
        for _ in range(count):
            device.set(host, stream)
            stream.synchronize()

    def download(count):
        for _ in range(count):
            device.get(stream, out=host)

    def poison():
        if direction == "upload":
            host[:] = data
            device.data.memset_async(0, bytes, stream)
        else:
            device.set(data, stream)
            host[:] = 0

    def check():
        if direction == "upload":
            host[:] = 0
            download(1)
        require(same_bytes(host, data))

    return Timed(count, upload if direction == "upload" else download, poison, check)


serve(
    {"launch": launch, "graph": graph, "await": launch_and_wait, "allocate": allocate, "copy": copy},
    lambda: {"CuPy": cupy.__version__},
)
