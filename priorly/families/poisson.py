"""Poisson counts, with a gamma belief about their rate."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special, stats

from priorly.arrays import Array, kept_digits
from priorly.distributions.freezing import freeze
from priorly.distributions.marginals import Marginals, ScipyMarginals
from priorly.distributions.negative_binomial import negative_binomial
from priorly.families.base import CONFLICT_TAIL, Declare, Likelihood, Symbols
from priorly.families.rows import Rows, Totals, log_factorial
from priorly.families.stackable import Stackable
from priorly.results import Draws

# Stands in for waits that are all zero, since a pooled event needs some.
_NO_EXPOSURE = 1e-200


class RateLikelihood(Likelihood):
    """A row's likelihood is rate^count × exp(−rate × exposure) × a base. ``name`` is the rate's."""

    name = "rate"

    @abstractmethod
    def terms(self, rows: Rows) -> tuple[Array, Array | None, Array]:
        """Each row's count, its exposure (None for ones), and the log of its base."""

    @abstractmethod
    def predictive(self, shape: float, rate: float, size: float) -> Any:
        """Of a row, under a gamma belief."""

    def jeffreys_shape(self) -> float:
        return 0.5

    @property
    def powers(self) -> Mapping[str, float]:
        """Each variable that users see is this power of the rate."""
        return {self.name: 1.0}

    @property
    def dims(self) -> Mapping[str, tuple[str, ...]]:
        return dict.fromkeys(self.powers, ())

    @property
    def primary(self) -> list[str]:
        return [self.name]

    def variables(self, parameters: Draws) -> Draws:
        with np.errstate(divide="ignore", over="ignore"):
            return {name: parameters[self.name] ** power for name, power in self.powers.items()}

    def declare_derived(self, parameters: Symbols) -> Symbols:
        derived = (name for name in self.powers if name != self.name)
        return {name: parameters[self.name] ** self.powers[name] for name in derived}

    def marginals(self, name: str, shape: Any, rate: Any) -> Marginals:
        """Of a variable, when the rate is Gamma(shape, rate)."""
        if (power := self.powers[name]) == 1:
            return ScipyMarginals(stats.gamma, (shape,), scale=1 / rate)
        return ScipyMarginals(stats.gengamma, (shape, 1 / power), scale=rate**-power)

    def statistics(self, rows: Rows) -> Totals:
        counts, exposures, log_bases = self.terms(rows)
        exposure = rows.weight if exposures is None else rows.total(exposures)
        return Totals(rows.weight, rows.total(counts), rows.total(log_bases), exposure)

    def pool(self, statistics: Totals) -> Rows:
        # Many single events keep the log density small, and so its rounding error too.
        exposure = statistics.exposure / (statistics.counts + 1)
        is_seen = statistics.exposure > 0 or statistics.counts > 0
        sizes = np.full(2, exposure or (_NO_EXPOSURE if is_seen else 1.0))
        return Rows(np.array([1.0, 0.0]), np.array([statistics.counts, 1]) * is_seen, sizes)

    @property
    def pooled(self) -> Likelihood:
        return Poisson(self.name)

    def log_likelihood(self, parameters: Draws, rows: Rows) -> Array:
        rate, (counts, exposures, log_bases) = parameters[self.name][:, None], self.terms(rows)
        return special.xlogy(counts, rate) - rate * _or_ones(exposures) + log_bases


@dataclass(frozen=True)
class Poisson(RateLikelihood):
    """y ~ Poisson(rate × exposure)."""

    name: str = "rate"

    def terms(self, rows: Rows) -> tuple[Array, Array | None, Array]:
        log_bases = -log_factorial(rows.values)
        if rows.sizes is not None:
            log_bases += special.xlogy(rows.values, rows.sizes)
        return rows.values, rows.sizes, log_bases

    def predictive(self, shape: float, rate: float, size: float) -> Any:
        return freeze(negative_binomial, shape, rate / (rate + size))

    def simulate(self, parameters: Draws, sizes: Array, rng: np.random.Generator) -> Array:
        # NumPy draws no count past int64, which a heavy-tailed prior can ask for.
        return rng.poisson(np.minimum(parameters[self.name][:, None] * sizes, 1e18))

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        return pm.Poisson.dist(parameters[self.name] * sizes, size=rows)


