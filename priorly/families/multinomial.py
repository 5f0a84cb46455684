"""Categories, one at a time or counted, with a Dirichlet belief about their probabilities."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special, stats

from priorly.arrays import Array, root_of_sum
from priorly.distributions.freezing import freeze_dirichlet
from priorly.distributions.marginals import Marginals, ScipyMarginals
from priorly.distributions.tallies import DirichletMultinomial, sum_others
from priorly.families.base import CONFLICT_TAIL, Declare, Likelihood, Symbols
from priorly.families.rows import GroupedRows, Rows, Totals, log_factorial
from priorly.families.stackable import Stackable
from priorly.results import Draws


@dataclass(frozen=True)
class Categorical(Likelihood):
    """y ~ Categorical(p). A row is a category's position."""

    categories: int

    @property
    def width(self) -> int:
        return self.categories

    @property
    def dims(self) -> Mapping[str, tuple[str, ...]]:
        return {"p": ("category",)}

    @property
    def free_size(self) -> int:
        return self.categories - 1

    def statistics(self, rows: Rows) -> Totals:
        cells, shape = rows.values.astype(np.intp, copy=False), [self.categories]
        if isinstance(rows, GroupedRows):
            cells, shape = rows.codes * self.categories + cells, [rows.count, *shape]
        counts = np.bincount(cells, rows.weights, math.prod(shape)).reshape(shape)
        return Totals(weight := rows.weight, counts.astype(float), 0 * weight, 0 * weight)

    def pool(self, statistics: Totals) -> Rows:
        return Rows(np.arange(float(self.categories)), statistics.counts)

    def log_likelihood(self, parameters: Draws, rows: Rows) -> Array:
        return special.xlogy(1, parameters["p"][:, rows.values.astype(np.intp)])

    def simulate(self, parameters: Draws, sizes: Array, rng: np.random.Generator) -> Array:
        edges = np.cumsum(parameters["p"], axis=1)[:, :-1]
        return np.array([edge.searchsorted(rng.random(len(sizes)), "right") for edge in edges])

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        return pm.Categorical.dist(parameters["p"], size=rows)


@dataclass(frozen=True)
class Multinomial(Categorical):
    """y ~ Multinomial(trials, p). A row holds one count for each category."""

    row_dims: ClassVar[tuple[str, ...]] = ("category",)

    def statistics(self, rows: Rows) -> Totals:
        return Totals(
            rows.weight,
            rows.total(rows.values),
            rows.total(log_arrangements(rows)),
            0 * rows.weight,
        )

    @property
    def pooled(self) -> Likelihood:
        return Categorical(self.categories)

    def log_likelihood(self, parameters: Draws, rows: Rows) -> Array:
        # The floor keeps 0 × log 0 at zero.
        log_p = np.log(np.maximum(parameters["p"], np.finfo(float).tiny))
        return log_p @ rows.values.T + log_arrangements(rows)

    def simulate(self, parameters: Draws, sizes: Array, rng: np.random.Generator) -> Array:
        return rng.multinomial(sizes.astype(np.int64), parameters["p"][:, None, :])

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        return pm.Multinomial.dist(sizes.astype("int64"), parameters["p"], size=rows)


def log_arrangements(rows: Rows) -> Array:
    """The log multinomial coefficient of each row."""
    within = log_factorial(rows.values) @ np.ones(rows.values.shape[1])
    return log_factorial(rows.all_sizes) - within


@dataclass(frozen=True)
class Dirichlet(Stackable):
    """p ~ Dirichlet(alpha)."""

    alpha: Array
    likelihood: Likelihood

    def update(self, statistics: Totals) -> Self:
        return replace(self, alpha=self.alpha + statistics.counts)

    def log_normalizer(self) -> Any:
        return special.gammaln(self.alpha).sum(axis=-1) - special.gammaln(self.alpha.sum(axis=-1))

    def log_density(self, parameters: Draws) -> Draws:
        kernel = special.xlogy(self.alpha - 1, parameters["p"]).sum(axis=-1)
        return {"p": kernel - self.log_normalizer()}

    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        base: Any
        if rows.values.ndim == 2:
            own, counts, base = self.alpha, rows.values, log_arrangements(rows)
        else:
            own, counts, base = self.alpha[rows.values.astype(np.intp), None], np.ones(1), 0
        total = self.alpha.sum()
        within = special.gammaln(own + powers[:, None] * counts) - special.gammaln(own)
        overall = special.gammaln(total + powers * rows.all_sizes) - special.gammaln(total)
        return within.sum(axis=1) - overall + powers * base

    def conflict(self, statistics: Totals) -> str | None:
        if self.alpha.max() <= 1:  # No pseudo-counts beyond a flat prior's: nothing to contradict.
            return None
        counts, others = statistics.counts, statistics.counts.sum() - statistics.counts
        settled = (self.alpha + counts) / (self.alpha + counts).sum()
        above = counts > settled * counts.sum()
        prior_below = special.betainc(self.alpha, self._rest, settled)
        data_tail = np.where(
            above,
            special.betainc(counts, others + 1, settled),
            special.betaincc(counts + 1, others, settled),
        )
        prior_tail = np.where(above, 1 - prior_below, prior_below) * len(counts)
        if (at_fault := (prior_tail < CONFLICT_TAIL) & (data_tail < 0.05)).any():
            first = np.argmax(at_fault)
            share, expected = counts[first] / counts.sum(), self.alpha[first] / self.alpha.sum()
            return f"a share is {share:.4g} in the data, but the prior expects {expected:.4g}"
        return None

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        return {"p": rng.dirichlet(self.alpha, size)}

    def marginals(self, name: str) -> Marginals:
        return ScipyMarginals(stats.beta, (self.alpha, self._rest))

    def frozen(self) -> Any:
        return freeze_dirichlet(self.alpha)

    def predictive(self, size: float) -> Any:
        return DirichletMultinomial(self.alpha.copy(), int(size))

    def constants(self, guide: Self) -> Draws:
        # PyMC's simplex coordinates are the centred logs, less the last one.
        centring = (np.eye(len(self.alpha)) - 1 / len(self.alpha))[:-1]
        return {
            "alpha": self.alpha,
            "shift": centring @ special.digamma(guide.alpha),
            "spread": root_of_sum(centring * np.sqrt(special.polygamma(1, guide.alpha))),
        }

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        import pymc as pm

        from priorly.symbolic import Whitened

        base = pm.distributions.transforms.simplex
        transform = Whitened(constants["shift"], constants["spread"], base)
        return {"p": variable("p", pm.Dirichlet.dist(constants["alpha"]), transform)}

    @property
    def _rest(self) -> Array:
        return sum_others(self.alpha)
