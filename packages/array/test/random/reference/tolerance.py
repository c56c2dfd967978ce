"""Which values are right for an element, beside NumPy's own."""

from dataclasses import dataclass

import numpy as np
from arrays import PARTS, cast, held_as, parts_of


@dataclass
class Tolerance:
    """Any number within `bound` of `precise` is right, once it has been rounded to the result's type."""

    precise: object = None
    bound: object = 0
    # Where every value is right.
    free: object = False
    # Where a zero or an infinity may have either sign.
    any_sign: object = False
    any_zero: bool = False
    # Whether the order of evaluation cannot matter.
    repeats: bool = True


class Precision:
    """The type in which a float result is computed: its own, or f32 for a 16-bit one."""

    def __init__(self, dtype):
        self.dtype = dtype
        self.held = held_as(dtype)
        limits = np.finfo(self.held if self.held.kind in "fc" else np.float64)
        self.eps, self.max, self.normal, self.tiny = map(
            np.longdouble,
            (limits.eps, limits.max, limits.smallest_normal, limits.smallest_subnormal),
        )
        self.real = limits.dtype

    def widen(self, operand):
        """An operand as it enters the computation, in a type with 11 or more further bits."""
        values = np.asarray(operand, np.longdouble if type(operand) is int else None)
        if values.dtype.kind == "c":
            return values.astype(np.result_type(self.real, np.complex64)).astype(np.clongdouble)
        return values.astype(self.real).astype(np.longdouble)

    def ulp(self, values):
        return np.maximum(np.ldexp(self.eps, np.frexp(values)[1] - 1) * (values != 0), self.tiny)


def is_right(got, native, dtype, tolerance):
    """Says for each element of `got` whether it is NumPy's `native`, or within the tolerance."""
    if got.dtype.kind not in "fc":
        return (got == native) | tolerance.free
    part = PARTS.get(dtype, dtype)

    def same(a, b):
        has_sign = (np.signbit(a) == np.signbit(b)) | (tolerance.any_zero & (a == 0))
        is_edge = (a == 0) | np.isinf(a)
        either = tolerance.any_sign & is_edge & (abs(a) == abs(b))
        return (a == b) & has_sign | np.isnan(a) & np.isnan(b) | either

    def near(a, precise):
        bound = np.where(np.isfinite(precise), np.nan_to_num(tolerance.bound, nan=0), 0)
        inside = (cast(precise - bound, part) <= a) & (a <= cast(precise + bound, part))
        # A zero that is no rounded value has a definite sign.
        is_settled = (precise == 0) & (a == 0)
        return inside & ~is_settled | same(a, precise)

    ours = parts_of(got)
    right = np.logical_and.reduce([same(a, b) for a, b in zip(ours, parts_of(native))])
    if tolerance.precise is not None and not np.all(right):
        precise = parts_of(np.asarray(tolerance.precise, np.result_type(got, np.longdouble)))
        right = right | np.logical_and.reduce([near(a, b) for a, b in zip(ours, precise)])
    return right | tolerance.free