def _or_ones(exposures: Array | None) -> Any:
    return 1.0 if exposures is None else exposures


@dataclass(frozen=True)
class Gamma(Stackable):
    """rate ~ Gamma(shape, rate). Rate 0 is the improper limit."""

    shape: Any
    rate: Any
    likelihood: RateLikelihood = Poisson()

    def update(self, statistics: Totals) -> Self:
        shape, rate = self.shape + statistics.counts, self.rate + statistics.exposure
        return replace(self, shape=shape, rate=rate)

    def log_normalizer(self) -> Any:
        return special.gammaln(self.shape) - self.shape * np.log(self.rate)

    def is_improper(self) -> Any:
        return self.rate == 0

    def why_improper(self) -> str | None:
        needed = (
            "exposure" if isinstance(self.likelihood, Poisson) else "rows above the least value"
        )
        return f"Jeffreys' prior needs some {needed}. Add rows" if self.rate == 0 else None

    def log_density(self, parameters: Draws) -> Draws:
        rate = parameters[self._name]
        constant = self.log_normalizer() if self.rate else 0
        return {self._name: special.xlogy(self.shape - 1, rate) - self.rate * rate - constant}

    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        counts, exposures, log_bases = self.likelihood.terms(rows)
        rate = kept_digits(self.rate + powers * _or_ones(exposures), self.rate)
        shape = self.shape + powers * counts
        moved = replace(self, shape=np.where(shape > 0, shape, np.nan), rate=rate)
        return moved.log_normalizer() - self.log_normalizer() + powers * log_bases

    def conflict(self, statistics: Totals) -> str | None:
        if self.rate == 0:
            return None
        count, exposure = float(statistics.counts), float(statistics.exposure)
        settled = (self.shape + count) / (self.rate + exposure)
        above = count > settled * exposure
        if above:
            prior_tail = special.gammaincc(self.shape, settled * self.rate)
            data_tail = special.gammainc(count, settled * exposure)
        else:
            prior_tail = special.gammainc(self.shape, settled * self.rate)
            data_tail = special.gammaincc(count + 1, settled * exposure)
        if prior_tail < CONFLICT_TAIL and data_tail < 0.05:
            found, expected = count / exposure if exposure else np.inf, self.shape / self.rate
            return f"the data's {self._name} is {found:.4g}, but the prior expects {expected:.4g}"
        return None

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        return {self._name: rng.gamma(self.shape, 1 / self.rate, size)}

    def marginals(self, name: str) -> Marginals:
        return self.likelihood.marginals(name, self.shape, self.rate)

    def frozen(self) -> Any:
        return freeze(stats.gamma, float(self.shape), loc=0.0, scale=float(1 / self.rate))

    def predictive(self, size: float) -> Any:
        return self.likelihood.predictive(float(self.shape), float(self.rate), size)

    def constants(self, guide: Self) -> Draws:
        return ({"inverse_scale": self.rate} if self.rate else {}) | {
            "shape": self.shape,
            "shift": special.digamma(guide.shape) - np.log(guide.rate),
            "spread": np.sqrt(special.polygamma(1, guide.shape)),
        }

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        import pymc as pm

        from priorly.symbolic import Whitened

        shape, base = constants["shape"], pm.distributions.transforms.log
        transform = Whitened(constants["shift"], constants["spread"], base)
        if "inverse_scale" in constants:
            prior = pm.Gamma.dist(shape, constants["inverse_scale"])
            return {self._name: variable(self._name, prior, transform)}
        rate = variable(self._name, pm.HalfFlat.dist(), transform)
        pm.Potential("improper_prior", (shape - 1) * pm.math.log(rate))
        return {self._name: rate}

    @property
    def _name(self) -> str:
        return self.likelihood.name
