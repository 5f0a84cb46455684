"""The unit-Lindley law of a share y with mean μ (arXiv 2504.07351).

The functions take the residual r = logit y − logit μ, which keeps its digits near 0 and 1.
exp(r) is Gamma(2) with probability μ, and otherwise exponential.
"""

from typing import Any

import numpy as np
from scipy import special, stats

from priorly.arrays import Array

_NEWTON_STEPS = 6
# Beyond these residuals a tail would round to nothing.
_RESIDUALS = -690.0, 300.0
_MOMENT_NODES = np.arange(-40, 4.5, 0.25)


def log_kernel(residuals: Array, odds: Array) -> Array:
    """The log density, less `log_base`. ``odds`` are y / (1 − y)."""
    scaled = np.exp(residuals)
    return 2 * residuals - np.log(scaled + odds) - scaled


def log_base(odds: Array) -> Array:
    return 3 * np.log1p(odds) - np.log(odds)


def log_tail(residuals: Array, mu: Array, is_upper: bool) -> Array:
    scaled = np.exp(np.clip(residuals, *_RESIDUALS))
    upper = np.log1p(mu * scaled) - scaled
    if is_upper:
        return upper
    # The floor is a bound, and serves where μ is so near 1 that the difference has cancelled.
    return np.log(np.maximum(-np.expm1(upper), special.expm1(-scaled / 2) ** 2 / 2 + 1e-300))


def draw_residuals(mu: Array, rng: Any) -> Array:
    first, second = rng.standard_exponential((2, *np.shape(mu)))
    return np.log(first + second * (rng.random(np.shape(mu)) < mu))


def to_shares(logits: Array) -> Array:
    """Strictly between 0 and 1, where rows must be."""
    return np.clip(special.expit(logits), 1e-140, 1 - 2**-53)


def draw_shares(logit_mu: Array, rng: Any) -> Array:
    return to_shares(logit_mu + draw_residuals(special.expit(logit_mu), rng))


class _UnitLindley(stats.rv_continuous):
    def _argcheck(self, mu: Any) -> Any:
        return (mu >= 0) & (mu <= 1)

    def _logpdf(self, x: Any, mu: Any) -> Any:
        with np.errstate(all="ignore"):
            logs = 2 * np.log1p(-mu) - np.log(mu) - 3 * np.log1p(-x) - x / (1 - x) * (1 - mu) / mu
        return np.where(np.isnan(logs), -np.inf, logs)

    def _pdf(self, x: Any, mu: Any) -> Any:
        return np.exp(self._logpdf(x, mu))

    def _logsf(self, x: Any, mu: Any) -> Any:
        return log_tail(special.logit(x) - special.logit(mu), mu, True)

    def _sf(self, x: Any, mu: Any) -> Any:
        return np.exp(self._logsf(x, mu))

    def _cdf(self, x: Any, mu: Any) -> Any:
        return -np.expm1(self._logsf(x, mu))

    def _ppf(self, q: Any, mu: Any) -> Any:
        return _share_at(-np.log1p(-q), mu)

    def _isf(self, q: Any, mu: Any) -> Any:
        return _share_at(-np.log(q), mu)

    def _munp(self, n: int, mu: Any) -> Any:
        """By the trapezoid rule in r. The closed form cancels for a small μ."""
        mu, scaled = np.asarray(mu)[..., None], np.exp(_MOMENT_NODES)
        masses = (1 - mu + mu * scaled) * scaled * np.exp(-scaled)
        shares = special.expit(_MOMENT_NODES + special.logit(mu))
        return (masses * shares**n).sum(axis=-1) / masses.sum(axis=-1)

    def _rvs(self, mu: Any, size: Any = None, random_state: Any = None) -> Any:
        return draw_shares(np.broadcast_to(special.logit(mu), size), random_state)


def _share_at(surprise: Array, mu: Array) -> Array:
    """Where −log of the upper tail is ``surprise``. Newton's steps fall from a bound above."""
    with np.errstate(divide="ignore"):
        s = np.minimum(surprise / (1 - mu), surprise + np.sqrt(surprise * (surprise + 2)))
    for _ in range(_NEWTON_STEPS):
        s = s - (s - np.log1p(mu * s) - surprise) * (1 + mu * s) / (1 - mu + mu * s)
    return s * mu / (1 - mu + s * mu)


unit_lindley = _UnitLindley(a=0, b=1, name="unit_lindley", shapes="mu")
