"""cuda.core has no arrays of its own, so the operands are CuPy's."""

import cuda.core
import cupy
import numpy as np
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch
from serve import N, Saxpy, Timed, saxpy_source, serve

device = Device()
device.set_current()
stream = device.create_stream()
program = Program(saxpy_source(), code_type="c++", options=ProgramOptions(arch=f"sm_{device.arch}"))
code = program.compile("cubin")
saxpy = code.get_kernel("saxpy")
operands = Saxpy(cupy.asarray, cupy.asnumpy, device.sync)
SHAPE = LaunchConfig(grid=1, block=N)
n, a, x, y = np.int32(N), np.float32(2), operands.x.data.ptr, operands.y.data.ptr


def back_to_back(count):
    def run(count):
        for _ in range(count):
            launch(stream, SHAPE, saxpy, n, a, x, y)
        stream.sync()

    return operands.trial(count, run)


def graph(count, kernels):
    builder = device.create_graph_builder()
    builder.begin_building()
    for _ in range(kernels):
        launch(builder, SHAPE, saxpy, n, a, x, y)
    recorded = builder.end_building().complete()

    def run(count):
        for _ in range(count):
            recorded.launch(stream)
        stream.sync()

    return operands.trial(count, run, kernels)


def launch_and_wait(count):
    def run(count):
        for _ in range(count):
            launch(stream, SHAPE, saxpy, n, a, x, y)
            stream.sync()

    return operands.trial(count, run)


def allocate(count, bytes):
    def run(count):
        for _ in range(count):
            device.allocate(bytes, stream=stream).close()
        stream.sync()

    return Timed(count, run)


serve(
    {"launch": back_to_back, "graph": graph, "await": launch_and_wait, "allocate": allocate},
    lambda: {"cuda.core": cuda.core.__version__},
)
