"""A likelihood averaged over posterior draws or quadrature nodes, as a SciPy distribution."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special, stats

from priorly.arrays import Array, row_blocks
from priorly.distributions.counts import CountQuantileMixin
from priorly.distributions.quantiles import find_continuous_quantile
from priorly.distributions.wrapping import Wrapping

_DEGREE = 80


def averaged(given: Any, log_weights: Array) -> Any:
    """The mixture over the entries of ``given``, a frozen distribution with vector arguments."""
    low, high = given.support()
    kind = AveragedCounts if isinstance(given.dist, stats.rv_discrete) else Averaged
    return kind(law=(given, log_weights), a=np.min(low), b=np.max(high), name="averaged")()


class _AveragingMixin:
    law: tuple[Any, Array]

    def _stats(self) -> tuple[float, float, None, None]:
        with np.errstate(all="ignore"):
            means, variances = np.broadcast_arrays(*self.law[0].stats("mv"))
            mean = means @ self._weights
            variance = (variances + (means - mean) ** 2) @ self._weights
        return mean, variance if np.isfinite(mean) else np.inf, None, None

    def _munp(self, n: int) -> Any:
        return self.law[0].moment(n) @ self._weights

    def _rvs(self, size: Any = None, random_state: Any = None) -> Any:
        given, weights = self.law[0], self._weights
        chosen = random_state.choice(len(weights), size, p=weights)

        def select(argument: Any) -> Array:
            return np.broadcast_to(argument, weights.shape)[chosen]

        keywords = {name: select(argument) for name, argument in given.kwds.items()}
        return given.dist.rvs(*map(select, given.args), **keywords, random_state=random_state)

    @property
    def _weights(self) -> Array:
        return special.softmax(self.law[1])

    def _average(self, function: Callable[[Array], Array], x: Any) -> Any:
        return self._in_blocks(lambda at: function(at) @ self._weights, x)

    def _average_logs(self, function: Callable[[Array], Array], x: Any) -> Any:
        return self._in_blocks(lambda at: special.logsumexp(function(at) + self.law[1], 1), x)

    def _in_blocks(self, function: Callable[[Array], Array], x: Any) -> Any:
        points, results = np.ravel(x)[:, None], np.empty(np.size(x))
        for block in row_blocks(len(points), len(self.law[1]), 2**18):
            with np.errstate(all="ignore"):
                results[block] = function(points[block])
        return results.reshape(np.shape(x))


class AveragedCounts(_AveragingMixin, CountQuantileMixin):
    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        # SciPy's own accepts no `law`.
        return object.__new__(cls)

    def __init__(self, law: tuple[Any, Array], **options: Any) -> None:
        self.law = law
        super().__init__(**options)

    def _updated_ctor_param(self) -> dict[str, Any]:
        return super()._updated_ctor_param() | {"law": self.law}

    def _logpmf(self, k: Any) -> Any:
        return self._average_logs(self.law[0].logpmf, k)

    def _pmf(self, k: Any) -> Any:
        return np.exp(self._logpmf(k))

    def _cdf(self, k: Any) -> Any:
        return np.minimum(self._average(self.law[0].cdf, k), 1)

    def _sf(self, k: Any) -> Any:
        return np.minimum(self._average(self.law[0].sf, k), 1)


class Averaged(_AveragingMixin, Wrapping):
    def _logpdf(self, x: Any) -> Any:
        return self._average_logs(self.law[0].logpdf, x)

    def _pdf(self, x: Any) -> Any:
        return np.exp(self._logpdf(x))

    def _cdf(self, x: Any) -> Any:
        return self._tail(self.law[0].cdf, x)

    def _sf(self, x: Any) -> Any:
        return self._tail(self.law[0].sf, x)

    def _logcdf(self, x: Any) -> Any:
        return np.minimum(self._average_logs(self.law[0].logcdf, x), 0)

    def _logsf(self, x: Any) -> Any:
        return np.minimum(self._average_logs(self.law[0].logsf, x), 0)

    def _ppf(self, q: Any) -> Any:
        return self._solve(self._cdf, q)

    def _isf(self, q: Any) -> Any:
        return self._solve(self._sf, q)

    def _tail(self, of_parts: Callable[[Array], Array], x: Any) -> Any:
        """At many points, from a polynomial for its log, if one matches it to nine digits."""

        def direct(points: Array) -> Array:
            return np.minimum(self._average(of_parts, points), 1)

        if np.size(x) < 3 * _DEGREE or not np.ptp(x):
            return direct(x)
        stretch, back = (special.logit, special.expit) if self.b == 1 else self._transforms
        with np.errstate(all="ignore"):
            ends = stretch(np.array([np.min(x), np.max(x)]))
            fit = Chebyshev.interpolate(lambda at: np.log(direct(back(at))), _DEGREE, ends)
        if not np.abs(fit.coef[-4:]).max() < 1e-10:
            return direct(x)
        return np.exp(np.minimum(fit(stretch(x)), 0))

    def _solve(self, tail: Callable[[Array], Array], q: Any) -> Any:
        stretch, back = self._transforms
        if self.a >= 0:  # In log x, this range spans every float above 0.
            low, high = max(self.a, 1e-304), min(self.b, 1e300)
        else:
            low, high = np.min(self.law[0].ppf(1e-308)), np.max(self.law[0].isf(1e-308))
        roots = find_continuous_quantile(lambda at: tail(back(at)), q, stretch(low), stretch(high))
        return back(roots)

    @property
    def _transforms(self) -> tuple[Callable[..., Any], Callable[..., Any]]:
        """To the real line from the support's lower bound, and back."""
        return (np.log, np.exp) if self.a >= 0 else (np.positive, np.positive)
