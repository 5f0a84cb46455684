"""Any univariate distribution that has a density, a cdf and quantiles, as a frozen SciPy one."""

from typing import Any

import numpy as np
from scipy import stats

from priorly.distributions.wrapping import Wrapping


class Adapted(Wrapping):
    def _logpdf(self, x: Any) -> Any:
        return self.law.logpdf(x)

    def _pdf(self, x: Any) -> Any:
        return np.exp(self.law.logpdf(x))

    def _cdf(self, x: Any) -> Any:
        return self.law.cdf(x)

    def _ppf(self, q: Any) -> Any:
        return _quantile(self.law, q)


def can_adapt(value: Any) -> bool:
    has_quantiles = hasattr(value, "ppf") or hasattr(value, "icdf")
    is_generator = isinstance(value, stats.rv_continuous | stats.rv_discrete)
    return has_quantiles and hasattr(value, "logpdf") and not is_generator


def adapt(law: Any) -> Any:
    low, high = _quantile(law, 0.0), _quantile(law, 1.0)
    if np.ndim(low):
        raise ValueError(
            f"A {type(law).__name__} with arrays as parameters cannot be read. Pass scalar "
            "parameters, or a function that declares the vector in PyMC."
        )
    return Adapted(law, a=float(low), b=float(high), name=type(law).__name__)()


def _quantile(law: Any, q: Any) -> Any:
    return (getattr(law, "ppf", None) or law.icdf)(q)
