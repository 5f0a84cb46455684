"""Distributions that are known through draws, or through the nodes of a quadrature."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special, stats

from priorly.arrays import Array, brief
from priorly.distributions.quantiles import compute_tail_probability


class Empirical:
    """The calls of a frozen SciPy distribution, from draws along the first axis.

    For draws of a vector or matrix they answer for each entry.
    """

    def __init__(self, draws: Array) -> None:
        self.draws = draws.copy()
        self.draws.flags.writeable = False

    def mean(self) -> Any:
        return self.draws.mean(axis=0)

    def var(self) -> Any:
        return self.draws.var(axis=0, ddof=1)

    def std(self) -> Any:
        return np.sqrt(self.var())

    def median(self) -> Any:
        return self.ppf(0.5)

    def cdf(self, x: Any) -> Any:
        if self.draws.ndim > 1:
            return (self.draws <= x).mean(axis=0)
        share = self._ordered.searchsorted(x, "right") / len(self.draws)
        return np.where(np.isnan(x), np.nan, share)[()]

    def sf(self, x: Any) -> Any:
        return 1 - self.cdf(x)

    def logcdf(self, x: Any) -> Any:
        return special.xlogy(1, self.cdf(x))

    def logsf(self, x: Any) -> Any:
        return special.xlogy(1, self.sf(x))

    def ppf(self, q: Any) -> Any:
        method: Any = "linear" if self.draws.dtype.kind == "f" else "inverted_cdf"
        return np.quantile(self.draws, q, axis=0, method=method)

    def isf(self, q: Any) -> Any:
        return self.ppf(1 - np.asarray(q))

    def interval(self, confidence: Any) -> tuple[Any, Any]:
        outside = compute_tail_probability(confidence)
        return self.ppf(outside), self.ppf(1 - outside)

    def support(self) -> tuple[Any, Any]:
        return self.draws.min(axis=0), self.draws.max(axis=0)

    def expect(self, func: Callable[[Any], Any]) -> Any:
        return np.mean([func(draw) for draw in self.draws], axis=0)

    def pdf(self, x: Any) -> Any:
        """A kernel estimate for a scalar, reflected at the ends so an edge keeps its height."""
        points, (low, high) = np.ravel(x), self.support()
        kernel = stats.gaussian_kde(self.draws)
        density = kernel(points) + kernel(2 * low - points) + kernel(2 * high - points)
        # The draws stop a few spacings short of an edge.
        slack = self._ordered[[10, -1]] - self._ordered[[0, -11]]
        inside = (points >= low - slack[0]) & (points <= high + slack[1])
        return (density * inside).reshape(np.shape(x))[()]

    def logpdf(self, x: Any) -> Any:
        return special.xlogy(1, self.pdf(x))

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        return np.random.default_rng(random_state).choice(self.draws, size)

    def __repr__(self) -> str:
        mean, sd = brief(self.draws.mean(axis=0)), brief(self.std())
        return f"<{len(self.draws):,} draws with mean {mean} and sd {sd}>"

    @cached_property
    def _ordered(self) -> Array:
        return np.sort(self.draws)


@dataclass(frozen=True)
class DrawnMarginals:
    """``draws`` has one leading axis. ``weights`` sum to 1."""

    draws: Array
    weights: Array | None = None

    def describe(self, probabilities: Array) -> Array:
        flat = self.draws.reshape(len(self.draws), -1)
        weights = np.full(len(flat), 1 / len(flat)) if self.weights is None else self.weights
        # Centring on a draw first keeps the digits of values near 1e9.
        residuals = flat - flat[np.argmax(weights)]
        shift = weights @ residuals
        sd = np.sqrt(weights @ (residuals - shift) ** 2)
        quantiles = [_quantiles(column, weights, probabilities) for column in flat.T]
        return np.column_stack([flat[np.argmax(weights)] + shift, sd, quantiles])

    def frozen(self, entry: int) -> Empirical:
        return Empirical(self.draws.reshape(len(self.draws), -1)[:, entry])


def _quantiles(values: Array, weights: Array, probabilities: Array) -> Array:
    order = np.argsort(values)
    return np.interp(probabilities, np.cumsum(weights[order]) - weights[order] / 2, values[order])
