"""Successes out of trials, with a beta belief: the two-category Dirichlet, seen through p alone."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special, stats

from priorly.arrays import Array
from priorly.distributions.beta_binomial import beta_binomial
from priorly.distributions.freezing import freeze, freeze_dirichlet
from priorly.distributions.marginals import Marginals, ScipyMarginals
from priorly.distributions.one_number import SuccessCount
from priorly.families.base import Declare, Likelihood, Symbols
from priorly.families.multinomial import Dirichlet
from priorly.families.rows import Rows, Totals, log_factorial
from priorly.results import Draws


class TrialLikelihood(Likelihood):
    """A row's likelihood is p^successes × (1 − p)^failures × a base."""

    @abstractmethod
    def terms(self, rows: Rows) -> tuple[Array, Array, Array]:
        """Each row's successes, its failures, and the log of its base."""

    @abstractmethod
    def frozen(self, alpha: Array) -> Any:
        """A beta belief, as users get it."""

    @abstractmethod
    def predictive(self, alpha: Array, size: float) -> Any:
        """Of a row, under a beta belief."""

    @property
    def dims(self) -> Mapping[str, tuple[str, ...]]:
        return {"p": ()}

    def statistics(self, rows: Rows) -> Totals:
        successes, failures, log_base = map(rows.total, self.terms(rows))
        return Totals(rows.weight, np.stack([successes, failures], -1), log_base, 0 * rows.weight)

    def pool(self, statistics: Totals) -> Rows:
        return Rows(np.array([1.0, 0.0]), statistics.counts)

    @property
    def pooled(self) -> Likelihood:
        return Binomial()

    def log_likelihood(self, parameters: Draws, rows: Rows) -> Array:
        p, (successes, failures, log_bases) = parameters["p"][:, None], self.terms(rows)
        return special.xlogy(successes, p) + special.xlog1py(failures, -p) + log_bases


@dataclass(frozen=True)
class Binomial(TrialLikelihood):
    """y ~ Binomial(trials, p). A row is a number of successes."""

    def terms(self, rows: Rows) -> tuple[Array, Array, Array]:
        if rows.sizes is None:
            return rows.values, 1 - rows.values, np.zeros(len(rows))
        failures = rows.sizes - rows.values
        orders = log_factorial(rows.sizes) - (log_factorial(rows.values) + log_factorial(failures))
        return rows.values, failures, orders

    def frozen(self, alpha: Array) -> Any:
        return freeze_dirichlet(alpha)

    def predictive(self, alpha: Array, size: float) -> Any:
        frozen = freeze(beta_binomial, int(size), *alpha.tolist())
        return SuccessCount(frozen, int(size), alpha=alpha.copy())

    def simulate(self, parameters: Draws, sizes: Array, rng: np.random.Generator) -> Array:
        return rng.binomial(sizes.astype(np.int64), parameters["p"][:, None])

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        return pm.Binomial.dist(sizes.astype("int64"), parameters["p"], size=rows)


@dataclass(frozen=True)
class Beta(Dirichlet):
    """p ~ Beta(*alpha)."""

    likelihood: TrialLikelihood = Binomial()

    def log_density(self, parameters: Draws) -> Draws:
        return super().log_density({"p": np.stack([parameters["p"], 1 - parameters["p"]], -1)})

    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        *counts, log_bases = self.likelihood.terms(rows)
        moved = replace(self, alpha=self.alpha + powers[:, None] * np.stack(counts, axis=-1))
        return moved.log_normalizer() - self.log_normalizer() + powers * log_bases

    def frozen(self) -> Any:
        return self.likelihood.frozen(self.alpha)

    def predictive(self, size: float) -> Any:
        return self.likelihood.predictive(self.alpha, size)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        return {"p": rng.beta(self.alpha[0], self.alpha[1], size)}

    def marginals(self, name: str) -> Marginals:
        return ScipyMarginals(stats.beta, (self.alpha[..., 0], self.alpha[..., 1]))

    def constants(self, guide: Self) -> Draws:
        return {
            "alpha": self.alpha,
            "shift": special.digamma(guide.alpha) @ [1, -1],
            "spread": np.sqrt(special.polygamma(1, guide.alpha).sum()),
        }

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        import pymc as pm

        from priorly.symbolic import Whitened

        prior = pm.Beta.dist(constants["alpha"][0], constants["alpha"][1])
        base = pm.distributions.transforms.logodds
        return {"p": variable("p", prior, Whitened(constants["shift"], constants["spread"], base))}
