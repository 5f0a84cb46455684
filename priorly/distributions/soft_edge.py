"""The law of a largest eigenvalue: Tracy-Widom's, with its first correction for finite size."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.polynomial import legendre

from priorly.arrays import Array
from priorly.distributions import tracy_widom

_NODES, _WEIGHTS = legendre.leggauss(16)
# In scales from the centre. Sums of squares cannot resolve more.
_FARTHEST = 1e30
_EDGE_STEPS, _SECANT_STEPS, _TOLERANCE = 12, 60, 1e-12


@dataclass(frozen=True)
class SoftEdge:
    """At s = (λ - ``centre``) / ``scale``, the cdf is about F₁ + A s² F₁′ - (A + h) F₁″ / 2.

    The spectrum's density continues past its edge as √(s(1 + hs)) / Π(1 + ps), over the ``poles``
    p, and A = (h - 2Σp) / 5. For a Wishart matrix that is the expansion of arXiv 2503.12644. Both
    terms are applied to the argument of F₁, the first by integrating that density, so that the
    result is a proper law with the right decay far out. Fields may be arrays, for many laws.
    """

    centre: Any
    scale: Any
    h: Any
    poles: tuple[Any, ...]

    @classmethod
    def of_wishart(cls, freedom: int, variances: Array) -> Self:
        """Of Wishart(``freedom``, Σ), from Σ's ascending eigenvalues along the last axis.

        The edge is the minimum of x(u) = m/u + Σ λ/(1 - λu), and the rest follows from the Taylor
        coefficients there. As for Σ = I, the freedom and the dimension each lose a half.
        The larger eigenvalues bear most of that loss, in shares that simulation supports.
        """
        m, top = freedom - 0.5, variances[..., -1]
        relative = variances / top[..., None]
        pulls = np.square(np.square(relative))
        weigh = partial(np.vecdot, 1 - pulls / (2 * pulls.sum(axis=-1, keepdims=True)))
        z = np.full(top.shape, 1 + np.sqrt(0.5 / m))  # 1/u, which Newton's steps raise to the root.
        for _ in range(_EDGE_STEPS):
            gaps = z[..., None] - relative
            squares = np.square(relative / gaps)
            total = weigh(squares)
            z = z + (np.sqrt(total / m) - 1) * total / weigh(squares / gaps)
        ratios = relative / (z[..., None] - relative)
        a0, a2, a3, a4 = (m * (-1) ** j + weigh(ratios ** (j + 1)) for j in (0, 2, 3, 4))
        scale = np.cbrt(a2)
        bend = scale * (5 * a3**2 - 4 * a2 * a4) / (8 * a2**3)
        h = scale * a3**2 / (2 * a2**3) - 2 * bend
        return cls(top * z * a0, top * z * scale, h, (np.maximum(h / 2 - bend, 0),))

    @classmethod
    def of_ratio(cls, width: int, freedom: int, reference_freedom: int) -> Self:
        """Of R⁻¹S, for independent Wishart matrices S and R. Centre and scale are Johnstone's."""
        total = freedom + reference_freedom - 1
        gamma, phi = 2 * np.arcsin(np.sqrt((np.sort([width, freedom]) - 0.5) / total))
        low, high = np.tan((phi - gamma) / 2) ** 2, np.tan((phi + gamma) / 2) ** 2
        c = np.cbrt(16 / ((total * np.sin(phi + gamma)) ** 2 * np.sin(phi) * np.sin(gamma)))
        return cls(high, c * high, c * high / (high - low), (c, c * high / (1 + high)))

    def survival(self, values: Any) -> Array:
        with np.errstate(over="ignore"):
            s = np.minimum((values - self.centre) / self.scale, _FARTHEST)
        return np.exp(self._log_survival(s))

    def upper_quantile(self, alpha: float) -> Array:
        """The value that is passed with probability ``alpha``."""

        def gap(place: Array) -> Array:
            # Both scales are chosen to make this nearly a straight line.
            depth = -self._log_survival(np.sinh(place))
            return np.log(np.maximum(depth, np.finfo(float).tiny) / -np.log(alpha))

        place = _root(gap, np.shape(self.centre), -np.arcsinh(8), np.arcsinh(_FARTHEST))
        return np.maximum(self.centre + self.scale * np.sinh(place), 0)

    def _log_survival(self, s: Array) -> Array:
        bend = (self.h - 2 * sum(self.poles)) / 5
        inside = np.minimum(s, 0)
        straight = inside / np.maximum(1 - bend * inside, 1e-3) + self._outside(np.maximum(s, 0))
        shift = -(bend + self.h) / 2 * tracy_widom.density_slope(straight)
        return tracy_widom.log_survival(straight + shift)

    def _outside(self, s: Array) -> Array:
        """The ζ at which ⅔ζ^(3/2) is the density's integral up to s = sinh²(end) / h."""
        end = np.arcsinh(np.sqrt(self.h * s))
        squares = np.square(np.sinh(np.multiply.outer((_NODES + 1) / 2, end)))
        terms = squares * (1 + squares)
        for pole in self.poles:
            terms /= 1 + pole / self.h * squares
        return (1.5 * end * np.tensordot(_WEIGHTS, terms, 1)) ** (2 / 3) / self.h


def _root(
    rising: Callable[[Array], Array], shape: tuple[int, ...], least: float, most: float
) -> Array:
    """By the secant method, which falls back on halving where it would leave its bracket."""
    low, high = np.full(shape, least), np.full(shape, most)
    last, place = np.zeros(shape), np.ones(shape)
    before = rising(last)
    for _ in range(_SECANT_STEPS):
        value = rising(place)
        if (is_done := np.abs(value) < _TOLERANCE).all():
            break
        low, high = np.where(value < 0, place, low), np.where(value < 0, high, place)
        with np.errstate(divide="ignore", invalid="ignore"):
            step = place - value * (place - last) / (value - before)
        step = np.where((low < step) & (step < high), step, (low + high) / 2)
        last, before, place = place, value, np.where(is_done, place, step)
    return place
