"""SciPy's ``betabinom``, with tails and quantiles whose cost does not grow with the trials."""

from typing import Any

import numpy as np
from scipy import stats

from priorly.distributions.beta_binomial_tail import at_least, compute_log_pmf
from priorly.distributions.counts import CountQuantileMixin


class BetaBinomial(CountQuantileMixin, type(stats.betabinom)):  # type: ignore[misc]
    def _logpmf(self, k: Any, n: Any, a: Any, b: Any) -> Any:
        return compute_log_pmf(k, n, a, b)

    def _cdf(self, k: Any, n: Any, a: Any, b: Any) -> Any:
        return at_least(n - np.floor(k), n, b, a)

    def _sf(self, k: Any, n: Any, a: Any, b: Any) -> Any:
        return at_least(np.floor(k) + 1, n, a, b)

    def _stats(self, n: Any, a: Any, b: Any, moments: str = "mv") -> Any:
        # Integer shapes would overflow in the products.
        return super()._stats(*(np.asarray(x, dtype=float) for x in (n, a, b)), moments=moments)


beta_binomial = BetaBinomial(name="betabinom")
