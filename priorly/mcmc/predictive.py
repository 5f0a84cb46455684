"""The predictive distribution of a posterior that is known through draws."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special, stats

from priorly import limits
from priorly.arrays import Array, brief, row_blocks
from priorly.distributions.averaged import averaged
from priorly.distributions.drawn import Empirical
from priorly.distributions.one_number import OneColumn, SuccessCount
from priorly.distributions.quantiles import compute_tail_probability, find_continuous_quantile
from priorly.distributions.tallies import as_counts
from priorly.families.base import Likelihood, Transformed
from priorly.families.binomial import Binomial
from priorly.families.gaussian import Gaussian
from priorly.families.multinomial import Categorical, Multinomial
from priorly.families.poisson import Poisson
from priorly.families.regression import Linear
from priorly.families.rows import Rows
from priorly.results import Draws

_REPLICATED_VALUES = 40_000


def drawn_predictive(
    likelihood: Likelihood, parameters: Draws, size: float, rng: np.random.Generator
) -> Any:
    """It takes and gives rows in the same form as the conjugate predictive does."""
    log_weights = np.full(count := len(next(iter(parameters.values()))), -np.log(count))
    if isinstance(likelihood, Transformed):
        return averaged(likelihood.given(parameters), log_weights)
    if isinstance(likelihood, Linear):
        limits.require_drawable(count, len(np.asarray(size)))
        return _Responses(*likelihood.predicted(parameters, np.asarray(size)))
    if isinstance(likelihood, Poisson):
        return averaged(stats.poisson(parameters[likelihood.name] * size), log_weights)
    if isinstance(likelihood, Binomial):
        frozen = averaged(stats.binom(int(size), parameters["p"]), log_weights)
        return SuccessCount(frozen, int(size))
    if isinstance(likelihood, Categorical):
        return _Tallies(Multinomial(likelihood.width), {"p": parameters["p"]}, size, rng)
    if not isinstance(likelihood, Gaussian):
        raise ValueError(f"The {type(likelihood).__name__} likelihood has no sampled predictive.")
    if likelihood.width > 1:
        return _Measurements(likelihood, parameters, size, rng)
    given = parameters | likelihood.known
    normals = stats.norm(given["mean"][..., 0], 1 / given["precision_root"][..., 0, 0])
    frozen = averaged(normals, log_weights)
    return OneColumn(frozen, cov=np.atleast_2d(frozen.var()))


class _Predictive(Empirical):
    """Densities average the likelihood over the draws. The rest comes from simulated rows."""

    def __init__(
        self, likelihood: Likelihood, parameters: Draws, size: float, rng: np.random.Generator
    ) -> None:
        self._likelihood, self._parameters, self._size = likelihood, parameters, size
        self._count = len(next(iter(parameters.values())))
        repeats = max(1, _REPLICATED_VALUES // (self._count * likelihood.width))
        rows = likelihood.simulate(parameters, np.full(repeats, float(size)), rng)
        super().__init__(rows.reshape(-1, *rows.shape[2:]))

    def _log_density(self, x: Array) -> Array:
        shape = self.draws.shape[1:]
        values = x.reshape(-1, *shape).astype(float)
        result = np.empty(len(values))
        for block in row_blocks(len(values), self._count * self._likelihood.width, 2**20):
            rows = Rows(values[block], sizes=np.full(len(result[block]), float(self._size)))
            terms = self._likelihood.log_likelihood(self._parameters, rows)
            result[block] = special.logsumexp(terms, axis=0) - np.log(self._count)
        return result.reshape(x.shape[: x.ndim - len(shape)])


class _Responses:
    """An equal mixture of normals for each row of a design. Arguments broadcast with the rows."""

    def __init__(self, means: Array, sds: Array) -> None:
        """``means`` has shape (draws, rows), and ``sds`` has shape (draws, 1) or (1,)."""
        self._means, self._sds = means.T.copy(), np.broadcast_to(sds.ravel(), len(means))

    def __repr__(self) -> str:
        return f"<predictive with mean {brief(self.mean())} and sd {brief(self.std())}>"

    def mean(self) -> Array:
        return self._means.mean(axis=1)

    def var(self) -> Array:
        return self._means.var(axis=1) + np.mean(self._sds**2)

    def std(self) -> Array:
        return np.sqrt(self.var())

    def median(self) -> Array:
        return self.ppf(0.5)

    def support(self) -> tuple[Array, Array]:
        return np.full(len(self._means), -np.inf), np.full(len(self._means), np.inf)

    def logpdf(self, x: Any) -> Array:
        constants = np.log(self._sds * np.sqrt(2 * np.pi))
        return self._reduce(lambda z: _log_mean(-(z**2) / 2 - constants), x, self._rows)

    def pdf(self, x: Any) -> Array:
        return np.exp(self.logpdf(x))

    def cdf(self, x: Any) -> Array:
        return self._compute_tail(1, x, self._rows)

    def sf(self, x: Any) -> Array:
        return self._compute_tail(-1, x, self._rows)

    def logcdf(self, x: Any) -> Array:
        return self._reduce(lambda z: _log_mean(special.log_ndtr(z)), x, self._rows)

    def logsf(self, x: Any) -> Array:
        return self._reduce(lambda z: _log_mean(special.log_ndtr(-z)), x, self._rows)

    def ppf(self, q: Any) -> Array:
        return self._find_quantile(1, q)

    def isf(self, q: Any) -> Array:
        return self._find_quantile(-1, q)

    def interval(self, confidence: Any) -> tuple[Array, Array]:
        outside = compute_tail_probability(confidence)
        return self.ppf(outside), self.isf(outside)

    def rvs(self, size: Any = None, random_state: Any = None) -> Array:
        """Return draws of shape (*size, rows). Rows of one draw share their parameters."""
        rng = np.random.default_rng(random_state)
        chosen = rng.integers(len(self._sds), size=size)
        return rng.normal(self._means.T[chosen], self._sds[chosen, None])

    @property
    def _rows(self) -> Array:
        return np.arange(len(self._means))

    def _compute_tail(self, sign: int, x: Any, rows: Array) -> Array:
        return self._reduce(lambda z: special.ndtr(sign * z).mean(axis=1), x, rows)

    def _find_quantile(self, sign: int, q: Any) -> Array:
        q, rows = np.broadcast_arrays(np.asarray(q, dtype=float), self._rows)
        quantiles = sign * special.ndtri(q)
        scores, rows = quantiles[is_inside := np.isfinite(quantiles)], rows[is_inside]
        offsets = np.outer([self._sds.min(), self._sds.max()], scores)
        low = self._means.min(axis=1)[rows] + offsets.min(axis=0)
        high = self._means.max(axis=1)[rows] + offsets.max(axis=0)
        compute_tail = partial(self._compute_tail, sign)
        quantiles[is_inside] = find_continuous_quantile(compute_tail, q[is_inside], low, high, rows)
        return quantiles

    def _reduce(self, function: Callable[[Array], Array], x: Any, rows: Array) -> Array:
        """Apply ``function`` to the z-scores of ``x``, which have one column for each draw."""
        points, rows = np.broadcast_arrays(np.asarray(x, dtype=float), rows.astype(np.intp))
        flat, indices, results = points.ravel(), rows.ravel(), np.empty(points.size)
        for block in row_blocks(len(flat), len(self._sds), 2**18):
            results[block] = function((flat[block, None] - self._means[indices[block]]) / self._sds)
        return results.reshape(points.shape)


def _log_mean(logs: Array) -> Array:
    return special.logsumexp(logs, axis=1) - np.log(logs.shape[1])


class _Tallies(_Predictive):
    @property
    def n(self) -> int:
        return int(self._size)

    def logpmf(self, x: Any) -> Any:
        counts = as_counts(x, self._likelihood.width, self.n)
        possible = (counts >= 0).all(axis=-1) & (counts.sum(axis=-1) == self.n)
        return np.where(possible, self._log_density(np.abs(counts)), -np.inf)[()]

    def pmf(self, x: Any) -> Any:
        return np.exp(self.logpmf(x))


class _Measurements(_Predictive):
    @property
    def mean(self) -> Array:  # type: ignore[override]
        """An attribute, as on SciPy's multivariate normal."""
        return self.draws.mean(axis=0)

    @property
    def cov(self) -> Array:
        return np.atleast_2d(np.cov(self.draws.T))

    def logpdf(self, x: Any) -> Any:
        points = np.asarray(x, dtype=float)
        if points.shape[-1:] != (self._likelihood.width,):
            raise ValueError(
                f"x must have {self._likelihood.width} columns, not shape {points.shape}."
            )
        return np.squeeze(self._log_density(points))[()]

    def pdf(self, x: Any) -> Any:
        return np.exp(self.logpdf(x))

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        return np.squeeze(super().rvs(size, random_state))[()]
