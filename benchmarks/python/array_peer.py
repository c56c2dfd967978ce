"""The work of src/array-work.ts in CuPy, under torch.compile or under jax.jit, as the argument says."""

import math
import os
import sys
from functools import partial

import numpy as np
from serve import Timed, random, require, serve

RATE, VOLATILITY = 0.02, 0.3
# So many of a result's last elements are checked.
CHECKED = 1024


def add(xp, x, y):
    return x + y


def chain(xp, spot, strike, years):
    def normal(d):
        return (xp.erf(d * math.sqrt(0.5)) + 1) * 0.5

    spread = xp.sqrt(years) * VOLATILITY
    drift = years * (RATE + VOLATILITY**2 / 2)
    d1 = (xp.log(spot / strike) + drift) / spread
    discounted = strike * xp.exp(years * -RATE)
    return spot * normal(d1) - discounted * normal(d1 - spread)


def softmax(xp, x):
    powers = xp.exp(x - xp.amax(x, axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


WORK = {
    "add": add,
    "chain": chain,
    "sum": lambda xp, x: x.sum(),
    "sum-0": lambda xp, x: x.sum(0),
    "sum-1": lambda xp, x: x.sum(1),
    "softmax": softmax,
    "standardize": lambda xp, x: (x - x.mean(0)) / xp.std(x, 0),
    "stencil": lambda xp, x: (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]) * 0.25,
    "transposed": lambda xp, x: x + x.T,
    "nearest": lambda xp, points, centres: ((points[:, None] - centres[None]) ** 2).sum(2).argmin(1),
    "cumulative": lambda xp, x: x.cumsum(0),
    "sort": lambda xp, x: xp.sort(x),
}
# The last rows of these results need only the last rows of the inputs.
BY_ROWS = {"add", "chain", "sum-1", "softmax", "stencil", "nearest"}


class Namespace:
    """The functions that the work calls, from `module` unless they are given."""

    def __init__(self, module, **given):
        for name in ("erf", "sqrt", "log", "exp", "amax", "std", "sort"):
            setattr(self, name, given.get(name) or getattr(module, name))


class CuPy:
    def __init__(self):
        import cupy
        from cupyx.scipy.special import erf

        self.xp = Namespace(cupy, erf=erf)
        self.to_device, self.to_host = cupy.asarray, cupy.asnumpy
        self.wait = lambda _: cupy.cuda.get_current_stream().synchronize()
        self.compile = lambda function: partial(function, self.xp)
        self.describe = lambda: {"CuPy": cupy.__version__}


class Torch:
    def __init__(self):
        # For so few kernels a pool of compilers, each of which must import PyTorch, is not worth starting.
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
        import torch
        from torch_tools import compile_whole, describe

        torch.set_grad_enabled(False)
        std = lambda x, axis: x.std(axis, correction=0)
        self.xp = Namespace(torch, std=std, sort=lambda x: x.sort().values)
        self.to_device, self.to_host = lambda x: torch.from_numpy(x).cuda(), lambda x: x.cpu().numpy()
        self.wait = lambda _: torch.cuda.synchronize()
        self.compile = lambda function: partial(compile_whole(function), self.xp)
        self.describe = describe


class Jax:
    def __init__(self):
        # Other processes need the GPU's memory too.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        import jax
        from jax.scipy.special import erf

        self.xp = Namespace(jax.numpy, erf=erf)
        self.to_device, self.to_host = jax.device_put, np.asarray
        self.wait = jax.block_until_ready
        self.compile = lambda function: jax.jit(partial(function, self.xp))
        self.describe = lambda: {"JAX": jax.__version__}


peer = {"CuPy": CuPy, "torch.compile": Torch, "jax.jit": Jax}[sys.argv[1]]()
exact = Namespace(np, erf=np.vectorize(math.erf))


def trial(work, inputs, count, limit):
    host = [
        random.random(each["shape"], np.float32) * np.float32(each["high"] - each["low"]) + np.float32(each["low"])
        for each in inputs.values()
    ]
    if work == "nearest":
        # Whole numbers make every distance exact, so that rounding cannot change which is least.
        host = [np.floor(x) for x in host]
    needed = [x[-CHECKED:] if work in BY_ROWS else x for x in host]
    expected = np.ravel(WORK[work](exact, *(x.astype(np.float64) for x in needed)))[-CHECKED:].copy()
    arrays = [peer.to_device(x) for x in host]
    call = partial(peer.compile(WORK[work]), *arrays)
    result = call()

    def run(count):
        nonlocal result
        for _ in range(count):
            result = call()
        peer.wait(result)

    def check():
        actual = np.ravel(peer.to_host(result))[-CHECKED:]
        error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
        require(error <= limit, f"The result is wrong: its relative error is {error}, over {limit}")

    return Timed(count, run, check=check)


serve({"arrays": trial}, peer.describe)
