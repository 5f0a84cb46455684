"""The law of a uniform row from 0, whose upper end is Pareto: flat up to 1, and a power beyond."""

from typing import Any

import numpy as np
from scipy import stats


class UniformPareto(stats.rv_continuous):
    def _logpdf(self, x: Any, b: Any) -> Any:
        return np.log(b / (b + 1)) - (b + 1) * np.log(np.maximum(x, 1))

    def _pdf(self, x: Any, b: Any) -> Any:
        return np.exp(self._logpdf(x, b))

    def _cdf(self, x: Any, b: Any) -> Any:
        return np.where(x < 1, x * b / (b + 1), 1 - self._sf(x, b))

    def _sf(self, x: Any, b: Any) -> Any:
        return np.exp(self._logsf(x, b))

    def _logsf(self, x: Any, b: Any) -> Any:
        return np.log1p(b * np.maximum(1 - x, 0)) - np.log1p(b) - b * np.log(np.maximum(x, 1))

    def _ppf(self, q: Any, b: Any) -> Any:
        return np.where(q < b / (b + 1), q * (b + 1) / b, self._isf(1 - q, b))

    def _isf(self, q: Any, b: Any) -> Any:
        with np.errstate(over="ignore", divide="ignore"):
            return np.where(q > 1 / (b + 1), (1 - q) * (b + 1) / b, (q * (b + 1)) ** (-1 / b))

    def _munp(self, n: int, b: Any) -> Any:
        return np.where(b > n, b / np.where(b > n, b - n, 1) / (n + 1), np.inf)


uniform_pareto = UniformPareto(a=0, name="uniform_pareto")
