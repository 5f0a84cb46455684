"""Posterior distributions of a lognormal's median and expected value, if sigma is unknown.

Both have no finite mean: they are the exponential of a variable with a power-law tail.
"""

from typing import Any

import numpy as np
from scipy import special, stats
from scipy.optimize.elementwise import find_root

from priorly.arrays import Array, row_blocks

_SCORES = np.arange(-8.0, 9, 2)
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(10)
_MAX_LOG = float(np.log(np.finfo(float).max))
_BLOCK_POINTS = 512


class _Exponential(stats.rv_continuous):
    """The distribution of exp(X), from that of X."""

    def ppf(self, *args: Any, **kwargs: Any) -> Any:
        # A quantile can overflow, here or when SciPy applies the scale.
        with np.errstate(over="ignore"):
            return super().ppf(*args, **kwargs)

    def isf(self, *args: Any, **kwargs: Any) -> Any:
        with np.errstate(over="ignore"):
            return super().isf(*args, **kwargs)

    def _get_log_density(self, logs: Array, *shapes: Array) -> Array:
        raise NotImplementedError

    def _logpdf(self, x: Array, *shapes: Array) -> Array:
        logs = np.log(np.clip(x, np.finfo(float).smallest_subnormal, np.finfo(float).max))
        return np.where(x > 0, self._get_log_density(logs, *shapes) - logs, -np.inf)

    def _pdf(self, x: Array, *shapes: Array) -> Array:
        return np.exp(self._logpdf(x, *shapes))

    def _stats(self, *shapes: Array) -> tuple[float, float, float, float]:
        return np.inf, np.inf, np.nan, np.nan


class _LogT(_Exponential):
    """exp(s T), where T is Student's t."""

    def _get_log_density(self, logs: Array, *shapes: Array) -> Array:
        return stats.t.logpdf(logs, shapes[0], scale=shapes[1])

    def _cdf(self, x: Array, df: Array, s: Array) -> Array:
        return stats.t.cdf(np.log(x) / s, df)

    def _sf(self, x: Array, df: Array, s: Array) -> Array:
        return stats.t.sf(np.log(x) / s, df)

    def _ppf(self, q: Array, df: Array, s: Array) -> Array:
        return _exp(s * stats.t.ppf(q, df))

    def _isf(self, q: Array, df: Array, s: Array) -> Array:
        return _exp(s * stats.t.isf(q, df))


class _LognormalMean(_Exponential):
    """exp(sigma² / 2 + sigma Z / √beta), where sigma² = scatter / χ²(df) and Z is standard normal.

    ``beta`` is infinite where mu is known.
    """

    def _get_log_density(self, logs: Array, *shapes: Array) -> Array:
        return special.xlogy(1, _evaluate("pdf", logs, *shapes))

    def _cdf(self, x: Array, *shapes: Array) -> Array:
        return _evaluate("cdf", np.log(x), *shapes)

    def _sf(self, x: Array, *shapes: Array) -> Array:
        return _evaluate("sf", np.log(x), *shapes)

    def _ppf(self, q: Array, *shapes: Array) -> Array:
        return _exp(_find_quantiles("cdf", q, *shapes))

    def _isf(self, q: Array, *shapes: Array) -> Array:
        return _exp(_find_quantiles("sf", q, *shapes))

    def _rvs(self, df: Array, scatter: Array, beta: Array, size: Any, random_state: Any) -> Array:
        variance = scatter / np.maximum(random_state.chisquare(df, size), 1e-150)
        return _exp(variance / 2 + np.sqrt(variance / beta) * random_state.standard_normal(size))


log_t = _LogT(a=0, name="log_t", shapes="df, s")
lognormal_mean = _LognormalMean(a=0, name="lognormal_mean", shapes="df, scatter, beta")


