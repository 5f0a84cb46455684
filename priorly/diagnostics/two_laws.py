"""Integrals over two independent scalar laws, from their cdf, sf, ppf and mean alone.

Panels end at the quantiles of both laws, so neither is missed however narrow it is.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from priorly.arrays import Array
from priorly.distributions.drawn import Empirical

_NORMAL_SCORES = np.linspace(-8, 8, 65)
_GAP_SHARES = 2.0 ** -np.arange(1, 24, 2)
_MAX_ENUMERATED_COUNTS = 2000
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


@dataclass(frozen=True)
class Point:
    """The law of a known number."""

    value: float

    def cdf(self, x: Array) -> Array:
        return np.asarray(x >= self.value, dtype=float)

    def sf(self, x: Array) -> Array:
        return 1 - self.cdf(x)

    def ppf(self, q: Array) -> Array:
        return np.full(np.shape(q), self.value)

    def mean(self) -> float:
        return self.value


def chance_above(a: Any, b: Any) -> tuple[float, float]:
    """P(A > B), and its numerical error."""
    if isinstance(b, Point):
        return float(a.sf(b.value)), 0.0
    if (counts := _enumerate_counts(a)) is not None and _is_count(b):
        return float(np.diff(a.cdf(counts), prepend=0) @ b.cdf(counts - 1)), 0.0
    if (counts := _enumerate_counts(b)) is not None and _is_count(a):
        return float(np.diff(b.cdf(counts), prepend=0) @ a.sf(counts)), 0.0
    above, below = _mean_cdf(a, b), _mean_cdf(b, a)
    # The two miss 1 by rounding, and by mass that floats cannot tell from an end of the range.
    tied = 1 - above - below
    chance = above + tied / 2 if abs(tied) > 1e-6 else above / (above + below)
    return float(np.clip(chance, 0, 1)), abs(tied) / 2


def expected_shortfall(a: Any, b: Any) -> float:
    """E max(B − A, 0), which is the integral of P(A ≤ x < B) over x."""
    for law, end in (a, 0.0), (b, 1.0):
        if not np.isfinite(law.mean()) and np.isinf(law.ppf(end)):
            return np.inf
    x, weights = _panels(np.concatenate([_landmarks(a), _landmarks(b)]))
    return float(weights @ (a.cdf(x) * b.sf(x)))


def _is_count(law: Any) -> bool:
    return hasattr(law, "pmf") or (isinstance(law, Empirical) and law.draws.dtype.kind in "iu")


def _enumerate_counts(law: Any) -> Array | None:
    """Return the counts that hold all but 1e-15 of the mass, or None if continuous or too many."""
    if not _is_count(law):
        return None
    low, high = map(float, law.ppf(special.ndtr(_NORMAL_SCORES[[0, -1]])))
    return np.arange(low, high + 1) if high - low < _MAX_ENUMERATED_COUNTS else None


def _mean_cdf(a: Any, b: Any) -> float:
    """E F_B(A), over the normal score of A, in which no density is singular."""
    crossings = np.clip(special.ndtri(a.cdf(_landmarks(b))), *_NORMAL_SCORES[[0, -1]])
    scores, weights = _panels(np.concatenate([_NORMAL_SCORES, crossings]))
    weights = weights * np.exp(-(scores**2) / 2)
    return float(weights @ b.cdf(a.ppf(special.ndtr(scores))) / weights.sum())


def _landmarks(law: Any) -> Array:
    """Quantiles, and more points near both sides of a gap, such as a mixture has between modes."""
    if (counts := _enumerate_counts(law)) is not None:
        return counts
    quantiles = np.unique(law.ppf(special.ndtr(_NORMAL_SCORES))).astype(float)
    quantiles = quantiles[np.isfinite(quantiles)]
    widths = np.pad(np.diff(quantiles), 1, constant_values=np.inf)
    gaps = np.flatnonzero(widths[1:-1] / 4 > np.minimum(widths[:-2], widths[2:]))
    steps = widths[gaps + 1, None] * _GAP_SHARES
    inner = quantiles[gaps, None] + steps, quantiles[gaps + 1, None] - steps
    return np.concatenate([quantiles, np.ravel(inner)])


def _panels(edges: Array) -> tuple[Array, Array]:
    edges = np.unique(edges[np.isfinite(edges)])
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (1 + _NODES)).ravel(), (halves * _WEIGHTS).ravel()
