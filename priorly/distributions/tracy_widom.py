"""F₁, the Tracy-Widom law of the largest eigenvalue of a large real symmetric matrix."""

from functools import cache

import numpy as np
from numpy.polynomial import Chebyshev, legendre
from scipy import special

from priorly.arrays import Array

_NODES = 48
_LOWEST, _HIGHEST = -7.0, 9.0
_DEGREE, _TABLE_SIZE = 40, 8001


def log_cdf(points: Array) -> Array:
    """log det(I - ½Ai((x + y) / 2)) on (s, ∞), for a vector of points s from -7 up."""
    nodes, weights = legendre.leggauss(_NODES)
    # Past this the kernel is below the last digit of the answer.
    half = (np.maximum(points, 0) + 16 - 1.5 * np.minimum(points, 0) - points)[:, None] / 2
    x, roots = points[:, None] + half * (nodes + 1), np.sqrt(half * weights)
    i, j = np.tril_indices(_NODES)
    kernel = np.zeros((len(points), _NODES, _NODES))
    kernel[:, i, j] = roots[:, i] * roots[:, j] * _airy((x[:, i] + x[:, j]) / 2) / 2
    return np.log1p(-np.linalg.eigvalsh(kernel)).sum(axis=1)


def log_survival(points: Array) -> Array:
    """log(1 - F₁), from a table, and past its end by the tail's asymptotic form."""
    grid, logs, _ = _table()
    beyond = _log_tail(np.maximum(points, _HIGHEST)) - _log_tail(_HIGHEST)
    return np.interp(points, grid, logs) + beyond


def density_slope(points: Array) -> Array:
    """F₁″ / F₁′."""
    grid, _, slopes = _table()
    return np.interp(points, grid, slopes) - np.sqrt(np.maximum(points, _HIGHEST)) + _HIGHEST**0.5


def _airy(points: Array) -> Array:
    # SciPy's own is slow for large arguments, where it works out Bi in complex numbers too.
    values, is_far = np.empty(points.shape), points > 2
    values[~is_far] = special.airy(points[~is_far])[0]
    far = points[is_far]
    values[is_far] = np.sqrt(far / 3) / np.pi * special.kv(1 / 3, 2 / 3 * far**1.5)
    return values


def _log_tail(points: Array | float) -> Array:
    return -2 / 3 * points**1.5 - 0.75 * np.log(points)


@cache
def _table() -> tuple[Array, Array, Array]:
    # log(-log F₁) is smooth, and keeps the digits of both tails.
    curve = Chebyshev.interpolate(lambda s: np.log(-log_cdf(s)), _DEGREE, [_LOWEST, _HIGHEST])
    grid = np.linspace(_LOWEST, _HIGHEST, _TABLE_SIZE)
    depth, first, second = np.exp(curve(grid)), curve.deriv()(grid), curve.deriv(2)(grid)
    return grid, np.log(-np.expm1(-depth)), first * (1 - depth) + second / first
