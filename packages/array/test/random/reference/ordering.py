"""Extremes, sorts, sets, order statistics and histograms."""

import numpy as np
from registry import always, function, positions, shaped_by_values, tolerance
from tolerance import Tolerance
from totals import of_bins

function("argmin")(lambda x, **options: positions(np.argmin(x, **options)))
function("argmax")(lambda x, **options: positions(np.argmax(x, **options)))


def skipping_nan(find, extreme):
    def apply(x, axis=None, keepdims=False):
        """NumPy puts an infinity in the place of NaN, and so may find that where it ties with a real one."""
        find(x, axis)
        return positions(np.argmax(x == extreme(x, axis, keepdims=True), axis, keepdims=keepdims))

    return apply


function("nanargmin")(skipping_nan(np.nanargmin, np.nanmin))
function("nanargmax")(skipping_nan(np.nanargmax, np.nanmax))


@function("countNonzero")
def count_nonzero(x, **options):
    return np.asarray(np.count_nonzero(x, **options), np.int64)


@tolerance("min max nanmin nanmax")
def zero_of_either_sign(p, result, *args, **options):
    """The standard leaves the order of -0 and 0 open."""
    has_zero = result.dtype.kind == "f" and np.any(result == 0)
    return Tolerance(any_zero=True, repeats=False) if has_zero else None


@function("argsort")
def argsort(x, axis=-1, descending=False, stable=True):
    """Every sort is stable. A descending one keeps equal elements in their order too, and has NaN first."""
    if x.ndim == 0:
        raise ValueError("A 0-D array has no axis to sort")
    if not descending:
        return positions(np.argsort(x, axis, stable=True))
    backwards = np.argsort(np.flip(x, axis), axis, stable=True)
    return positions(x.shape[axis] - 1 - np.flip(backwards, axis))


@function("sort")
def sort(x, axis=-1, **options):
    return np.take_along_axis(x, argsort(x, axis, **options), axis)


@function("topK")
def top_k(x, k, axis=-1, largest=True):
    order = argsort(x, axis, descending=largest)
    if not 0 <= k <= x.shape[axis]:
        raise ValueError("k exceeds the axis")
    indices = np.take(order, np.arange(k), axis)
    return {"values": np.take_along_axis(x, indices, axis), "indices": indices}


@function("searchsorted")
def searchsorted(x1, x2, **options):
    return positions(np.searchsorted(x1, x2, **options))


@function("nonzero")
def nonzero(x):
    return [positions(each) for each in np.nonzero(x)]


@function("uniqueAll")
def unique_all(x):
    values, indices, inverse, counts = np.unique_all(x)
    return {
        "values": values,
        "indices": positions(indices),
        "inverseIndices": positions(inverse),
        "counts": counts,
    }


function("uniqueValues")(lambda x: unique_all(x)["values"])
function("uniqueCounts")(lambda x: {key: unique_all(x)[key] for key in ("values", "counts")})
function("uniqueInverse")(
    lambda x: {key: unique_all(x)[key] for key in ("values", "inverseIndices")}
)
shaped_by_values("nonzero uniqueAll uniqueValues uniqueCounts uniqueInverse")(always)


@function("isin")
def isin(x1, x2, invert=False):
    """NumPy makes an array of a scalar first. The standard takes it as weak."""
    if not (isinstance(x1, np.ndarray) and isinstance(x2, np.ndarray)):
        dtype = np.result_type(x1, x2)
        x1, x2 = np.asarray(x1, dtype), np.asarray(x2, dtype)
    return np.isin(x1, x2, invert=invert)


def as_rows(x, axis):
    """The reduced axes as one, at the end."""
    axes = np.lib.array_utils.normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    moved = np.moveaxis(x, axes, range(x.ndim - len(axes), x.ndim))
    kept = moved.shape[: x.ndim - len(axes)]
    reduced = [1 if each in axes else size for each, size in enumerate(x.shape)]
    return moved.reshape(*kept, np.prod(moved.shape[len(kept) :], dtype=int)), kept, tuple(reduced)


