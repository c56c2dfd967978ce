"""Sums, products, and what is made of them. Their bounds come from the magnitudes of the terms."""

import numpy as np
from arrays import from_parts, parts_of
from registry import TOLERANCES, function, function_of, shaped_by_values, tolerance
from tolerance import Tolerance


def roundings(count):
    """
    How many epsilons of its terms' magnitudes a sum may be off. No order of adding exceeds `count`,
    and errors that are not all alike grow with its root.
    """
    return np.minimum(count, 8 + np.sqrt(count))


def finite(values):
    return from_parts(*(np.where(np.isfinite(part), part, 0) for part in parts_of(values)))


def are_whole(*operands):
    return all(
        np.all(part == np.rint(part)) for each in operands for part in parts_of(finite(each))
    )


def of_sum(p, precise, magnitude, count, is_whole=False, free=False):
    """Integers add up without error for as long as the type has all of them."""
    is_exact = is_whole & (magnitude * p.eps <= 2)
    bound = np.where(is_exact, 0, roundings(count) * p.eps * magnitude + count * p.tiny)
    return Tolerance(
        precise, bound, free=free | (magnitude + bound > p.max), any_zero=True, repeats=False
    )


def only_floats(find):
    def wrapped(p, result, *args, **options):
        return find(p, result, *args, **options) if result.dtype.kind in "fc" else None

    return wrapped


def linear(name, skips_nan=False):
    """For a function that adds up some of the elements of its operand."""

    def find(p, result, x, *args, dtype=None, **options):
        def total(terms):
            return function_of(name)(terms, *args, **options)

        x = p.widen(x)
        x = np.where(np.isnan(x), 0, x) if skips_nan else x
        return of_sum(p, total(x), total(abs(finite(x))), total(np.ones(x.shape)), are_whole(x))

    TOLERANCES[name] = only_floats(find)


for each in "sum", "cumulativeSum", "trace":
    linear(each)
linear("nansum", skips_nan=True)


def multiplicative(name, additive, skips_nan=False):
    def find(p, result, x, dtype=None, **options):
        def total(terms):
            return function_of(additive)(terms, **options)

        x = p.widen(x)
        x = np.where(np.isnan(x), 1, x) if skips_nan else x
        precise, size = function_of(name)(x, **options), abs(finite(x))
        exponents = np.log2(np.where(size == 0, 1, size))
        # In some order of multiplying, a partial product leaves the range.
        free = total(np.maximum(exponents, 0)) > np.log2(p.max) - 1
        free |= total(np.minimum(exponents, 0)) < np.log2(p.normal)
        is_complex = x.dtype.kind == "c"
        if is_complex:
            free |= total(~np.isfinite(x)) > 0
        epsilons = total((x != 1) & (x != -1)) * (2 if is_complex else 0.5)
        bound = np.expm1(epsilons * p.eps) * abs(precise)
        return Tolerance(precise, bound, free=free, any_zero=is_complex, repeats=False)

    TOLERANCES[name] = only_floats(find)


multiplicative("prod", "sum")
multiplicative("nanprod", "sum", skips_nan=True)
multiplicative("cumulativeProd", "cumulativeSum")


class Sample:
    """The elements that a mean or a variance counts. The reduced axes stay, with size 1."""

    def __init__(self, p, x, axis, skips_nan):
        x = p.widen(x)
        self.axis = axis
        self.counts = ~np.isnan(x) if skips_nan else np.ones(x.shape, bool)
        self.count = self.sum(1)
        self.x = x
        self.mean = from_parts(*(self.sum(part) / self.count for part in parts_of(x)))
        total = of_sum(p, None, self.sum(abs(finite(x))), self.count, are_whole(x))
        self.overflows = total.free
        self.mean_bound = total.bound / self.count + p.eps * abs(finite(self.mean)) + p.tiny

    def sum(self, terms):
        return np.sum(np.where(self.counts, terms, 0), self.axis, keepdims=True)


def shaped(result, precise, bound, free):
    precise, bound, free = (np.reshape(each, result.shape) for each in (precise, bound, free))
    return Tolerance(precise, bound, free=free, any_zero=True, repeats=False)


def mean_tolerance(skips_nan):
    def find(p, result, x, axis=None, keepdims=False):
        sample = Sample(p, x, axis, skips_nan)
        return shaped(result, sample.mean, sample.mean_bound, sample.overflows)

    return find


def spread_tolerance(skips_nan, is_root):
    def find(p, result, x, axis=None, keepdims=False, correction=0):
        sample = Sample(p, x, axis, skips_nan)
        squares = sample.sum(sum(part**2 for part in parts_of(sample.x - sample.mean)))
        # Deviations from a mean that is off by d have squares whose sum is greater by n × d².
        shift = sample.count * len(parts_of(x)) * sample.mean_bound**2
        error = (
            (roundings(sample.count) + 4) * p.eps * (squares + shift)
            + shift
            + sample.count * p.tiny
        )
        freedom = np.where(sample.count > correction, sample.count - correction, np.nan)
        precise, bound = squares / freedom, error / freedom + p.tiny
        free = sample.overflows | (squares + error > p.max * np.minimum(freedom, 1))
        if is_root:
            low, high = np.sqrt(np.maximum(precise - bound, 0)), np.sqrt(precise + bound)
            precise, bound = (low + high) / 2, (high - low) / 2 + p.eps * high
        return shaped(result, precise, bound, free)

    return find


