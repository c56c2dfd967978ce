"""The expressions of src/expressions.ts under torch.compile, each in a CUDA graph."""

import math
import os
from functools import partial

# For so few kernels a pool of compilers, each of which must import PyTorch, is not worth starting.
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")

import torch
from serve import Timed, random, require, serve
from torch_tools import capture, compile_whole, describe, relative_error, repeatedly

SQRT_HALF = math.sqrt(0.5)

torch.set_grad_enabled(False)


def normal(d):
    return (torch.erf(d * SQRT_HALF) + 1) * 0.5


def chain(spot, strike, years, rate, volatility):
    spread = torch.sqrt(years) * volatility
    drift = years * (rate + volatility**2 / 2)
    d1 = (torch.log(spot / strike) + drift) / spread
    discounted = strike * torch.exp(years * -rate)
    return spot * normal(d1) - discounted * normal(d1 - spread)


def total(x):
    return x.sum()


def column_sums(x):
    return x.sum(0)


def row_sums(x):
    return x.sum(1)


def softmax(x):
    powers = torch.exp(x - x.amax(-1, keepdim=True))
    return powers / powers.sum(-1, keepdim=True)


def transposed(x):
    return x + x.T


def on_host(x):
    return x.cpu().double()


# These give one run of a result in fp64, from inputs that are seen as square matrices.
def from_rows(function, matrices, run):
    return function(**{name: on_host(x[run]) for name, x in matrices.items()})


def from_all(function, matrices, _run):
    return function(on_host(matrices["x"])).reshape(-1)


def from_row_and_column(_function, matrices, run):
    return on_host(matrices["x"][run]) + on_host(matrices["x"][:, run])


def trial(function, exact_run, size, shape, ranges, constants, count, limit):
    inputs = {name: torch.empty(shape, device="cuda").uniform_(*bounds) for name, bounds in ranges.items()}
    compiled = compile_whole(function)
    graph, result = capture(lambda: compiled(**inputs, **constants))

    runs = math.ceil(result.numel() / size)
    matrices = {name: x.view(size, size) for name, x in inputs.items()}
    sample = {0, runs - 1, *random.integers(runs, size=6).tolist()}
    expected = {run: exact_run(partial(function, **constants), matrices, run) for run in sample}

    def check():
        for run, exact in expected.items():
            error = relative_error(result.reshape(runs, -1)[run], exact)
            require(error <= limit, f"The result is wrong: its relative error is {error}, over {limit}")

    timed = Timed(count, repeatedly(graph.replay), lambda: result.fill_(math.nan), check)
    # A graph does not keep alive what it reads.
    timed.inputs = compiled, inputs
    return timed


serve(
    {
        "chain": partial(trial, chain, from_rows),
        "sum": partial(trial, total, from_all),
        "sum-0": partial(trial, column_sums, from_all),
        "sum-1": partial(trial, row_sums, from_all),
        "softmax": partial(trial, softmax, from_rows),
        "transposed": partial(trial, transposed, from_row_and_column),
    },
    describe,
)
