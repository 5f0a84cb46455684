"""Frozen SciPy distributions from the nodes of a quadrature."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import integrate, interpolate

from priorly.arrays import Array
from priorly.distributions.wrapping import Wrapping

_FINE_NODES = 8193
_LEAST_LOG = -80


@dataclass(frozen=True)
class Curve:
    """A density at many ascending ``points``, with the mass at, below and above each."""

    points: Array
    heights: Array
    masses: Array
    below: Array
    above: Array


def curve_law(
    steps: Array, log_masses: Array, value: Callable[[Array], Array], is_smooth_in_logs: bool = True
) -> Any:
    """The law of a rising ``value(t)``, from the density of t at even ``steps``."""
    fine, logs = np.linspace(steps[0], steps[-1], _FINE_NODES), log_masses - log_masses.max()
    if is_smooth_in_logs:
        held = np.flatnonzero(logs > _LEAST_LOG)
        fine = np.linspace(steps[held[0]], steps[held[-1]], _FINE_NODES)
        masses = np.exp(interpolate.make_interp_spline(steps[held], logs[held], 5)(fine))
    else:
        masses = np.maximum(interpolate.make_interp_spline(steps, np.exp(logs), 5)(fine), 0)
    below, above = (integrate.cumulative_trapezoid(m, initial=0) for m in (masses, masses[::-1]))
    points, total = value(fine), below[-1]
    heights = masses / total / np.maximum(np.gradient(points), np.spacing(np.abs(points)))
    masses[[0, -1]] /= 2
    curve = Curve(points, heights, masses / total, below / total, above[::-1] / total)
    return Interpolated(curve, a=points[0], b=points[-1], name="quadrature")()


class Interpolated(Wrapping):
    def _pdf(self, x: Any) -> Any:
        return np.interp(x, self.law.points, self.law.heights)

    def _cdf(self, x: Any) -> Any:
        return np.interp(x, self.law.points, self.law.below)

    def _sf(self, x: Any) -> Any:
        return np.interp(x, self.law.points, self.law.above)

    def _ppf(self, q: Any) -> Any:
        return np.interp(q, self.law.below, self.law.points)

    def _isf(self, q: Any) -> Any:
        return np.interp(q, self.law.above[::-1], self.law.points[::-1])

    def _stats(self) -> tuple[float, float, None, None]:
        mean = self.law.masses @ self.law.points
        return mean, self.law.masses @ (self.law.points - mean) ** 2, None, None


@dataclass(frozen=True)
class EachMarginals:
    """``frozen`` makes the law of one of ``count`` scalars."""

    frozen: Callable[[int], Any]
    count: int = 1

    def describe(self, probabilities: Array) -> Array:
        laws = map(self.frozen, range(self.count))
        return np.array([[law.mean(), law.std(), *law.ppf(probabilities)] for law in laws])
