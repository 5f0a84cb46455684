"""A Gaussian with a Gaussian-Wishart belief about its mean and precision together."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special, stats

from priorly.arrays import Array, diagonal, invert_lower, kept_digits, log_determinant
from priorly.distributions.elliptical import MultivariateT, normal_log_density
from priorly.distributions.gaussian_wishart import GaussianWishart
from priorly.distributions.marginals import Marginals, ScipyMarginals
from priorly.distributions.wishart import Wishart
from priorly.families.base import CONFLICT_TAIL, Declare, Symbols
from priorly.families.gaussian import Gaussian, mean_conflict
from priorly.families.moments import Moments
from priorly.families.normal_precision import (
    add_scatter,
    declare_root,
    root_constants,
    spread_conflict,
    why_data_fall_short,
)
from priorly.families.rows import Rows
from priorly.families.stackable import Stackable
from priorly.results import Draws


@dataclass(frozen=True)
class NormalWishart(Stackable):
    """precision ~ Wishart(nu, W), and mean ~ Normal(mean, (beta precision)⁻¹).

    ``is_objective`` says that it began as the reference prior.
    """

    mean: Array
    beta: Any
    wishart: Wishart
    likelihood: Gaussian
    is_objective: bool = False

    @classmethod
    def reference(cls, width: int) -> Self:
        """The improper prior |Σ|^(−(D+1)/2): the limit beta = 0, nu = −1, W⁻¹ = 0."""
        return cls(
            np.zeros(width), 0.0, Wishart(-1.0, np.zeros((width, width))), Gaussian(width), True
        )

    def update(self, statistics: Moments) -> Self:
        beta = self.beta + statistics.weight
        prior_share = self.beta / np.where(beta > 0, beta, 1)
        gap = statistics.distance_from(self.mean)
        return replace(
            self,
            mean=statistics.origin + (statistics.offset - prior_share[..., None] * gap),
            beta=beta,
            wishart=add_scatter(self.wishart, statistics, gap, prior_share * statistics.weight),
        )

    def log_normalizer(self) -> Any:
        return self.wishart.log_normalizer() + self.wishart.width / 2 * np.log(
            2 * np.pi / self.beta
        )

    def is_improper(self) -> Any:
        return self.is_objective and self.wishart.is_degenerate()

    def why_improper(self) -> str | None:
        return why_data_fall_short(self.wishart, self.beta) if self.is_objective else None

    def log_density(self, parameters: Draws) -> Draws:
        roots = parameters["precision_root"]
        mean = log_determinant(roots) / 2
        if self.beta:
            mean = normal_log_density(parameters["mean"] - self.mean, np.sqrt(self.beta) * roots)
        return {"mean": mean, "precision": self.wishart.log_density(roots)}

    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        shrinkage = self.beta / kept_digits(self.beta + powers, self.beta)
        values, log_slopes = self.likelihood.measured(rows)
        change = self.wishart.log_normalizer_change(powers, values - self.mean, shrinkage)
        change = change + powers * log_slopes
        return change + self.wishart.width / 2 * (np.log(shrinkage) - powers * np.log(2 * np.pi))

    def conflict(self, statistics: Moments) -> str | None:
        if self.beta == 0:
            return None
        # Given the rows' scatter, their mean follows a t distribution around the prior's.
        gap, weight = statistics.distance_from(self.mean), statistics.weight
        within = add_scatter(self.wishart, statistics, gap, np.zeros(()))
        distance = ((invert_lower(within.scatter_root) @ gap) ** 2).sum()
        inflation = distance * self.beta * weight / (self.beta + weight)
        tail = special.betainc((within.column_df - 1) / 2, within.width / 2, 1 / (1 + inflation))
        if tail < CONFLICT_TAIL and inflation > 0.1:
            units = np.linalg.norm(within.scatter_root, axis=-1)
            return mean_conflict(statistics.mean, self.mean, gap / units)
        if weight <= 1:
            return None
        return spread_conflict(self.wishart, diagonal(statistics.scatter), weight - 1)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        means, roots = self.frozen().draw_factors(rng, size)
        return {"mean": means, "precision_root": roots}

    def marginals(self, name: str) -> Marginals:
        if name != "mean":
            return self.wishart.marginals(name)
        df, beta = np.expand_dims(self.wishart.column_df, -1), np.expand_dims(self.beta, -1)
        scale = np.linalg.norm(self.wishart.scatter_root, axis=-1) / np.sqrt(beta * df)
        return ScipyMarginals(stats.t, (df,), self.mean, scale)

    def frozen(self) -> GaussianWishart:
        return GaussianWishart.from_factors(self.mean, self.beta, self.wishart)

    def predictive(self, size: float) -> Any:
        df = self.wishart.column_df
        widening = np.sqrt((1 + 1 / self.beta) / df)
        law = MultivariateT(self.mean, widening * self.wishart.scatter_root, df)
        return self.likelihood.predictive(law)

    def constants(self, guide: Self) -> Draws:
        return root_constants(self.wishart, guide.wishart) | mean_constants(self, guide)

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        root = declare_root(constants, variable, self.wishart.width)
        return {"mean": declare_mean(constants, variable, root), "precision_root": root}


def mean_constants(prior: NormalWishart, guide: NormalWishart) -> Draws:
    spread = 1 / np.sqrt(guide.beta)
    return {"centre": prior.mean, "beta": prior.beta, "shift": guide.mean, "spread": spread}


def declare_mean(constants: Symbols, variable: Declare, root: Any) -> Any:
    from priorly import symbolic

    shift = constants["shift"]
    prior = symbolic.NormalByRoot.dist(constants["centre"], root, constants["beta"], start=shift)
    return variable("mean", prior, symbolic.NonCentred(shift, constants["spread"]))