def _exp(logs: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.exp(logs)


def _find_quantiles(
    method: str, probability: Array, df: Array, scatter: Array, beta: Array
) -> Array:
    """Return the logs at which ``method``, "cdf" or "sf", equals ``probability``."""
    sign = 1 if method == "cdf" else -1
    variance = scatter / df
    center, unit = variance / 2, np.sqrt(variance / beta + variance**2 / (2 * df))

    def compute_excess(
        score: Array, probability: Array, center: Any, unit: Any, *shapes: Any
    ) -> Any:
        tail = _evaluate(method, center + unit * np.sinh(score), *shapes)
        # Normal scores make it nearly linear, so the root takes few steps.
        return sign * (special.ndtri(np.clip(tail, 1e-300, 1 - 1e-16)) - special.ndtri(probability))

    arguments = probability, center, unit, df, scatter, beta
    bracket = tuple(np.arcsinh((end - center) / unit) for end in (-2 * _MAX_LOG, 2 * _MAX_LOG))
    root = find_root(compute_excess, bracket, args=arguments, tolerances={"xatol": 1e-10})
    # Outside the bracket, the quantile overflows or underflows.
    outside = np.where(root.f_bracket[1] < 0, np.inf, -np.inf)
    return np.where(root.status == -1, outside, center + unit * np.sinh(root.x))


def _evaluate(method: str, logs: Array, df: Array, scatter: Array, beta: Array) -> Array:
    """The "pdf", "cdf" or "sf" of the logarithm."""
    arrays = np.broadcast_arrays(logs, df, scatter, beta)
    logs, df, scatter, beta = (array.ravel().astype(float) for array in arrays)
    result, is_exact = np.empty(len(logs)), np.isinf(beta)
    if is_exact.any():
        closed_form = getattr(stats.invgamma, method)
        result[is_exact] = closed_form(
            logs[is_exact], df[is_exact] / 2, scale=scatter[is_exact] / 4
        )
    indices = np.flatnonzero(~is_exact)
    for block in row_blocks(len(indices), 1, _BLOCK_POINTS):
        columns = (array[indices[block], None] for array in (logs, df, scatter, beta))
        result[indices[block]] = _integrate_over_sigma(method, *columns)
    return result.reshape(arrays[0].shape)


def _integrate_over_sigma(
    method: str, logs: Array, df: Array, scatter: Array, beta: Array
) -> Array:
    """Gauss-Legendre panels in log sigma, for arguments of shape (points, 1).

    Either factor of the integrand can be the narrow one, so each contributes panel edges.
    """
    with np.errstate(all="ignore"):
        chi_squares = np.maximum(special.chdtri(df, special.ndtr(_SCORES)), 1e-250)
        own = np.log(scatter / chi_squares) / 2
        # The values of sigma at which Z equals each score.
        offset = _SCORES / np.sqrt(beta)
        radius = np.sqrt(np.maximum(offset**2 + 2 * logs, 0))
        crossings = np.log(np.hstack([radius - offset, -radius - offset]))
        crossings = np.clip(
            np.nan_to_num(crossings, nan=-np.inf),
            own.min(1, keepdims=True),
            own.max(1, keepdims=True),
        )
        edges = np.sort(np.hstack([own, crossings]))
        half_widths = np.diff(edges)[..., None] / 2
        log_sigma = (edges[:, :-1, None] + half_widths * (1 + _NODES)).reshape(len(logs), -1)
        log_ratio = np.log(scatter / df) - 2 * log_sigma
        weights = (half_widths * _NODE_WEIGHTS).reshape(len(logs), -1)
        weights = weights * np.exp(df / 2 * (log_ratio - np.expm1(log_ratio)))
        sigma = np.exp(log_sigma)
        scores = np.sqrt(beta) * (logs / sigma - sigma / 2)
        if method == "pdf":
            values = np.exp(-(scores**2) / 2) * np.sqrt(beta / (2 * np.pi)) / sigma
        else:
            values = special.ndtr(scores if method == "cdf" else -scores)
    return (weights * values).sum(axis=1) / weights.sum(axis=1)
