"""The law of exp(X), for an X whose upper tail is a power law."""

from typing import Any

import numpy as np

from priorly.distributions.wrapping import Wrapping


class Exponentiated(Wrapping):
    def _logpdf(self, x: Any) -> Any:
        logs = np.log(np.maximum(x, np.finfo(float).smallest_subnormal))
        return np.where(x > 0, self.law.logpdf(logs) - logs, -np.inf)

    def _pdf(self, x: Any) -> Any:
        return np.exp(self._logpdf(x))

    def _cdf(self, x: Any) -> Any:
        return self.law.cdf(np.log(x))

    def _sf(self, x: Any) -> Any:
        return self.law.sf(np.log(x))

    def _ppf(self, q: Any) -> Any:
        return _exp(self.law.ppf(q))

    def _isf(self, q: Any) -> Any:
        return _exp(self.law.isf(q))

    def _stats(self) -> tuple[float, float, float, float]:
        return np.inf, np.inf, np.nan, np.nan


def exponentiated(law: Any, scale: float) -> Any:
    """``scale`` × exp(X), frozen."""
    return Exponentiated(law, a=float(np.exp(law.support()[0])), name="exponentiated")(scale=scale)


def _exp(logs: Any) -> Any:
    with np.errstate(over="ignore"):
        return np.exp(logs)
