"""The Bessel function of the sphere, at orders and arguments where ``special.ive`` underflows."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from priorly.arrays import Array

# From this order up, this many terms of Debye's series reach rounding error at every argument.
_LOWEST_SERIES_ORDER = 24
_SERIES_TERMS = 10


class Tilt(NamedTuple):
    """The uniform law on a sphere, weighted by exp(-kappa * gap), where gap = 1 - cos(angle)."""

    log_mean_weight: Array
    mean_gap: Array


def tilt(width: int, kappa: Any) -> Tilt:
    """With v = width / 2 - 1: log(v! (2 / kappa)^v I_v) - kappa, and 1 - I_(v+1) / I_v."""
    kappa = np.asarray(kappa, dtype=float)
    order = width / 2 - 1
    steps = max(0, _LOWEST_SERIES_ORDER - int(order))
    log_mean_weight, mean_gap = _debye(order + steps, kappa)
    # The three-term recurrence is stable downwards.
    for step in range(steps, 0, -1):
        scaled = kappa / (2 * (order + step))
        growth = scaled * (1 - mean_gap)
        log_mean_weight = log_mean_weight + np.log1p(growth)
        mean_gap = (1 - scaled * mean_gap) / (1 + growth)
    return Tilt(log_mean_weight, mean_gap)


def _debye(order: float, kappa: Array) -> Tilt:
    """Debye's expansion and its derivative, arranged so that nothing large cancels."""
    series, slope = _debye_series(order)
    radius = np.hypot(order, kappa)
    cosine, sine = order / radius, kappa / radius
    correction = series(cosine)
    log_mean_weight = (
        -2 * order * (kappa / (radius + kappa + order))
        - order * np.log1p(kappa / (radius + order) * kappa / (2 * order))
        + np.log(np.sqrt(cosine) * correction / series(1.0))
    )
    leading_gap = (order + order**2 / (radius + kappa)) / (order + radius)
    mean_gap = leading_gap + sine / radius * (0.5 + cosine * slope(cosine) / correction)
    return Tilt(log_mean_weight, mean_gap)


@lru_cache(maxsize=32)
def _debye_series(order: float) -> tuple[Polynomial, Polynomial]:
    """The sum of u_k(p) / order^k as a polynomial in p, and its derivative."""
    p = Polynomial([0, 1])
    series = term = Polynomial([1])
    for _ in range(_SERIES_TERMS):
        term = (p**2 * (1 - p**2) * term.deriv() / 2 + ((1 - 5 * p**2) * term).integ() / 8) / order
        series = series + term
    return series, series.deriv()
