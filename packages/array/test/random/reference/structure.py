"""Creation, manipulation and indexing, which move data and so are exact."""

import numpy as np
from registry import function, shaped_by_values, tolerance
from tolerance import Tolerance

function("empty")(np.zeros)
function("emptyLike")(np.zeros_like)


@function("asarray")
def asarray(data, dtype=None, shape=None):
    array = np.asarray(data, dtype)
    return array if shape is None else array.reshape(shape)


@function("eye")
def eye(n_rows, n_cols=None, **options):
    return np.eye(n_rows, n_cols, **options)


def of_matrices(apply):
    """The standard wants two axes or more, where NumPy also takes a vector."""

    def checked(x, **options):
        if x.ndim < 2:
            raise ValueError("It needs matrices")
        return apply(x, **options)

    return checked


function("tril")(of_matrices(np.tril))
function("triu")(of_matrices(np.triu))


@function("meshgrid")
def meshgrid(*arrays, **options):
    if any(each.ndim != 1 for each in arrays):
        raise ValueError("The standard takes vectors only")
    return np.meshgrid(*arrays, **options)


@function("arange")
def arange(*ends, dtype=None):
    """The values are computed in 64 bits, and then rounded."""
    values = np.arange(*ends)
    if (
        dtype is not None
        and dtype.kind in "iu"
        and not np.array_equal(values.astype(dtype), values)
    ):
        raise OverflowError("The type does not hold the range")
    return values.astype(dtype or values.dtype)


@function("linspace")
def linspace(start, stop, num, dtype=None, endpoint=True):
    values = np.linspace(start, stop, num, endpoint, dtype=dtype)
    if values.dtype.kind in "iu" and np.any(
        values != np.floor(np.linspace(start, stop, num, endpoint))
    ):
        raise OverflowError("The type does not hold the range")
    return values


def evenly_spaced(apply):
    def find(p, result, *args, dtype=None, **options):
        if result.dtype.kind not in "fc":
            return None
        precise = apply(*args, **options)
        return Tolerance(precise, 2.0**-51 * np.max(abs(precise), initial=0), any_zero=True)

    return find


tolerance("arange")(evenly_spaced(arange))
tolerance("linspace")(evenly_spaced(linspace))


@function("roll")
def roll(x, shift, axis=None):
    """NumPy fails to roll a 0-D array along no axes."""
    return x if x.ndim == 0 and axis == () else np.roll(x, shift, axis)


@function("pad")
def pad(x, width, **options):
    if "constant_values" in options:
        options["constant_values"] = np.asarray(options["constant_values"], x.dtype)
    return x if x.ndim == 0 else np.pad(x, width, **options)


@shaped_by_values("repeat")
def has_counts_on_device(x, repeats, **options):
    return isinstance(repeats, np.ndarray)
