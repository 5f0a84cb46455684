"""Beta and gamma rows whose shapes are unknown. Their beliefs are in `integrated`."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

from priorly.arrays import Array
from priorly.distributions.quadrature import given_first
from priorly.distributions.tabulated import normalised
from priorly.families.base import Family, Symbols, Transformed
from priorly.families.integrated import Integrated
from priorly.families.rows import Rows
from priorly.families.sums import LEAST_SPREAD, Summed, Sums
from priorly.results import Draws


class Shaped(Transformed, Summed):
    def objective(self) -> Family:
        return Integrated.of(dict.fromkeys(self.scalars), self)

    def pool(self, statistics: Sums) -> Rows:
        # The log density is linear in the terms, so three rows can match any sums if their
        # weights may be negative. Two rows would round to 0 or 1 under a small shape.
        anchors = self.anchors(statistics.sums / (statistics.weight or 1))
        terms = np.vstack([np.ones(3), self.terms(anchors).T])
        return Rows(anchors, np.linalg.solve(terms, np.append(statistics.weight, statistics.sums)))

    @abstractmethod
    def anchors(self, means: Array) -> Array:
        """Three rows near those whose terms have these means."""

    def profile(self, statistics: Sums, name: str, entry: int) -> Any:
        alone: Any = self.objective().update(statistics)
        if alone.why_improper():
            return None
        values = alone.marginals(name).frozen(0).dist.law.points[::16]
        log_density, logs = alone.log_density_of_logs(name), np.log(values)
        if len(self.scalars) == 1:
            return normalised(values, log_density(logs))
        # A parabola through three points about the mode gives the height of the peak.
        rule = given_first(log_density, logs)
        low, middle, high = log_density(logs[:, None], rule.at(np.array([-0.1, 0, 0.1]))).T
        return normalised(values, middle + (high - low) ** 2 / (8 * (2 * middle - low - high)))


@dataclass(frozen=True)
class BetaShapes(Shaped):
    """y ~ Beta(a, b)."""

    scalars = ("a", "b")
    term_names = ("log y", "log(1 − y)")

    def terms(self, values: Array) -> Array:
        return np.moveaxis(np.array([np.log(values), np.log1p(-values)]), 0, -1)

    def log_base(self, weight: Any, sums: Array) -> Any:
        return -sums.sum(axis=-1)

    def log_kernel(self, parameters: Draws, weight: Any, sums: Array) -> Array:
        a, b = parameters["a"], parameters["b"]
        return a * sums[..., 0] + b * sums[..., 1] - weight * special.betaln(a, b)

    def expected_terms(self, parameters: Draws) -> Array:
        shapes = np.stack([parameters["a"], parameters["b"]], axis=-1)
        return special.digamma(shapes) - special.digamma(shapes.sum(axis=-1, keepdims=True))

    def varies(self, statistics: Sums) -> bool:
        return bool(
            1 - np.exp(statistics.means).sum() > LEAST_SPREAD * np.exp(statistics.means.min())
        )

    def anchors(self, means: Array) -> Array:
        return special.expit(np.clip(means[0] - means[1], -12, 12) + np.array([-1, 0, 1]))

    def given(self, parameters: Draws) -> Any:
        return stats.beta(parameters["a"], parameters["b"])

    def simulate(self, parameters: Draws, sizes: Array, rng: np.random.Generator) -> Array:
        # Under a small shape, draws round to the ends, where no row can be.
        return np.clip(super().simulate(parameters, sizes, rng), 1e-300, 1 - 2**-53)

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        return pm.Beta.dist(parameters["a"], parameters["b"], size=rows)


@dataclass(frozen=True)
class GammaShape(Shaped):
    """y ~ Gamma(shape, rate), of which the kernel may fix the rate."""

    rate: float | None = None
    term_names = ("log y", "y")

    @property
    def scalars(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("shape",) if self.rate else ("shape", "rate")

    @property
    def known(self) -> Draws:
        return {"rate": np.asarray(self.rate)} if self.rate else {}

    def terms(self, values: Array) -> Array:
        return np.moveaxis(np.array([np.log(values), values]), 0, -1)

    def log_base(self, weight: Any, sums: Array) -> Any:
        return -sums[..., 0]

    def log_kernel(self, parameters: Draws, weight: Any, sums: Array) -> Array:
        shape, rate = self._both(parameters)
        constant = shape * np.log(rate) - special.gammaln(shape)
        return shape * sums[..., 0] - rate * sums[..., 1] + weight * constant

    def expected_terms(self, parameters: Draws) -> Array:
        shape, rate = self._both(parameters)
        return np.stack([special.digamma(shape) - np.log(rate), shape / rate], axis=-1)

    def varies(self, statistics: Sums) -> bool:
        return bool(self.rate or np.log(statistics.means[1]) - statistics.means[0] > LEAST_SPREAD)

    def anchors(self, means: Array) -> Array:
        return (means[1] or 1) * np.array([0.5, 1, 2])

    def given(self, parameters: Draws) -> Any:
        shape, rate = np.broadcast_arrays(*self._both(parameters))
        return stats.gamma(shape, scale=1 / rate)

    def simulate(self, parameters: Draws, sizes: Array, rng: np.random.Generator) -> Array:
        return np.clip(super().simulate(parameters, sizes, rng), 1e-300, 1e300)

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        return pm.Gamma.dist(parameters["shape"], parameters["rate"], size=rows)

    def _both(self, parameters: Draws) -> tuple[Array, Array]:
        return parameters["shape"], (parameters | self.known)["rate"]
