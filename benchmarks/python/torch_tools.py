from functools import cache

import torch
from serve import take_gpu


@cache
def tune_in_turn():
    """Compiling leaves the GPU to others. The first run, which follows at once, tunes."""
    torch._dynamo.on_compile_end(lambda *_: take_gpu())


def compile_whole(function):
    """`torch.compile` in its default mode, for fixed shapes. Its first call must be in a preparation."""
    tune_in_turn()
    return torch.compile(function, fullgraph=True, dynamic=False)


def capture(work):
    """A CUDA graph of `work`, and what it returns. Any tuning happens in the runs before."""
    for _ in range(3):
        work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()
    return graph, result


def repeatedly(work):
    """A loop that does `work` a given number of times, and then waits for the GPU."""

    def run(count):
        for _ in range(count):
            work()
        torch.cuda.synchronize()

    return run


def relative_error(actual, expected):
    """The worst of all rows. It is NaN where any value is."""
    actual, expected = actual.cpu().double(), expected.cpu().double()
    return ((actual - expected).norm(dim=-1) / expected.norm(dim=-1)).max().item()


def describe():
    code = torch.backends.cudnn.version()
    return {"PyTorch": f"{torch.__version__}, cuDNN {code // 10000}.{code // 100 % 100}.{code % 100}"}
