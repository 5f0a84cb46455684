"""Finite mixtures of frozen distributions, and of the marginals of a variable."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import MethodType
from typing import Any

import numpy as np
from scipy import special, stats

from priorly.arrays import Array, diagonal, outer
from priorly.distributions.elliptical import MultivariateNormal, MultivariateT
from priorly.distributions.marginals import Marginals, ScipyMarginals, SymmetricMarginals
from priorly.distributions.one_number import SuccessCount
from priorly.distributions.quantiles import (
    compute_tail_probability,
    find_count_quantile,
    find_least,
)
from priorly.distributions.tallies import DirichletMultinomial
from priorly.inputs import read_generator


def _shared(method: Callable[..., Any]) -> Any:
    """A method that exists only if the components have it, so ``hasattr`` tells the truth."""

    def bind(self: FrozenMixture) -> Any:
        for component in self.components:
            getattr(component, method.__name__)
        return MethodType(method, self)

    return property(bind, doc=method.__doc__)


@dataclass(frozen=True, eq=False, repr=False)
class FrozenMixture:
    """A mixture with the calls of its ``components``, which are frozen distributions of one kind.

    ``log_weights`` keep a component alive after its weight has underflowed.
    """

    log_weights: Array
    components: tuple[Any, ...]

    @property
    def weights(self) -> Array:
        return special.softmax(self.log_weights)

    @_shared
    def logpdf(self, *point: Any) -> Any:
        return self._log_average([one.logpdf(*point) for one in self.components])

    @_shared
    def pdf(self, *point: Any) -> Any:
        return np.exp(self.logpdf(*point))

    @_shared
    def logpmf(self, x: Any) -> Any:
        return self._log_average([one.logpmf(x) for one in self.components])

    @_shared
    def pmf(self, x: Any) -> Any:
        return np.exp(self.logpmf(x))

    @_shared
    def cdf(self, x: Any, **options: Any) -> Any:
        return np.minimum(self._average([one.cdf(x, **options) for one in self.components]), 1)

    @_shared
    def sf(self, x: Any) -> Any:
        return np.minimum(self._average([one.sf(x) for one in self.components]), 1)

    @_shared
    def logcdf(self, x: Any) -> Any:
        return np.minimum(self._log_average([one.logcdf(x) for one in self.components]), 0)

    @_shared
    def logsf(self, x: Any) -> Any:
        return np.minimum(self._log_average([one.logsf(x) for one in self.components]), 0)

    @_shared
    def ppf(self, q: Any) -> Any:
        return self._find_quantile(np.asarray(q, dtype=float), False)

    @_shared
    def isf(self, q: Any) -> Any:
        return self._find_quantile(np.asarray(q, dtype=float), True)

    @_shared
    def median(self) -> Any:
        return self.ppf(0.5)

    @_shared
    def interval(self, confidence: Any) -> tuple[Any, Any]:
        """The equal-tailed interval: of each column or category, if there are several."""
        outside = compute_tail_probability(confidence)
        columns = FrozenMixture(self.log_weights, tuple(map(_by_column, self.components)))
        return columns.ppf(outside), columns.ppf(1 - outside)

    @_shared
    def support(self) -> tuple[Any, Any]:
        lows, highs = zip(*(one.support() for one in self.components), strict=True)
        return np.min(lows, axis=0), np.max(highs, axis=0)

    @property
    def mean(self) -> Any:
        """A method, unless the components hold theirs as an array, as multivariate normals do."""
        return self._spelled_as_components("mean", self._average(self._means()))

    @property
    def cov(self) -> Any:
        """A method or an array, as in the components."""
        within = [_value(one.cov) for one in self.components]
        return self._spelled_as_components("cov", self._total_spread(within, outer))

    @_shared
    def var(self) -> Any:
        return self._total_spread([one.var() for one in self.components], np.square)

    @_shared
    def std(self) -> Any:
        return np.sqrt(self.var())

    @_shared
    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        is_legacy = isinstance(random_state, np.random.RandomState)
        rng = random_state if is_legacy else read_generator(random_state)
        options = {} if size is None else {"size": size}
        count = 1 if size is None else int(np.prod(size))
        picks = rng.choice(len(self.components), count, p=self.weights)

        def picked(each: Sequence[Any]) -> Any:
            flat = np.reshape(each, (len(each), count, np.size(each[0]) // max(count, 1)))
            return flat[picks, np.arange(count)].reshape(np.shape(each[0]))[()]

        # Full draws from every component keep whatever shape SciPy gives for this size.
        draws = [one.rvs(random_state=rng, **options) for one in self.components]
        if isinstance(draws[0], tuple):
            return tuple(picked(part) for part in zip(*draws, strict=True))
        return picked(draws)

    def __repr__(self) -> str:
        weights = ", ".join(f"{weight:.4g}" for weight in self.weights)
        return f"<Mixture of {len(self.components)} components, with weights {weights}>"

    def _find_quantile(self, q: Array, is_upper: bool) -> Any:
        if q.ndim > 1 and isinstance(self.components[0], SuccessCount):
            # Its cdf would read two columns of candidates as [successes, failures].
            return self._find_quantile(q.ravel(), is_upper).reshape(q.shape)
        each = np.array([one.isf(q) if is_upper else one.ppf(q) for one in self.components])
        low, high = each.min(axis=0), each.max(axis=0)
        below, above = (1 - q, q) if is_upper else (q, 1 - q)
        ends = np.where(above == 0, high, low), np.where(below == 0, low, high)
        if hasattr(self, "pmf"):
            return find_count_quantile(self.sf if is_upper else self.cdf, q, is_upper, *ends)

        def is_reached(x: Array) -> Array:
            # Each half of the range uses the tail that keeps its digits there.
            is_high = above < below
            return np.where(
                is_high, self.sf(x) <= above if is_high.any() else False, self.cdf(x) >= below
            )

        return find_least(is_reached, *ends)

    def _average(self, values: Sequence[Any]) -> Any:
        # An infinite moment stays infinite under any weight, even one that has underflowed.
        pairs = zip(self.weights, values, strict=True)
        return sum(np.where(np.isfinite(value), weight, 1) * value for weight, value in pairs)

    def _log_average(self, values: Sequence[Any]) -> Any:
        terms = np.stack(values, axis=-1) + special.log_softmax(self.log_weights)
        return special.logsumexp(terms, axis=-1)

    def _means(self) -> list[Any]:
        return [_value(one.mean) for one in self.components]

    def _total_spread(self, within: Sequence[Any], product: Callable[[Array], Array]) -> Any:
        means = self._means()
        with np.errstate(invalid="ignore"):
            centre = self._average(means)
            between = self._average([product(mean - centre) for mean in means])
        average = self._average(within)
        return np.where(np.isfinite(average), average + between, average)[()]

    def _spelled_as_components(self, name: str, value: Any) -> Any:
        is_array = isinstance(getattr(self.components[0], name), np.ndarray)
        return value if is_array else lambda: value


def _value(moment: Any) -> Any:
    return moment() if callable(moment) else moment


def _by_column(law: Any) -> Any:
    """The marginals of a multivariate law, as one univariate law with vector arguments."""
    if isinstance(law, DirichletMultinomial):
        return law.build_marginals()
    if isinstance(law, MultivariateNormal):
        return stats.norm(law.mean, np.sqrt(diagonal(law.cov)))
    if isinstance(law, MultivariateT):
        return stats.t(law.df, law.loc, np.sqrt(diagonal(law.shape)))
    return law


@dataclass(frozen=True)
class _MixedMarginals:
    log_weights: Array
    components: Sequence[ScipyMarginals]

    def describe(self, probabilities: Array) -> Array:
        laws = (
            one.distribution(*one.shapes, loc=np.atleast_1d(one.loc), scale=one.scale)
            for one in self.components
        )
        together = FrozenMixture(self.log_weights, tuple(laws))
        quantiles = together.ppf(probabilities[:, None])
        return np.column_stack([together.mean(), together.std(), *quantiles])

    def frozen(self, entry: int) -> FrozenMixture:
        return FrozenMixture(self.log_weights, tuple(one.frozen(entry) for one in self.components))


def mixed_marginals(log_weights: Array, components: Sequence[Any]) -> Marginals:
    """``components`` are the closed-form marginals of one variable, under each component."""
    if not isinstance(components[0], SymmetricMarginals):
        return _MixedMarginals(log_weights, components)
    return SymmetricMarginals(
        components[0].width,
        mixed_marginals(log_weights, [one.diagonal for one in components]),
        mixed_marginals(log_weights, [one.below for one in components]),
    )
