"""Predictive distributions for counts whose rate or proportions vary between rows.

Each row draws its parameter from Gamma(strength × mean, rate = strength) or from
Dirichlet(strength × mean). The variance of a row of size n is then about 1 + n / strength times the
model's, so one threshold on the model's own scores cannot serve rows of unequal size.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special

from priorly.arrays import Array
from priorly.distributions import beta_binomial_tail
from priorly.distributions.beta_negative_binomial import compute_beta_cdf
from priorly.families.multinomial import log_arrangements
from priorly.families.populations import log_rising
from priorly.families.rows import Rows, log_factorial


class CountKernel(ABC):
    """The distribution of a row, given its size and the ``strength`` and ``mean`` of its prior.

    ``counts`` has shape (rows, categories), and ``mean`` has one entry for each category.
    """

    name: ClassVar[str]
    min_size: ClassVar[float]
    """The size at which a row's variance does not depend on ``strength``."""

    @abstractmethod
    def to_counts(self, rows: Rows) -> Array: ...

    @abstractmethod
    def compute_log_base(self, rows: Rows) -> Array:
        """Return the term of the log density that no parameter affects."""

    @abstractmethod
    def compute_log_kernel(
        self, counts: Array, sizes: Array, strength: Array, mean: Array
    ) -> Array:
        """Return the other terms. Leading axes of ``strength`` and ``mean`` broadcast."""

    @abstractmethod
    def estimate_mean(self, counts: Array, size: Array) -> Array:
        """Return the posterior mean under Jeffreys' prior, from total ``counts`` and ``size``."""

    @abstractmethod
    def draw_mean(
        self, strength: float, mean: Array, count: int, rng: np.random.Generator
    ) -> Array:
        """Return ``count`` draws of the parameter, in the shape that the model gives it."""

    @abstractmethod
    def compute_tail(self, rows: Rows, strength: Array, mean: Array, is_upper: bool) -> Array:
        """Return P(Y ≥ y) or P(Y ≤ y) for the counts of one category, which has this ``mean``."""

    def compute_inflation(self, sizes: Array, strength: Array) -> Array:
        """Return the ratio of a row's variance to the model's."""
        return (strength + sizes) / (strength + self.min_size)


class GammaPoisson(CountKernel):
    name, min_size = "gamma-Poisson", 0.0

    def to_counts(self, rows: Rows) -> Array:
        return rows.values[:, None]

    def compute_log_base(self, rows: Rows) -> Array:
        return special.xlogy(rows.values, rows.all_sizes) - log_factorial(rows.values)

    def compute_log_kernel(
        self, counts: Array, sizes: Array, strength: Array, mean: Array
    ) -> Array:
        shapes, events = strength * mean[..., 0], counts[:, 0]
        logs = log_rising(shapes, events) - events * np.log(strength + sizes)
        return logs - shapes * np.log1p(sizes / strength)

    def estimate_mean(self, counts: Array, size: Array) -> Array:
        return (counts + 0.5) / size[..., None]

    def draw_mean(
        self, strength: float, mean: Array, count: int, rng: np.random.Generator
    ) -> Array:
        return rng.gamma(strength * mean[0], 1 / strength, count)

    def compute_tail(self, rows: Rows, strength: Array, mean: Array, is_upper: bool) -> Array:
        shapes, counts = strength * mean, rows.values
        p, complements = (part / (strength + rows.all_sizes) for part in (strength, rows.all_sizes))
        if is_upper:
            return np.where(counts > 0, compute_beta_cdf(counts, shapes, complements, p), 1)
        return np.where(counts >= 0, compute_beta_cdf(shapes, counts + 1, p, complements), 0)


class DirichletMultinomial(CountKernel):
    name, min_size = "Dirichlet-multinomial", 1.0

    def to_counts(self, rows: Rows) -> Array:
        return rows.values

    def compute_log_base(self, rows: Rows) -> Array:
        return log_arrangements(Rows(self.to_counts(rows), sizes=rows.sizes))

    def compute_log_kernel(
        self, counts: Array, sizes: Array, strength: Array, mean: Array
    ) -> Array:
        # Zero counts contribute nothing, and are most of a wide table.
        rows, categories = np.nonzero(counts)
        strengths, means, _ = np.broadcast_arrays(strength[..., None], mean, counts)
        terms = np.zeros(strengths.shape)
        terms[..., rows, categories] = log_rising(
            strengths[..., rows, categories] * means[..., rows, categories],
            counts[rows, categories],
        )
        return terms.sum(axis=-1) - log_rising(strength, sizes)

    def estimate_mean(self, counts: Array, size: Array) -> Array:
        return (counts + 0.5) / (counts + 0.5).sum(axis=-1, keepdims=True)

    def draw_mean(
        self, strength: float, mean: Array, count: int, rng: np.random.Generator
    ) -> Array:
        return rng.dirichlet(strength * mean, count)

    def compute_tail(self, rows: Rows, strength: Array, mean: Array, is_upper: bool) -> Array:
        sizes, a, b = rows.all_sizes, strength * mean, strength * (1 - mean)
        if is_upper:
            return beta_binomial_tail.at_least(rows.values, sizes, a, b)
        return beta_binomial_tail.at_least(sizes - rows.values, sizes, b, a)


class BetaBinomial(DirichletMultinomial):
    name = "beta-binomial"

    def to_counts(self, rows: Rows) -> Array:
        return np.column_stack([rows.values, rows.all_sizes - rows.values])

    def draw_mean(
        self, strength: float, mean: Array, count: int, rng: np.random.Generator
    ) -> Array:
        return super().draw_mean(strength, mean, count, rng)[:, 0]


