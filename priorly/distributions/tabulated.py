"""Univariate laws that are known at many points. They are accurate enough to draw."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import integrate

from priorly.arrays import Array
from priorly.distributions.drawn import Empirical

_NODES, _STEPS = 8001, 201
_WIDEST_LIGHT_TAILS = 30
_REACH = 1e6
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class Cumulative:
    """The share of the mass below each of the ascending ``points``."""

    points: Array
    shares: Array

    @classmethod
    def of(cls, draws: Array, weights: Array | None) -> Cumulative:
        order = np.argsort(draws)
        masses = np.full(len(draws), 1 / len(draws)) if weights is None else weights[order]
        return cls(draws[order], np.cumsum(masses) - masses / 2)

    def cdf(self, x: Any) -> Any:
        return np.interp(x, self.points, self.shares, 0, 1)

    def ppf(self, q: Any) -> Any:
        return np.interp(q, self.shares, self.points)

    def support(self) -> tuple[float, float]:
        return self.points[0], self.points[-1]


@dataclass(frozen=True)
class Tabulated(Cumulative):
    pdf: Callable[[Array], Array]


def spread_out(centre: float, unit: float, support: Any = (-np.inf, np.inf)) -> Array:
    """Points that are close together within a few ``unit`` of ``centre``, and reach very far."""
    reach = np.arcsinh(_REACH)
    ends = np.clip(np.arcsinh((np.array(support, dtype=float) - centre) / unit), -reach, reach)
    return centre + unit * np.sinh(np.linspace(ends[0], ends[1], _NODES))


def normalised(points: Array, log_heights: Array) -> Tabulated | None:
    """The curve through these points, scaled to an area of 1. None if it has no finite area."""
    is_known = np.isfinite(points) & (log_heights < np.inf)
    points, firsts = np.unique(points[is_known], return_index=True)
    log_heights = log_heights[is_known][firsts]
    if len(points) < 2 or log_heights.max() == -np.inf:
        return None
    heights = np.exp(log_heights - log_heights.max())
    areas = integrate.cumulative_trapezoid(heights, points, initial=0)
    shares = areas / areas[-1]
    if _trails_off_the_end(points, shares):
        return None
    return Tabulated(points, shares, lambda x: np.interp(x, points, heights / areas[-1], 0, 0))


def _trails_off_the_end(points: Array, shares: Array) -> bool:
    """Whether real mass lies among the last points of a side that `spread_out` left open."""
    steps, outer = np.diff(points), max(1, len(points) // 50)
    is_open = steps[[0, -1]] > _REACH / 100 * steps.min()
    return bool((is_open & (np.array([shares[outer], 1 - shares[-outer]]) > _NEGLIGIBLE)).any())


def smoothed(draws: Array) -> Tabulated:
    """A kernel estimate, on a scale that pulls in any heavy tail, which would blur it."""
    known = Cumulative.of(draws, None)
    far_low, low, centre, high = known.ppf([0.01, 0.25, 0.5, 0.75])
    if np.ptp(draws) <= _WIDEST_LIGHT_TAILS * (high - low):
        return Tabulated(known.points, known.shares, Empirical(draws).pdf)
    unit = (high - low) / 2 or 1.0
    if draws.min() > 0 and high > 8 * low:
        centre, unit = 0.0, far_low
    estimate = Empirical(np.arcsinh((draws - centre) / unit))

    def pdf(x: Array) -> Array:
        return estimate.pdf(np.arcsinh((x - centre) / unit)) / np.hypot(unit, x - centre)

    return Tabulated(known.points, known.shares, pdf)


def stepped(law: Any) -> Tabulated:
    """A law of whole numbers, with each one's mass spread over a unit around it."""
    low, high = law.ppf([1e-6, 1 - 1e-6])
    ends = np.unique(np.linspace(low - 1, high, _STEPS).round())
    return Tabulated(ends + 0.5, law.cdf(ends), lambda x: law.pmf(np.round(x)))
