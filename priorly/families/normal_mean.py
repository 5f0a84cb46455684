"""A Gaussian with known covariance, and a normal belief about its mean."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special, stats

from priorly.arrays import Array, invert_lower, kept_digits, log_determinant, root_of_sum, square
from priorly.distributions.elliptical import MultivariateNormal, normal_log_density, whiten
from priorly.distributions.marginals import Marginals, ScipyMarginals
from priorly.distributions.wishart import covariance_cholesky_of
from priorly.families.base import CONFLICT_TAIL, Declare, Symbols
from priorly.families.gaussian import Gaussian, mean_conflict
from priorly.families.moments import Moments
from priorly.families.rows import Rows
from priorly.families.stackable import Stackable
from priorly.results import Draws


@dataclass(frozen=True)
class NormalMean(Stackable):
    """mean ~ Normal(mean, cholesky choleskyᵀ), or flat where ``cholesky`` is None.

    ``log_height`` is the peak of the unnormalised density. Carrying it, in place of the textbook
    term mᵀΛm, keeps the evidence exact far from the origin.
    """

    mean: Array
    cholesky: Any
    likelihood: Gaussian
    log_height: Any = 0.0

    def update(self, statistics: Moments) -> Self:
        noise_root, weight = self._noise_root, statistics.weight
        if self.cholesky is None:
            cholesky = invert_lower(noise_root) / np.sqrt(weight)[..., None, None]
            return replace(self, mean=statistics.mean, cholesky=cholesky)
        own_root = invert_lower(self.cholesky)
        information = root_of_sum(np.sqrt(weight)[..., None, None] * noise_root.T, own_root.mT)
        cholesky = covariance_cholesky_of(information)
        gap = statistics.distance_from(self.mean)
        pull = whiten(cholesky.mT, whiten(own_root.mT, whiten(own_root, gap)))
        within = (square(noise_root.T) * statistics.scatter).sum(axis=(-2, -1))
        misfit = within + self._surprise(statistics) - weight * log_determinant(noise_root)
        return replace(
            self,
            mean=statistics.origin + (statistics.offset - whiten(cholesky, pull)),
            cholesky=cholesky,
            log_height=self.log_height - misfit / 2,
        )

    def log_normalizer(self) -> Any:
        constant = self.likelihood.columns * np.log(2 * np.pi)
        return self.log_height + (log_determinant(self.cholesky) + constant) / 2

    def why_improper(self) -> str | None:
        return "Jeffreys' prior needs a row. Add one" if self.cholesky is None else None

    def log_density(self, parameters: Draws) -> Draws:
        residuals = parameters["mean"] - self.mean
        if self.cholesky is None:
            return {"mean": np.zeros(residuals.shape[:-1])}
        return {"mean": normal_log_density(residuals, invert_lower(self.cholesky))}

    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        # In units of the noise, along the axes of the belief, the columns are independent.
        axes, spreads, _ = np.linalg.svd(self._noise_root @ self.cholesky)
        values, log_slopes = self.likelihood.measured(rows)
        residuals = (values - self.mean) @ self._noise_root.T @ axes
        variances = kept_digits(1 + powers[:, None] * spreads**2, 1)
        terms = np.log(variances) + powers[:, None] * residuals**2 / variances
        constant = log_determinant(self._noise_root) - len(self.mean) * np.log(2 * np.pi)
        return (powers * constant - terms.sum(axis=1)) / 2 + powers * log_slopes

    def conflict(self, statistics: Moments) -> str | None:
        if self.cholesky is None:
            return None
        if special.chdtrc(len(self.mean), self._surprise(statistics)) >= CONFLICT_TAIL:
            return None
        gap = statistics.distance_from(self.mean)
        return mean_conflict(statistics.mean, self.mean, gap / self._sd)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        return {"mean": self.mean + rng.standard_normal((*size, len(self.mean))) @ self.cholesky.T}

    def marginals(self, name: str) -> Marginals:
        return ScipyMarginals(stats.norm, loc=self.mean, scale=self._sd)

    def frozen(self) -> Any:
        return MultivariateNormal(self.mean, self.cholesky)

    def predictive(self, size: float) -> Any:
        root = root_of_sum(invert_lower(self._noise_root), self.cholesky)
        return self.likelihood.predictive(MultivariateNormal(self.mean, root))

    def constants(self, guide: Self) -> Draws:
        is_flat = self.cholesky is None
        return {
            "centre": self.mean,
            "centre_root": self._noise_root if is_flat else invert_lower(self.cholesky),
            "centre_weight": np.asarray(0.0 if is_flat else 1.0),
            "shift": guide.mean,
            "spread": guide.cholesky,
        }

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        from priorly import symbolic

        shift = constants["shift"]
        prior = symbolic.NormalByRoot.dist(
            constants["centre"], constants["centre_root"], constants["centre_weight"], start=shift
        )
        return {"mean": variable("mean", prior, symbolic.Whitened(shift, constants["spread"]))}

    @property
    def _noise_root(self) -> Array:
        return self.likelihood.known["precision_root"]

    @property
    def _sd(self) -> Array:
        return np.linalg.norm(self.cholesky, axis=-1)

    def _surprise(self, statistics: Moments) -> Array:
        """The squared Mahalanobis distance of the rows' mean, under the prior predictive."""
        scaled = np.sqrt(statistics.weight)[..., None, None] * self.cholesky
        spread = root_of_sum(scaled, invert_lower(self._noise_root))
        whitened = whiten(invert_lower(spread), statistics.distance_from(self.mean))
        return statistics.weight * (whitened**2).sum(axis=-1)