@dataclass(frozen=True)
class SizeScaling:
    """How ``strength`` depends on a row's size.

    At ``reference_size``, ``clustered_fraction`` of the excess variance comes from events that
    occur in clusters, which inflate the variance equally at every size.
    """

    reference_size: float
    clustered_fraction: float = 0.0

    def compute_factors(self, sizes: Array) -> Array:
        """Return ``strength`` at ``sizes``, relative to that at ``reference_size``."""
        ratios = np.where(sizes > 0, sizes / self.reference_size, 1)
        return 1 / (1 - self.clustered_fraction + self.clustered_fraction / ratios)


@dataclass(frozen=True)
class Node:
    """A quadrature node of the posterior of ``strength``.

    The posterior of its ``mean`` is worth ``effective_size`` trials or exposure.
    """

    weight: float
    strength: float
    scaling: SizeScaling
    mean: Array
    effective_size: float


@dataclass(frozen=True)
class OverdispersedPredictive:
    """A mixture over ``nodes``. It replaces the model's predictive for sizes above ``cutoff``.

    ``zero_shapes`` are those of the beta posterior of the probability of an excess zero, if any.
    """

    kernel: CountKernel
    nodes: tuple[Node, ...]
    cutoff: float = -np.inf
    zero_shapes: tuple[float, float] | None = None

    @property
    def zero_probability(self) -> float:
        return self.zero_shapes[0] / sum(self.zero_shapes) if self.zero_shapes else 0.0

    def compute_tails(self, rows: Rows, is_upper: bool, categories: Array | int = 0) -> Array:
        """Return P(Y ≥ y) or P(Y ≤ y), where each row holds the count of one of ``categories``."""
        # One call serves all nodes, since its overhead dominates on a fold of a few rows.
        strengths, means = map(np.array, zip(*self._iterate_priors(rows.all_sizes), strict=True))
        means = means[:, np.atleast_1d(categories)]
        tails = self._weights @ self.kernel.compute_tail(rows, strengths, means, is_upper)
        includes_zero = rows.values <= 0 if is_upper else rows.values >= 0
        return tails + self.zero_probability * (includes_zero - tails)

    def compute_log_density(self, rows: Rows) -> Array:
        counts, sizes = self.kernel.to_counts(rows), rows.all_sizes
        priors = self._iterate_priors(sizes)
        each = [self.kernel.compute_log_kernel(counts, sizes, *one) for one in priors]
        mixed = special.logsumexp(each, axis=0, b=self._weights[:, None])
        logs = mixed + self.kernel.compute_log_base(rows)
        return add_excess_zeros(logs, counts, self.zero_probability) if self.zero_shapes else logs

    def compute_mean(self) -> Array:
        return self._weights @ [node.mean for node in self.nodes]

    def compute_inflation(self, sizes: Array) -> Array:
        """Return the ratio of the variance to the model's, at the posterior mean of its log."""
        strengths = np.array([n.strength * n.scaling.compute_factors(sizes) for n in self.nodes])
        ratios = np.exp(self._weights @ np.log(self.kernel.compute_inflation(sizes, strengths)))
        return np.where(sizes > self.cutoff, ratios, 1)

    def draw_row_parameters(self, size: float, count: int, rng: np.random.Generator) -> Array:
        """Return the rates or proportions of ``count`` new rows of this ``size``."""
        return self._draw(self._iterate_priors(np.asarray(size)), count, rng)

    def draw_means(self, count: int, rng: np.random.Generator) -> Array:
        """Return posterior draws of the mean rate or proportions."""
        prior_size = self.kernel.min_size * len(self.nodes[0].mean) / 2
        priors = ((node.effective_size + prior_size, node.mean) for node in self.nodes)
        means = self._draw(priors, count, rng)
        return means * (1 - rng.beta(*self.zero_shapes, count)) if self.zero_shapes else means

    @property
    def _weights(self) -> Array:
        return np.array([node.weight for node in self.nodes])

    def _iterate_priors(self, sizes: Array) -> Iterator[tuple[Array, Array]]:
        """Yield each node's strength and mean. The mean's uncertainty lowers the strength."""
        for node in self.nodes:
            strength, size = (
                node.strength * node.scaling.compute_factors(sizes),
                node.effective_size,
            )
            yield strength * size / (strength + size + self.kernel.min_size), node.mean

    def _draw(self, priors: Iterator, count: int, rng: np.random.Generator) -> Array:
        pairs = zip(priors, rng.multinomial(count, self._weights), strict=True)
        draws = [self.kernel.draw_mean(strength, mean, own, rng) for (strength, mean), own in pairs]
        return rng.permutation(np.concatenate(draws))


def add_excess_zeros(log_densities: Array, counts: Array, probability: float) -> Array:
    """Return the log densities of the mixture with a point mass of this ``probability`` at 0."""
    logs = log_densities + np.log1p(-probability)
    return np.where(counts[:, 0] == 0, np.logaddexp(logs, np.log(probability)), logs)


def combine_by_size(
    cutoff: float,
    below: Callable[..., Array],
    above: Callable[..., Array],
    rows: Rows,
    *options: Any,
) -> Array:
    """Apply ``above`` to the rows whose size exceeds ``cutoff``, and ``below`` to the others."""
    is_above = rows.all_sizes > cutoff
    if not is_above.any():
        return below(rows, *options)
    results = np.empty(len(rows))
    results[is_above] = above(rows[is_above], *options)
    if not is_above.all():
        results[~is_above] = below(rows[~is_above], *options)
    return results