def spread(name):
    def apply(x, axis=None, keepdims=False, correction=0):
        """The standard gives NaN without a degree of freedom, where NumPy may give an infinity."""
        result = np.asarray(getattr(np, name)(x, axis, keepdims=keepdims, correction=correction))
        count = np.sum((x == x) | (not name.startswith("nan")), axis, keepdims=keepdims)
        return np.where(count > correction, result, np.nan).astype(result.dtype)

    return apply


for prefix in "", "nan":
    TOLERANCES[prefix + "mean"] = mean_tolerance(bool(prefix))
    for each in "var", "std":
        function(prefix + each)(spread(prefix + each))
        TOLERANCES[prefix + each] = spread_tolerance(bool(prefix), each == "std")


def multilinear(name):
    """For a function that adds up products of one element of each operand."""

    def find(p, result, *args, **options):
        leading = [each for each in args[:1] if isinstance(each, str)]
        operands = [p.widen(each) for each in args[len(leading) :]]

        def total(change):
            return function_of(name)(*leading, *map(change, operands), **options)

        def size(x):
            return abs(finite(x))

        count = total(lambda x: np.ones(x.shape)) + 2 * len(operands)
        free = False
        if result.dtype.kind == "c" or name == "einsum":
            # An infinity times a sum is not the sum of the products, nor is a complex product defined for it.
            free = total(lambda x: np.where(np.isfinite(x), 1, np.nan))
            free = np.isnan(free)
        if name == "einsum":
            free |= min(each.size for each in operands) == 0 and not all(
                np.isfinite(each).all() for each in operands
            )
            # Nor need a partial result be in range where the whole is.
            free |= total(lambda x: np.maximum(size(x), 1)) > p.max
            free |= (
                total(lambda x: 1 / np.where(size(x) == 0, 1, np.minimum(size(x), 1)))
                > 1 / p.normal
            )
        return of_sum(p, total(np.asarray), total(size), count, are_whole(*operands), free)

    TOLERANCES[name] = only_floats(find)


for each in "matmul tensordot dot vecdot einsum".split():
    multilinear(each)


@tolerance("outer")
def outer_tolerance(p, result, x1, x2):
    return TOLERANCES["multiply"](p, result, np.ravel(x1)[:, None], np.ravel(x2))


def as_float(x):
    return x if x.dtype.kind == "f" else x.astype(np.float64)


def shifted_exponentials(x, axis):
    greatest = np.max(x, axis, keepdims=True, initial=-np.inf)
    return greatest, x - greatest, np.sum(np.exp(x - greatest), axis, keepdims=True)


@function("logSoftmax")
def log_softmax(x, axis=-1):
    """As in SciPy, an infinity is not subtracted, so the finite elements beside it give -∞."""
    x = as_float(x)
    greatest = np.max(x, axis, keepdims=True, initial=-np.inf)
    shifted = x - np.where(np.isfinite(greatest), greatest, 0)
    return shifted - np.log(np.sum(np.exp(shifted), axis, keepdims=True))


@function("softmax")
def softmax(x, axis=-1):
    _, shifted, total = shifted_exponentials(as_float(x), axis)
    return np.exp(shifted) / total


@function("logSumExp")
def log_sum_exp(x, axis=None, keepdims=False):
    greatest, _, total = shifted_exponentials(as_float(x), axis)
    result = np.where(np.isinf(greatest), greatest, greatest + np.log(total))
    return result if keepdims else np.squeeze(result, axis)


def error_of_exponentials(p, x, axis):
    """The relative error of their sum. A term far below the greatest is more sensitive, but small."""
    count = np.sum(np.ones(x.shape), axis, keepdims=True)
    return p.eps * (roundings(count) + np.log1p(count) + 4)


@tolerance("softmax")
def softmax_tolerance(p, result, x, axis=-1):
    x = p.widen(x)
    precise, shifted = softmax(x, axis), shifted_exponentials(x, axis)[1]
    relative = error_of_exponentials(p, x, axis) + p.eps * (4 + abs(finite(shifted)))
    return shaped(result, precise, relative * precise + 4 * p.tiny, np.zeros(x.shape, bool))


@tolerance("logSoftmax")
def log_softmax_tolerance(p, result, x, axis=-1):
    x = p.widen(x)
    precise = log_softmax(x, axis)
    bound = error_of_exponentials(p, x, axis) + 4 * p.eps * abs(precise)
    return shaped(result, precise, bound, np.zeros(x.shape, bool))


@tolerance("logSumExp")
def log_sum_exp_tolerance(p, result, x, axis=None, keepdims=False):
    x = p.widen(x)
    precise = log_sum_exp(x, axis, keepdims=True)
    bound = error_of_exponentials(p, x, axis) + p.eps * abs(precise)
    return shaped(result, precise, bound, np.zeros(result.shape, bool))


@function("bincount")
def bincount(x, weights=None, minlength=0, length=None):
    counts = np.bincount(x, weights, length or minlength)
    if length is not None and len(counts) > length:
        raise IndexError(f"An element is out of bounds for {length} bins")
    return counts if weights is None else counts.astype(np.float64)


@shaped_by_values("bincount")
def has_no_length(x, length=None, **options):
    return length is None


def of_bins(p, bins, weights, length):
    def total(terms):
        sums = np.zeros(length, terms.dtype)
        np.add.at(sums, bins, terms)
        return sums

    weights = p.widen(weights)
    count = total(np.ones(weights.shape))
    return of_sum(p, total(weights), total(abs(finite(weights))), count, are_whole(weights))


@tolerance("bincount")
def bincount_tolerance(p, result, x, weights=None, **options):
    return None if weights is None else of_bins(p, x.astype(np.int64), weights, len(result))
