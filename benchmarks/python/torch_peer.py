import math
from functools import cache

import numpy as np
import torch
from serve import Saxpy, Timed, random, random_bytes, require, same_bytes, serve
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch_tools import capture, describe, relative_error, repeatedly

BF16_LIMIT = 1e-2

torch.set_grad_enabled(False)
GPU = torch.device("cuda")
stream = torch.cuda.Stream()
torch.cuda.set_stream(stream)
operands = Saxpy(lambda host: torch.from_numpy(host).to(GPU), lambda y: y.cpu().numpy(), stream.synchronize)
x, y = operands.x, operands.y


def launch(count):
    def run(count):
        for _ in range(count):
            y.add_(x, alpha=2)
        stream.synchronize()

    return operands.trial(count, run)


def graph(count, kernels):
    recorded, _ = capture(lambda: [y.add_(x, alpha=2) for _ in range(kernels)])
    return operands.trial(count, repeatedly(recorded.replay), kernels)


def launch_and_wait(count):
    def run(count):
        for _ in range(count):
            y.add_(x, alpha=2)
            stream.synchronize()

    return operands.trial(count, run)


def allocate(count, bytes):
    def run(count):
        for _ in range(count):
            torch.empty(bytes, dtype=torch.uint8, device=GPU)
        stream.synchronize()

    return Timed(count, run)


@cache
def buffers(bytes):
    return random_bytes(bytes), np.ones(bytes, np.uint8), torch.empty(bytes, dtype=torch.uint8, device=GPU)


def copy(direction, memory, bytes, count):
    require(memory == "ordinary", "Only ordinary memory is copied here")
    data, array, device = buffers(bytes)
    host = torch.from_numpy(array)
    source, target = (host, device) if direction == "upload" else (device, host)

    def poison():
        source.copy_(torch.from_numpy(data))
        target.zero_()

    def check():
        if direction == "upload":
            host.zero_().copy_(device)
        require(same_bytes(array, data))

    return Timed(count, repeatedly(lambda: target.copy_(source)), poison, check)


def random_bf16(*shape):
    return torch.empty(shape, device=GPU).uniform_(-1, 1).bfloat16()


def gemm(size, count, library):
    a, b, c = (random_bf16(size, size) for _ in range(3))
    multiply = repeatedly(lambda: torch.mm(a, b.T, out=c))

    def run(count):
        torch.backends.cuda.preferred_blas_library(library.lower())
        multiply(count)

    def check():
        row, column = (int(start) for start in random.integers(0, size - 8, 2))
        rows, columns = slice(row, row + 8), slice(column, column + 8)
        exact = a[rows].cpu().double() @ b[columns].cpu().double().T
        require(relative_error(c[rows, columns].flatten(), exact.flatten()) <= BF16_LIMIT)

    return Timed(count, run, lambda: c.fill_(math.nan), check)


def attention(batch, heads, length, width, count, library):
    backend = {"cuDNN": SDPBackend.CUDNN_ATTENTION, "flash": SDPBackend.FLASH_ATTENTION}[library]
    q, k, v = (random_bf16(batch, heads, length, width) for _ in range(3))
    with sdpa_kernel(backend):
        recorded, result = capture(
            lambda: torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        )

    def check():
        head = int(random.integers(batch)), int(random.integers(heads))
        queries, keys, values = (each[head].cpu().double() for each in (q, k, v))
        for position in 0, int(random.integers(length)), length - 1:
            weights = (keys[: position + 1] @ queries[position] / math.sqrt(width)).softmax(0)
            exact = weights @ values[: position + 1]
            require(relative_error(result[head][position], exact) <= BF16_LIMIT)

    return Timed(count, repeatedly(recorded.replay), lambda: result.fill_(math.nan), check)


serve(
    {
        "launch": launch,
        "graph": graph,
        "await": launch_and_wait,
        "allocate": allocate,
        "copy": copy,
        "gemm": gemm,
        "attention": attention,
    },
    describe,
)
