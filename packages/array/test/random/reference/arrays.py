"""Arrays as the reference holds them. Both 16-bit floats are held as float32, and rounded here."""

from dataclasses import dataclass

import numpy as np

DTYPES = {
    "bool": np.dtype(bool),
    **{
        f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}") for kind in "iu" for bits in (8, 16, 32, 64)
    },
    "f32": np.dtype("f4"),
    "f64": np.dtype("f8"),
    "c64": np.dtype("c8"),
    "c128": np.dtype("c16"),
}
NAMES = {dtype: name for name, dtype in DTYPES.items()} | {np.dtype("f2"): "f16"}
# The bits of the significand, and the greatest exponent.
HALVES = {"f16": (11, 15), "bf16": (8, 127)}
PARTS = {"c64": "f32", "c128": "f64"}


@dataclass(frozen=True, eq=False)
class Array:
    dtype: str
    values: np.ndarray


def held_as(dtype, narrow=None):
    """NumPy's type for one of ours. The 16-bit float `narrow` is float16."""
    if dtype in HALVES:
        return np.dtype("f2" if dtype == narrow else "f4")
    return DTYPES[dtype]


def name_of_result(types_with, dtypes):
    """
    Our types for the results of a call on `dtypes`. `types_with(narrow)` gives NumPy's, and bf16
    follows the rules of float16.
    """
    names = [NAMES[each] for each in types_with("f16")]
    if "bf16" not in dtypes:
        return names
    others = types_with("bf16")
    return [
        "bf16" if other == "f2" and name != "f16" else name for name, other in zip(names, others)
    ]


def promote(dtypes):
    def common(narrow):
        return [np.result_type(*(held_as(each, narrow) for each in dtypes))]

    return name_of_result(common, dtypes)[0]


def round_to_half(values, dtype):
    bits, top = HALVES[dtype]
    values = np.asarray(values)
    values = values.astype(np.longdouble if values.itemsize > 4 else np.float64)
    spacing = np.maximum(np.frexp(values)[1], 2 - top) - bits
    rounded = np.ldexp(np.rint(np.ldexp(values, -spacing)), spacing)
    overflows = abs(rounded) >= 2.0 ** (top + 1)
    return np.where(overflows, np.copysign(np.inf, values), rounded).astype(np.float32)


def cast(values, dtype):
    """As `astype`, except that floats saturate on the way to integers, and NaN gives 0."""
    values, target = np.asarray(values), held_as(dtype)
    if dtype in HALVES and values.dtype.kind != "c":
        return round_to_half(values, dtype)
    if values.dtype.kind == "f" and target.kind in "iu":
        limits = np.iinfo(target)
        wide = np.nan_to_num(values.astype(np.longdouble))
        values = np.clip(wide, np.longdouble(limits.min), np.longdouble(limits.max))
    return values.astype(target)


def parts_of(values):
    values = np.asarray(values)
    return [values.real, values.imag] if values.dtype.kind == "c" else [values]


def from_parts(real, imag=None):
    if imag is None:
        return real
    real, imag = np.broadcast_arrays(real, imag)
    values = np.empty(real.shape, np.result_type(real, imag, np.complex64))
    values.real, values.imag = real, imag
    return values
