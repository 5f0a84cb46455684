"""Discrete SciPy distributions whose quantiles come from bisection on their tails."""

from typing import Any

import numpy as np
from scipy import stats

from priorly.distributions.quantiles import find_count_quantile


class CountQuantileMixin(stats.rv_discrete):
    """SciPy's default ``_ppf`` is a Python loop for each q, and its ``_isf`` loses small tails."""

    def _ppf(self, q: Any, *shapes: Any) -> Any:
        low, high = self._get_support(*shapes)
        return find_count_quantile(lambda k: self._cdf(k, *shapes), q, False, low, high)

    def _isf(self, q: Any, *shapes: Any) -> Any:
        low, high = self._get_support(*shapes)
        return find_count_quantile(lambda k: self._sf(k, *shapes), q, True, low, high)

    def _logcdf(self, k: Any, *shapes: Any) -> Any:
        with np.errstate(divide="ignore"):
            return np.log(self._cdf(k, *shapes))

    def _logsf(self, k: Any, *shapes: Any) -> Any:
        with np.errstate(divide="ignore"):
            return np.log(self._sf(k, *shapes))
