"""Unit vectors around a mean direction: the von Mises-Fisher likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from priorly.arrays import Array
from priorly.distributions.bessel import tilt
from priorly.distributions.sphere import length_and_direction
from priorly.distributions.tabulated import normalised
from priorly.distributions.von_mises_fisher import draw_directions, log_area
from priorly.families.base import Family, Symbols
from priorly.families.rows import Rows
from priorly.families.sums import LEAST_SPREAD, Summed, Sums
from priorly.results import Draws


@dataclass(frozen=True)
class Spherical(Summed):
    """y ~ VonMisesFisher(mean, kappa), of which the kernel may fix one."""

    columns: int
    mean: Array | None = None
    kappa: float | None = None
    row_dims: ClassVar[tuple[str, ...]] = ("feature",)

    @property
    def width(self) -> int:
        return self.columns

    @property
    def scalars(self) -> tuple[str, ...]:  # type: ignore[override]
        return () if self.kappa else ("kappa",)

    @property
    def reference_origin(self) -> float:
        """1 / (kappa + D) is flat for diffuse rows, and free of scale for tight ones."""
        return self.columns

    @property
    def dims(self) -> Mapping[str, tuple[str, ...]]:
        return ({"mean": ("feature",)} if self.mean is None else {}) | dict(super().dims)

    @property
    def free_size(self) -> int:
        return len(self.scalars) + (self.columns - 1) * (self.mean is None)

    @property
    def known(self) -> Draws:
        given = {"mean": self.mean, "kappa": self.kappa}
        return {name: np.asarray(value) for name, value in given.items() if value is not None}

    def terms(self, values: Array) -> Array:
        return values

    def log_base(self, weight: Any, sums: Array) -> Any:
        return -weight * log_area(self.columns)

    def log_kernel(self, parameters: Draws, weight: Any, sums: Array) -> Array:
        mean, kappa = self._both(parameters)
        gaps = weight - np.einsum("...i,...i", mean, sums)
        return -kappa * gaps - weight * tilt(self.columns, kappa).log_mean_weight

    def expected_terms(self, parameters: Draws) -> Array:
        mean, kappa = self._both(parameters)
        return mean * (1 - tilt(self.columns, kappa).mean_gap)[..., None]

    def varies(self, statistics: Sums) -> bool:
        mean = length_and_direction(statistics.sums)[1] if self.mean is None else self.mean
        return bool(1 - mean @ statistics.means > LEAST_SPREAD)

    def pool(self, statistics: Sums) -> Rows:
        length, direction = length_and_direction(statistics.sums)
        sides = np.array([1.0, -1.0])
        return Rows(np.outer(sides, direction), (statistics.weight + sides * length) / 2)

    def simulate(self, parameters: Draws, sizes: Array, rng: np.random.Generator) -> Array:
        mean, kappa = self._both(parameters)
        shape = *np.broadcast_shapes(mean.shape[:-1], kappa.shape), len(sizes), self.columns
        means = np.broadcast_to(mean[..., None, :], shape).reshape(-1, self.columns)
        kappas = np.broadcast_to(kappa[..., None], shape[:-1]).ravel()
        return draw_directions(means, kappas, rng).reshape(shape)

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        from priorly.symbolic.directions import VonMisesFisher

        return VonMisesFisher.dist(parameters["mean"], parameters["kappa"], size=rows)

    def objective(self) -> Family:
        from priorly.families.directions import Directions

        return Directions.of({"kappa": None}, self, np.zeros(self.columns))

    def profile(self, statistics: Sums, name: str, entry: int) -> Any:
        alone: Any = self.objective().update(statistics)
        if alone.why_improper():
            return None
        values = alone.marginals(name).frozen(entry).dist.law.points[::16]
        direction = length_and_direction(statistics.sums)[1]
        if name == "kappa":
            best = {"mean": direction, "kappa": values}
            return normalised(values, self.log_kernel(best, statistics.weight, statistics.sums))
        return self.profile_of_mean(
            statistics, values, np.arccos(values) - np.arccos(direction[entry])
        )

    def profile_of_mean(self, statistics: Sums, values: Array, angles: Array) -> Any:
        """At ``values`` of some scalar, which put the mean at these angles from the rows' own."""
        gaps = statistics.weight - np.linalg.norm(statistics.sums) * np.cos(angles)
        if self.kappa:
            return normalised(values, -self.kappa * gaps)
        # The best kappa for each gap is where the mean gap equals it.
        kappas = np.geomspace(1e-3, 1e13, 4001)
        mean_gaps = statistics.weight * tilt(self.columns, kappas).mean_gap
        best_kappas = np.interp(-gaps, -mean_gaps, kappas)
        constants = statistics.weight * tilt(self.columns, best_kappas).log_mean_weight
        return normalised(values, -best_kappas * gaps - constants)

    def _both(self, parameters: Draws) -> tuple[Array, Array]:
        given = parameters | self.known
        return given["mean"], given["kappa"]
