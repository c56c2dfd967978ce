"""The Python side of src/harness/protocol.ts, and the trials that all peers do alike."""

import json
import os
import sys
import time
import traceback

import numpy as np

REPLY_DESCRIPTOR = 3
N = 256

# A compiler that a peer starts must not hold the descriptor open.
os.set_inheritable(REPLY_DESCRIPTOR, False)
random = np.random.default_rng()


def send(**reply):
    os.write(REPLY_DESCRIPTOR, f"{json.dumps(reply)}\n".encode())


def take_gpu():
    """Waits until no other process is tuning. None starts before this preparation has ended."""
    send(wantsGpu=True)
    sys.stdin.readline()


def require(condition, problem="The result is wrong"):
    if not condition:
        raise AssertionError(problem)


def saxpy_source():
    with open(os.path.join(os.path.dirname(__file__), "../kernels/saxpy.cu")) as file:
        return file.read()


class Timed:
    """Work that is repeated `count` times in a round, as in src/trials/timed.ts."""

    def __init__(self, count, run, poison=lambda: None, check=lambda: None, operations=1):
        self.count, self.operations = count, operations
        self.run, self.poison, self.check = run, poison, check

    def measure(self):
        self.run(self.count // 10)
        start = time.perf_counter()
        self.run(self.count)
        return (time.perf_counter() - start) / self.count / self.operations

    def verify(self):
        self.poison()
        self.run(self.count)
        self.check()


class Saxpy:
    """The operands of y += 2 * x, as small integers, so that a single lost launch shows."""

    def __init__(self, to_device, to_host, wait):
        self.values = random.integers(1, 17, N).astype(np.float32)
        self.x, self.y = to_device(self.values), to_device(np.zeros(N, np.float32))
        self.to_host, self.wait = to_host, wait
        wait()

    def trial(self, count, run, kernels=1):
        def poison():
            self.y[:] = 0
            self.wait()

        def check():
            require(np.array_equal(self.to_host(self.y), 2 * count * kernels * self.values))

        return Timed(count, run, poison, check, kernels)


def random_bytes(length):
    return random.integers(0, 2**64, length // 8, dtype=np.uint64).view(np.uint8)


def same_bytes(first, second):
    return np.array_equal(first.view(np.uint64), second.view(np.uint64))


def serve(preparations, describe):
    trials = []

    def answer(request):
        if request["do"] == "describe":
            return describe()
        if request["do"] == "prepare":
            trials.append(preparations[request["trial"]](**request["parameters"]))
            return len(trials) - 1
        return getattr(trials[request["id"]], request["do"])()

    for line in iter(sys.stdin.readline, ""):
        try:
            send(value=answer(json.loads(line)))
        except Exception as error:
            traceback.print_exc()
            send(error=f"{type(error).__name__}: {error}")
