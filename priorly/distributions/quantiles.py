"""Quantiles of a distribution, from its cdf or sf, in a bounded number of evaluations."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from priorly.arrays import Array

# Relative rounding error of a tail probability, within which it counts as equal to q.
_TIE_TOLERANCE = 1e-13
_GROWTH, _MAX_STEP = 64, 1e300
_FLOAT = np.finfo(float)


def compute_tail_probability(confidence: Any) -> Array:
    """Return the probability on each side of an equal-tailed interval."""
    confidence = np.asarray(confidence, dtype=float)
    if not ((confidence >= 0) & (confidence <= 1)).all():
        raise ValueError(
            f"confidence must lie between 0 and 1, got {confidence}. Write 95% as 0.95."
        )
    return (1 - confidence) / 2


def find_least(
    is_reached: Callable[[Array], Array], low: Any, high: Any, is_integer: bool = False
) -> Any:
    """Return the minimum value from ``low`` to ``high`` that passes a monotone test.

    Bisection on the ranks of the floats takes at most 64 steps at any scale.
    """
    is_defined = ~(np.isnan(low) | np.isnan(high))
    first, last = (_to_ranks(np.where(is_defined, end, 0.0)) for end in (low, high))
    while (is_open := first < last).any():
        middle = _from_ranks((first >> 1) + (last >> 1) + (first & last & 1))
        middle = np.floor(middle) if is_integer else middle
        with np.errstate(over="ignore", divide="ignore"):
            reached = is_reached(middle)
        rank = _to_ranks(middle)
        successor = np.maximum(rank + 1, _to_ranks(middle + is_integer))
        last = np.where(is_open & reached, rank, last)
        first = np.where(is_open & np.logical_not(reached), successor, first)
    return np.where(is_defined, _from_ranks(last), np.nan)[()]


def find_count_quantile(
    compute_tail: Callable[[Array], Array], q: Array, is_upper: bool, low: Any, high: Any
) -> Any:
    """Return the minimum count whose cdf is at least ``q``, or with ``is_upper`` whose sf is at
    most ``q``."""
    q, low, high = np.broadcast_arrays(q, low, high)
    tolerance = _TIE_TOLERANCE * np.minimum(q, 1 - q)

    def is_reached(counts: Array) -> Array:
        tails = compute_tail(counts)
        return tails <= q + tolerance if is_upper else tails >= q - tolerance

    # Tails are unreliable at astronomic counts, so an infinite `high` is approached from below.
    is_open, step = np.isinf(high) & (low < high), float(_GROWTH)
    while is_open.any() and step < _MAX_STEP:
        is_bounded = is_open & is_reached(low + step)
        high, is_open = np.where(is_bounded, low + step, high), is_open & ~is_bounded
        step *= _GROWTH
    return find_least(is_reached, np.where(is_open, high, low), high, is_integer=True)


def find_continuous_quantile(
    compute_tail: Callable[..., Array], q: Array, low: Array, high: Array, *arguments: Array
) -> Array:
    """Return the point between ``low`` and ``high`` where ``compute_tail`` equals ``q``.

    ``arguments`` have one entry for each point, and are passed on to ``compute_tail``.
    """
    from scipy.optimize import elementwise

    def compute_excess(points: Array, scores: Array, *arguments: Array) -> Array:
        # A tail is nearly linear on the probit scale, so that interpolation converges quickly.
        tails = np.clip(compute_tail(points, *arguments), _FLOAT.tiny, 1 - _FLOAT.epsneg)
        return special.ndtri(tails) - scores

    result = elementwise.find_root(
        compute_excess,
        (low, high),
        args=(special.ndtri(q), *arguments),
        tolerances={"fatol": 1e-12},
    )
    nearer_end = np.where(np.abs(result.f_bracket[0]) < np.abs(result.f_bracket[1]), low, high)
    return np.where(result.success, result.x, nearer_end)


def _to_ranks(values: Any) -> Array:
    return _flip_negatives(np.asarray(values, dtype=float).view(np.int64))


def _from_ranks(ranks: Any) -> Array:
    return _flip_negatives(ranks).view(float)


def _flip_negatives(bits: Array) -> Array:
    return np.where(bits < 0, np.iinfo(np.int64).min - np.minimum(bits, 0), bits)
