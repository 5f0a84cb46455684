"""SciPy's ``nbinom``, corrected for very large counts."""

from typing import Any

import numpy as np
from scipy import stats

from priorly.distributions.counts import CountQuantileMixin

_SciPyNegativeBinomial: Any = type(stats.nbinom)
# Boost's quantile search returns NaN, or aborts the process, as it nears 2**53.
_MAX_BOOST_SCALE = 1e11


class NegativeBinomial(CountQuantileMixin, _SciPyNegativeBinomial):
    def _logpmf(self, k: Any, n: Any, p: Any) -> Any:
        """SciPy's difference of log gamma functions cancels for large ``n``. Its pmf does not."""
        masses = self._pmf(k, n, p)
        return np.where(masses > 1e-300, np.log(masses + 1e-320), super()._logpmf(k, n, p))

    def _ppf(self, q: Any, n: Any, p: Any) -> Any:
        return _select_implementation(n, p)._ppf(self, q, n, p)

    def _isf(self, q: Any, n: Any, p: Any) -> Any:
        return _select_implementation(n, p)._isf(self, q, n, p)


def _select_implementation(n: Any, p: Any) -> Any:
    is_large = np.any(np.maximum(n, 1) * (1 - p) > _MAX_BOOST_SCALE * p)
    return CountQuantileMixin if is_large else _SciPyNegativeBinomial


negative_binomial = NegativeBinomial(name="nbinom")