def order_statistic(name):
    """NumPy's own handling of axes fails for several kinds of empty arrays, so it gets rows."""

    def apply(x, *q, axis=None, keepdims=False, **options):
        q = [
            each if isinstance(each, np.ndarray) else np.asarray(each, float).tolist() for each in q
        ]
        rows, kept, reduced = as_rows(x, axis)
        shape = (np.shape(*q) if q else ()) + (reduced if keepdims else kept)
        if x.dtype == bool and q and options.get("method", "linear") in ("linear", "midpoint"):
            rows = rows.astype(np.uint8)
        # Where NaN is skipped, NumPy's type depends on the values.
        dtype = getattr(np, name.removeprefix("nan"))(np.ones(2, rows.dtype), *q, **options).dtype
        if rows.shape[-1] == 0 and dtype.kind != "f":
            raise ValueError("Integers have no NaN")
        if rows.size == 0:
            return np.full(shape, np.nan).astype(dtype)
        result = getattr(np, name)(rows.reshape(-1, rows.shape[-1]), *q, axis=1, **options)
        return result.reshape(shape).astype(dtype)

    return apply


def between_neighbours(quantile):
    def find(p, result, x, q=0.5, method="linear", **options):
        if result.dtype.kind != "f":
            return None
        if method not in ("linear", "midpoint"):
            return zero_of_either_sign(p, result)
        x = p.widen(x)
        q = np.asarray(q, np.float64)
        precise, low, high = (
            quantile(x, q, method=each, **options) for each in (method, "lower", "higher")
        )
        # The rank is a product in f64.
        bound = 4 * p.eps * (abs(low) + abs(high)) + x.size * 2.0**-52 * (high - low) + p.tiny
        free = np.isinf(low) | np.isinf(high) | (abs(low) + abs(high) > p.max)
        return Tolerance(precise, bound, free=free, any_zero=True)

    return find


for prefix in "", "nan":
    function(prefix + "median")(order_statistic(prefix + "median"))
    quantile = function(prefix + "quantile")(order_statistic(prefix + "quantile"))
    tolerance(f"{prefix}median {prefix}quantile")(between_neighbours(quantile))


def bins_of(x, edges):
    """The bin of each element that has one, and which those are."""
    x = np.ravel(x)
    is_inside = (x >= edges[0]) & (x <= edges[-1])
    return np.minimum(np.searchsorted(edges, x[is_inside], "right"), len(edges) - 1) - 1, is_inside


@function("histogram")
def histogram(x, round_edges=None, **options):
    if round_edges and x.dtype != np.float16 and not isinstance(options.get("bins"), list):
        # Edges are computed in f32 and rounded once. The rounded ones decide the bins.
        ends = {key: options.pop(key) for key in ("bins", "range") if key in options}
        options["bins"] = round_edges(histogram(x, **ends)["edges"])
        if not np.all(np.diff(options["bins"]) > 0):
            raise ValueError("Too many bins for the range")
    if isinstance(options.get("bins"), list):
        options["bins"] = np.asarray(options["bins"], np.float64)
    elif x.dtype == np.float16:
        # This call only shows the types.
        options |= {"bins": 1, "range": [0, 2]}
    if "range" in options:
        options["range"] = [float(each) for each in options["range"]]
    counts, edges = np.histogram(x, **options)
    return {"counts": counts, "edges": edges}


@tolerance("histogram")
def histogram_tolerance(p, result, x, key, density=False, **options):
    if result.dtype.kind not in "fc":
        return None
    if key == "edges":
        return Tolerance(any_zero=True) if np.any(result == 0) else None
    weights = options.pop("weights", np.ones(x.shape))
    edges = histogram(x, **options)["edges"]
    bins, is_inside = bins_of(x, edges)
    sums = of_bins(p, bins, np.ravel(weights)[is_inside], len(result))
    if not density:
        return sums
    total, widths = sums.precise.sum(), np.diff(edges)
    if "round_edges" in options and not isinstance(options.get("bins"), list):
        widths = options["round_edges"](widths)
    precise = sums.precise / widths / total
    slack = sums.bound.sum() + len(result) * p.eps * abs(sums.precise).sum()
    bound = (
        sums.bound / widths / abs(total)
        + abs(precise) * (2 * slack / abs(total) + 4 * p.eps)
        + p.tiny
    )
    return Tolerance(
        precise,
        bound,
        free=sums.free.any() | (slack > abs(total) / 2),
        any_zero=True,
        repeats=False,
    )
