"""Tails are slow to compute. These reach the same answers from few of them."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from priorly import limits
from priorly.arrays import Array, row_blocks
from priorly.families.rows import Rows

_SCREENED_BY = 1000
_CELLS, _TOLERANCE = 2048, 1e-10
# From four evenly spaced values to the cubic's coefficients between the middle two.
_CUBIC = np.linalg.inv(np.vander([-1.0, 0, 1, 2]))
_POWERS_OF_TWO = 2.0 ** np.arange(-1022, 465)


def once_for_each(function: Callable[[Rows], Array], rows: Rows, are_counts: bool = True) -> Array:
    """``function`` of rows of one number, worked out once for those that recur."""
    if len(rows) < 2 or not (are_counts or rows.sizes is None):
        return function(rows)
    if not are_counts:
        _, firsts, places = np.unique(rows.values.ravel(), True, True)
        return function(rows[firsts])[places]
    keys, sizes = rows.values - rows.values.min(), rows.all_sizes
    if (spread := np.ptp(sizes)) > 0:
        span = keys.max() + 1
        if span * (spread + 1) > limits.COUNT or (sizes != np.floor(sizes)).any():
            return function(rows)
        keys += span * (sizes - sizes.min())
    if keys.max() > 8 * len(keys):
        _, firsts, places = np.unique(keys, True, True)
        return function(rows[firsts])[places]
    cells = keys.astype(np.intp)
    holders = np.full(cells.max() + 1, -1)
    holders[cells] = np.arange(len(cells))
    answers = function(rows[holders[holders >= 0]])
    return answers[np.cumsum(holders >= 0) - 1][cells]


def screened(is_flagged: Callable[[Array | slice], Array], keys: Array) -> Array:
    """``is_flagged`` of all the positions, given that the ``keys`` which pass form one interval."""
    if len(keys) < 4 * _SCREENED_BY:
        return is_flagged(slice(None))
    sample = slice(None, None, len(keys) // _SCREENED_BY)
    passed = keys[sample][~is_flagged(sample)]
    flags = (keys < passed.min(initial=np.inf)) | (keys > passed.max(initial=-np.inf))
    outside = np.flatnonzero(flags)
    flags[outside] = is_flagged(outside)
    return flags


def tabulated(function: Callable[[Array], Array], values: Array, least: float) -> Array:
    """``function`` of many values. Wherever a cubic matches it to ten digits, the cubic serves."""
    if len(values) < 4 * _CELLS:
        return function(values)
    if least == -np.inf:
        found = _interpolated(function, values)
    else:  # Tails are smooth in the log of the distance from their end.
        logs = np.log(np.maximum(values - least, np.finfo(float).tiny))
        found = _interpolated(lambda at: function(least + np.exp(at)), logs)
    rest = np.flatnonzero(np.isnan(found))
    found[rest] = function(values[rest])
    return found


def _interpolated(function: Callable[[Array], Array], points: Array) -> Array:
    """NaN outside the table, and in any cell whose middle the cubic misses."""
    low, high = np.quantile(points[:: len(points) // _SCREENED_BY], [0.001, 0.999])
    # Widths that floats hold exactly keep the knots even, however far from zero they are.
    width = 2.0 ** np.ceil(np.log2(max(high - low, 1e-300) / _CELLS))
    if low == high or width < 64 * np.spacing(max(abs(low), abs(high))):
        return np.full(len(points), np.nan)
    start = np.ceil(low / width) * width
    known = function(start + width / 2 * np.arange(2 * int((high - start) / width) + 1))
    terms, middles = _CUBIC @ sliding_window_view(known[::2], 4).T, known[3:-3:2]
    # A score of zero says nothing of where in its cell the score starts to rise.
    terms[:, ~(np.abs(np.polyval(terms, 0.5) - middles) < _TOLERANCE * middles)] = np.nan
    terms = np.pad(terms, [(0, 0), (1, 1)], constant_values=np.nan)
    found = np.empty(len(points))
    for block in row_blocks(len(points), 2):
        places = np.clip(points[block] - start, 0, width * (terms.shape[1] - 1)) / width
        cells = places.astype(np.intp)
        places -= cells
        cubic, square, linear, constant = (each.take(cells) for each in terms)
        found[block] = ((cubic * places + square) * places + linear) * places + constant
    return found


def crossing(excess: Callable[[Array, Array], Array], count: int, least: float) -> Array:
    """Where each of ``count`` rising functions passes zero. ``excess`` takes points and which."""
    from scipy.optimize.elementwise import find_root

    every = np.arange(count)
    if least > -np.inf:
        rungs = np.unique(least + np.append(0, _POWERS_OF_TWO))
    else:
        rungs = np.concatenate([-_POWERS_OF_TWO[::-1], [0], _POWERS_OF_TWO])
    first, last = np.zeros(count), np.full(count, len(rungs) - 1)
    places = least_count(lambda at: excess(rungs[at.astype(int)], every) > 0, first, last)
    low, high = (rungs[np.clip(places + step, 0, last).astype(int)] for step in (-1, 0))
    if len(which := np.flatnonzero(low < high)):
        ends = low[which], high[which]
        found = find_root(lambda at, own: excess(at, own.astype(int)), ends, args=(which,))
        low[which] = np.where(np.isnan(found.x), low[which], found.x)
    return low


def least_count(is_reached: Callable[[Array], Array], low: Array, most: Array) -> Array:
    """The least count from ``low`` on that passes a monotone test, or ``most`` + 1 if none does."""
    high, stride = most + 1.0, 1.0
    while (is_open := low < high).any():
        # Short strides first: the answer is seldom near the largest count there is.
        trial = np.minimum(low + np.minimum(np.floor((high - low) / 2), stride), most)
        reached = is_reached(trial)
        high = np.where(is_open & reached, trial, high)
        low = np.where(is_open & ~reached, trial + 1, low)
        stride *= 4
    return high
