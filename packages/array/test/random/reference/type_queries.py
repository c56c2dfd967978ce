"""The functions that give no array."""

import numpy as np
from arrays import HALVES, NAMES, Array, held_as, name_of_result, promote

TYPE_QUERIES = {"broadcastShapes": np.broadcast_shapes}


def query(name):
    return lambda function: TYPE_QUERIES.setdefault(name, function)


def type_of(operand):
    return operand.dtype if isinstance(operand, Array) else operand


@query("canCast")
def can_cast(source, target):
    source = type_of(source)
    if source in HALVES and target in HALVES:
        return source == target
    return np.can_cast(held_as(source, source), held_as(target, target))


@query("resultType")
def result_type(*operands):
    dtypes = [type_of(each) for each in operands if isinstance(each, Array | str)]
    scalars = [each for each in operands if not isinstance(each, Array | str)]
    common = promote(dtypes)
    return name_of_result(
        lambda narrow: [np.result_type(held_as(common, narrow), *scalars)], [common]
    )[0]


@query("isdtype")
def isdtype(dtype, kinds):
    def matches(kind):
        if kind in HALVES or kind in NAMES.values():
            return kind == dtype
        return np.isdtype(held_as(dtype), kind)

    return any(map(matches, kinds if isinstance(kinds, list) else [kinds]))


@query("finfo")
def finfo(operand):
    dtype = type_of(operand)
    limits = np.finfo(held_as(dtype, "f16"))
    # bf16 is f32 without the last 16 bits.
    scale = 2.0**16 if dtype == "bf16" else 1
    eps = float(limits.eps) * scale
    greatest = (2 - eps) * 2.0 ** (limits.maxexp - 1)
    return {
        "bits": 16 if dtype in HALVES else limits.bits,
        "eps": eps,
        "max": greatest,
        "min": -greatest,
        "smallestNormal": float(limits.smallest_normal),
        "smallestSubnormal": float(limits.smallest_subnormal) * scale,
        "dtype": dtype if dtype in HALVES else NAMES[limits.dtype],
    }


@query("iinfo")
def iinfo(operand):
    limits = np.iinfo(held_as(type_of(operand)))
    least, greatest = (
        each if abs(each) < 2**53 else str(each) for each in (limits.min, limits.max)
    )
    return {"bits": limits.bits, "min": least, "max": greatest, "dtype": type_of(operand)}
