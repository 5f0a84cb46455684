"""Positive measurements of which some function is Gamma(a known shape, an unknown rate).

The gamma belief of `poisson` serves them all: a row is ``known_shape`` events in that exposure.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special, stats

from priorly.arrays import Array
from priorly.distributions.exponentiated import exponentiated
from priorly.families.base import Simulated, Symbols, Transformed
from priorly.families.poisson import RateLikelihood
from priorly.families.rows import Rows, Totals
from priorly.results import Draws


class Waits(Transformed, RateLikelihood):
    """Constants go to PyMC as arrays, since PyTensor narrows a plain float to float32."""

    is_discrete: ClassVar[bool] = False

    def jeffreys_shape(self) -> float:
        return 0.0

    @property
    def known_shape(self) -> float:
        return 1.0

    @abstractmethod
    def wait(self, values: Array) -> tuple[Array, Any]:
        """The function g that is gamma, and log(g^(known_shape − 1) |g′|)."""

    def terms(self, rows: Rows) -> tuple[Array, Array, Array]:
        waits, logs = self.wait(rows.values)
        counts = np.broadcast_to(self.known_shape, waits.shape)
        logs = logs - special.gammaln(self.known_shape)
        return counts, waits, np.broadcast_to(logs, waits.shape)

    def simulate_totals(
        self, parameters: Draws, statistics: Totals, labels: Sequence[Any], rng: np.random.Generator
    ) -> Iterator[Simulated]:
        rates = np.maximum(parameters[self.name], np.finfo(float).tiny)
        estimates = rates * statistics.counts / rng.gamma(statistics.counts, size=len(rates))
        seen = statistics.counts / max(statistics.exposure, np.finfo(float).tiny)
        yield f"most likely {self.name}", float(seen), estimates


@dataclass(frozen=True)
class GammaWaits(Waits):
    """y ~ Gamma(shape, rate). Shape 1 is the exponential."""

    shape: float = 1.0

    @property
    def known_shape(self) -> float:
        return self.shape

    def wait(self, values: Array) -> tuple[Array, Any]:
        return values, _log_power(values, self.shape - 1)

    def given(self, parameters: Draws) -> Any:
        return stats.gamma(self.shape, scale=1 / parameters["rate"])

    def predictive(self, shape: float, rate: float, size: float) -> Any:
        if self.shape == 1:
            return stats.lomax(shape, scale=rate)
        return stats.betaprime(self.shape, shape, scale=rate)

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        if self.shape == 1:
            return pm.Exponential.dist(parameters["rate"], size=rows)
        return pm.Gamma.dist(np.asarray(self.shape), parameters["rate"], size=rows)


@dataclass(frozen=True)
class InverseGammaWaits(Waits):
    """y ~ InverseGamma(shape, scale), so that 1 / y has the rate ``scale``."""

    shape: float
    name = "scale"

    @property
    def known_shape(self) -> float:
        return self.shape

    def wait(self, values: Array) -> tuple[Array, Any]:
        return 1 / values, -(self.shape + 1) * np.log(values)

    def given(self, parameters: Draws) -> Any:
        return stats.invgamma(self.shape, scale=parameters["scale"])

    def predictive(self, shape: float, rate: float, size: float) -> Any:
        return stats.betaprime(shape, self.shape, scale=1 / rate)

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        return pm.InverseGamma.dist(np.asarray(self.shape), parameters["scale"], size=rows)


@dataclass(frozen=True)
class WeibullWaits(Waits):
    """y ~ Weibull(shape, scale), so that y^shape is exponential with ``rate`` = scale^−shape."""

    shape: float

    @property
    def powers(self) -> Mapping[str, float]:
        return {"scale": -1 / self.shape, "rate": 1.0}

    def wait(self, values: Array) -> tuple[Array, Any]:
        return values**self.shape, np.log(self.shape) + _log_power(values, self.shape - 1)

    def given(self, parameters: Draws) -> Any:
        return stats.weibull_min(self.shape, scale=self.variables(parameters)["scale"])

    def predictive(self, shape: float, rate: float, size: float) -> Any:
        return stats.burr12(self.shape, shape, scale=rate ** (1 / self.shape))

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        return pm.Weibull.dist(
            np.asarray(self.shape), self.declare_derived(parameters)["scale"], size=rows
        )


@dataclass(frozen=True)
class ParetoWaits(Waits):
    """y ~ Pareto(shape, least), so that log(y / least) is exponential with the rate ``shape``."""

    least: float
    name = "shape"

    def wait(self, values: Array) -> tuple[Array, Any]:
        return np.log(values / self.least), -np.log(values)

    def given(self, parameters: Draws) -> Any:
        return stats.pareto(parameters["shape"], scale=self.least)

    def predictive(self, shape: float, rate: float, size: float) -> Any:
        return exponentiated(stats.lomax(shape, scale=rate), self.least)

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        return pm.Pareto.dist(parameters["shape"], np.asarray(self.least), size=rows)


def _log_power(values: Array, power: float) -> Any:
    """SciPy's xlogy takes several times as long."""
    return power * np.log(values) if power else 0.0
