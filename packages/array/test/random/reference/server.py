"""
NumPy's side of the random programs.

A request is a line of JSON on stdin, followed by the bytes of its `arrays`, each of which is listed
as [name, dtype, shape, byte length or null]. The reply is a line of JSON. The actions are those of
`numpy.ts`.
"""

import json
import sys
import traceback
import warnings
from collections import defaultdict

import numpy as np
from arrays import Array, held_as
from calls import expect
from tolerance import Tolerance, is_right


def result_names(prefix, expectation):
    if expectation.form == "one":
        return [prefix]
    return [f"{prefix}_{at}" for at in range(len(expectation.arrays))]


def variables_in(tree):
    if isinstance(tree, dict):
        return [tree["variable"]] if "variable" in tree else variables_in(list(tree.values()))
    return [name for each in tree for name in variables_in(each)] if isinstance(tree, list) else []


def describe_difference(got, array, tolerance, right):
    wrong = np.argwhere(~np.broadcast_to(right, got.shape))
    at = tuple(wrong[0].tolist())
    text = f"{list(at)} is {got[at]!s}, not {array.values[at]!s}"
    if tolerance.precise is not None:
        precise, bound = (
            np.broadcast_to(each, got.shape)[at] for each in (tolerance.precise, tolerance.bound)
        )
        text += f" or {precise!s} ± {float(bound):.3g}"
    return f"{text} ({len(wrong)} of {got.size} are wrong)"


def describe_operands(step, variables, shape, right):
    """The elements of the operands at the first wrong place, which are the cause in an elementwise step."""
    at = tuple(np.argwhere(~np.broadcast_to(right, shape))[0])
    texts = []
    for name in variables_in(step["args"]):
        values = variables[name].values
        if values.ndim <= len(shape) and all(
            a in (1, b) for a, b in zip(values.shape[::-1], shape[::-1])
        ):
            texts.append(f"{name} is {np.broadcast_to(values, shape)[at]!s}")
    return f", where {' and '.join(texts)}" if texts else ""


class Program:
    def __init__(self):
        self.variables = {}
        self.steps = []

    def call(self, step, inputs):
        self.variables |= {
            name: Array(dtype, values) for name, (dtype, _, values) in inputs.items()
        }
        expectation = expect(step["name"], step["args"], self.variables)
        self.variables.update(zip(result_names(step["prefix"], expectation), expectation.arrays))
        self.steps.append((step, expectation))
        tolerances = [each for each in expectation.tolerances if each]
        reply = {
            "refusal": expectation.refusal,
            "dependsOnValues": expectation.depends_on_values,
            "plain": expectation.plain,
            "form": expectation.form,
            "isExact": not tolerances,
            "repeats": all(each.repeats for each in tolerances),
            "types": [
                {"dtype": each.dtype, "shape": each.values.shape} for each in expectation.arrays
            ],
        }
        return {key: value for key, value in reply.items() if value is not None}

    def judge(self, ours):
        verdict = {"compared": 0, "undetermined": 0}
        # The variables whose values are no longer those of the first pass, and those that are not known.
        changed, unknown = set(), set()
        for step, expectation in self.steps:
            names, operands = result_names(step["prefix"], expectation), variables_in(step["args"])
            is_unknown = unknown.intersection(operands)
            if names and not is_unknown and changed.intersection(operands):
                expectation = expect(step["name"], step["args"], self.variables)
                changed.update(names)
                if expectation.refusal:
                    return verdict | {
                        "fault": f"{step['name']} must be refused: {expectation.refusal}"
                    }
            for name, array, tolerance in zip(names, expectation.arrays, expectation.tolerances):
                self.variables[name] = array
                dtype, shape, got = ours.get(name, (array.dtype, array.values.shape, None))
                title = f"{step['name']}: {name}"
                if (dtype, shape) != (array.dtype, array.values.shape):
                    wanted = f"{array.dtype} {list(array.values.shape)}"
                    return verdict | {"fault": f"{title} is {dtype} {list(shape)}, not {wanted}"}
                if got is None or is_unknown:
                    unknown.update([name] if tolerance or is_unknown else [])
                    continue
                tolerance = tolerance or Tolerance()
                right = is_right(got, array.values, dtype, tolerance)
                verdict["compared"] += got.size
                verdict["undetermined"] += int(np.broadcast_to(tolerance.free, shape).sum())
                if not np.all(right):
                    cause = describe_operands(step, self.variables, shape, right)
                    return verdict | {
                        "fault": title + describe_difference(got, array, tolerance, right) + cause
                    }
                if got.tobytes() != array.values.tobytes():
                    self.variables[name] = Array(dtype, got)
                    changed.add(name)
        return verdict


def read_arrays(headers, source):
    arrays = {}
    for name, dtype, shape, byte_length in headers:
        data = None if byte_length is None else source.read(byte_length)
        values = None if data is None else np.frombuffer(data, held_as(dtype)).reshape(shape)
        arrays[name] = (dtype, tuple(shape), values)
    return arrays


def serve(source):
    programs = defaultdict(Program)
    for line in source:
        request = json.loads(line)
        arrays = read_arrays(request["arrays"], source)
        try:
            if request["action"] == "call":
                reply = programs[request["program"]].call(request, arrays)
            else:
                program = programs.pop(request["program"], Program())
                reply = program.judge(arrays) if request["action"] == "judge" else {}
        except Exception:
            reply = {"error": f"{request.get('name', '')} " + traceback.format_exc(-2)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    np.seterr(all="ignore")
    warnings.simplefilter("ignore")
    # The standard does not let a cast drop an imaginary part.
    warnings.simplefilter("error", np.exceptions.ComplexWarning)
    serve(sys.stdin.buffer)
