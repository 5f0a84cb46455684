"""SciPy's ``betanbinom``, for any number of successes, with a tail that keeps its digits."""

from typing import Any

import numpy as np
from scipy import special, stats

from priorly.arrays import Array, row_blocks
from priorly.distributions.counts import CountQuantileMixin

# The tanh-sinh rule on (0, 1), as each node's distance from its nearer end.
_STEPS = np.arange(0.5, 96) / 16
_ENDS = special.expit(-np.pi * np.sinh(_STEPS))
_WEIGHTS = np.pi * np.cosh(_STEPS) * _ENDS * (1 - _ENDS) / 16
_HERMITE_NODES, _HERMITE_WEIGHTS = np.polynomial.hermite_e.hermegauss(24)
_MAX_CONCENTRATED_VARIANCE = 0.02


class BetaNegativeBinomial(CountQuantileMixin, type(stats.betanbinom)):  # type: ignore[misc]
    def _argcheck(self, n: Any, a: Any, b: Any) -> Any:
        return (n > 0) & (a > 0) & (b > 0)

    def _sf(self, k: Any, n: Any, a: Any, b: Any) -> Any:
        return is_less(a, b, n, np.floor(k) + 1)

    def _cdf(self, k: Any, n: Any, a: Any, b: Any) -> Any:
        return is_less(n, np.floor(k) + 1, a, b)


def is_less(*shapes: Any) -> Any:
    """P(Beta(a, b) < Beta(c, d)), at a cost that does not grow with the count.

    More than k failures come before n successes just when p is below a Beta(n, k + 1) variable.
    """
    arrays = np.broadcast_arrays(*shapes)
    a, b, c, d = (np.ravel(shape)[:, None].astype(float) for shape in arrays)
    # Integrate over the narrower of the two, against which the other's cdf is smooth.
    is_swapped = 1 / a + 1 / b < 1 / c + 1 / d
    a, b, c, d = np.where(is_swapped, [d, c, b, a], [a, b, c, d])
    chances, is_quick = np.empty(len(a)), is_concentrated(c, d).ravel()
    for integrate, is_chosen in (_integrate_log_odds, is_quick), (_integrate_quantiles, ~is_quick):
        indices = np.flatnonzero(is_chosen)
        for block in row_blocks(len(indices), len(_ENDS)):
            rows = indices[block]
            chances[rows] = integrate(a[rows], b[rows], c[rows], d[rows])
    return chances.reshape(arrays[0].shape)


def is_concentrated(a: Array, b: Array) -> Array:
    """Return whether the log odds of Beta(a, b) are near enough to normal for Gauss-Hermite."""
    return 1 / a + 1 / b <= _MAX_CONCENTRATED_VARIANCE


def _integrate_log_odds(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Gauss-Hermite quadrature of the smaller probability, which inverts no cdf.

    The nodes are centered on the mode of the product of both densities, where a far tail's
    integrand peaks.
    """
    is_complement = c * b > a * d
    a, b, c, d = np.where(is_complement, [b, a, d, c], [a, b, c, d])
    scale = np.sqrt(1 / (a + c) + 1 / (b + d))
    offsets = np.log1p(a / c) - np.log1p(b / d) + scale * _HERMITE_NODES
    # From the smaller shape, the two terms of the log density cancel least.
    smaller, signed = np.minimum(c, d), np.where(c < d, offsets, -offsets)
    logs = smaller * signed - (c + d) * np.log1p(smaller / (c + d) * np.expm1(signed))
    logs += _compute_stirling_error(c + d) - _compute_stirling_error(c) - _compute_stirling_error(d)
    weights = np.exp(logs + _HERMITE_NODES**2 / 2) * scale / np.sqrt(2 * np.pi * (1 / c + 1 / d))
    odds = c / d * np.exp(offsets)
    tails = compute_beta_cdf(a, b, odds / (1 + odds), 1 / (1 + odds))
    probabilities = (weights * tails) @ _HERMITE_WEIGHTS
    return np.where(is_complement.ravel(), 1 - probabilities, probabilities)


def compute_beta_cdf(a: Any, b: Any, points: Any, complements: Any) -> Array:
    """Return the cdf of Beta(a, b), from the smaller of ``points`` and 1 − ``points``."""
    a, b, points, complements = np.broadcast_arrays(a, b, points, complements)
    is_low, result = points < 0.5, np.empty(points.shape)
    result[is_low] = special.betainc(a[is_low], b[is_low], points[is_low])
    result[~is_low] = special.betaincc(b[~is_low], a[~is_low], complements[~is_low])
    return result


def _compute_stirling_error(x: Array) -> Array:
    """Return log Γ(x) minus Stirling's approximation, to 1e-15 for x ≥ 50."""
    inverse = 1 / x
    return inverse * (1 / 12 - inverse**2 * (1 / 360 - inverse**2 / 1260))


def _integrate_quantiles(a: Array, b: Array, c: Array, d: Array) -> Array:
    return (_below((a, b), (c, d), False) + _below((a, b), (c, d), True)) @ _WEIGHTS


def _below(wide: Any, narrow: Any, is_upper: bool) -> Any:
    """The wide law's cdf at the narrow one's quantiles, from whichever end keeps their digits."""
    from_zero, from_one = special.betaincinv, special.betainccinv
    if is_upper:
        from_zero, from_one = from_one, from_zero
    points, rests = from_zero(*narrow, _ENDS), from_one(*narrow[::-1], _ENDS)
    chances = compute_beta_cdf(wide[0], wide[1], points, rests)
    # An inverse can fail at nodes so far out that they weigh nothing.
    return np.nan_to_num(chances)


beta_negative_binomial = BetaNegativeBinomial(name="betanbinom")
