"""Rows that are uniform from 0, with a Pareto belief about their upper end."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import stats

from priorly.arrays import Array
from priorly.distributions.freezing import freeze
from priorly.distributions.marginals import Marginals, ScipyMarginals
from priorly.distributions.uniform_pareto import uniform_pareto
from priorly.families.base import (
    CONFLICT_TAIL,
    Declare,
    Family,
    Simulated,
    Standalone,
    Symbols,
    Transformed,
)
from priorly.families.rows import GroupedRows, Rows
from priorly.results import Draws


@dataclass(frozen=True)
class Largest:
    """Total weight, and the largest row that has any. Leading axes are groups."""

    weight: Any
    largest: Any

    @property
    def log_base(self) -> Any:
        return 0 * self.weight

    def merge(self, other: Self) -> Self:
        return type(self)(self.weight + other.weight, np.maximum(self.largest, other.largest))

    def matches(self, other: Self) -> bool:
        is_as_heavy = np.allclose(self.weight, other.weight, rtol=1e-10, atol=0)
        return bool(is_as_heavy and np.all(self.largest == other.largest))


@dataclass(frozen=True)
class Uniform(Transformed, Standalone):
    """y ~ Uniform(0, upper)."""

    is_discrete: ClassVar[bool] = False
    has_wall: ClassVar[bool] = True

    @property
    def dims(self) -> Mapping[str, tuple[str, ...]]:
        return {"upper": ()}

    def statistics(self, rows: Rows) -> Largest:
        values = rows.values if rows.weights is None else rows.values * (rows.weights > 0)
        if not isinstance(rows, GroupedRows):
            return Largest(rows.weight, float(values.max(initial=0)))
        np.maximum.at(largest := np.zeros(rows.count), rows.codes, values)
        return Largest(rows.weight, largest)

    def pool(self, statistics: Largest) -> Rows:
        return Rows(np.array([statistics.largest]), np.array([statistics.weight]))

    def given(self, parameters: Draws) -> Any:
        return stats.uniform(0, parameters["upper"])

    def log_likelihood(self, parameters: Draws, rows: Rows) -> Array:
        upper = parameters["upper"][:, None]
        return np.where(rows.values <= upper, -np.log(upper), -np.inf)

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        return pm.Uniform.dist(0, parameters["upper"], size=rows)

    def objective(self) -> Family:
        return Pareto(0.0, 0.0)

    def profile(self, statistics: Largest, name: str, entry: int) -> Any:
        has_area = statistics.weight > 1 and statistics.largest
        return stats.pareto(statistics.weight - 1, scale=statistics.largest) if has_area else None

    def simulate_totals(
        self, parameters: Draws, statistics: Any, labels: Sequence[Any], rng: np.random.Generator
    ) -> Iterator[Simulated]:
        shares = rng.power(statistics.weight, len(parameters["upper"]))
        yield "largest row", statistics.largest, parameters["upper"] * shares


@dataclass(frozen=True)
class Pareto(Family):
    """upper ~ Pareto(shape, least). Both 0 is the improper limit, 1 / upper."""

    shape: Any
    least: Any
    likelihood: Uniform = Uniform()

    def update(self, statistics: Largest) -> Self:
        least = np.maximum(self.least, statistics.largest)
        return replace(self, shape=self.shape + statistics.weight, least=least)

    def log_normalizer(self) -> Any:
        return -np.log(self.shape) - self.shape * np.log(self.least)

    def why_improper(self) -> str | None:
        return None if self.least else "the reference prior needs a row above 0. Add rows"

    def log_density(self, parameters: Draws) -> Draws:
        upper = parameters["upper"]
        return {"upper": self.frozen().logpdf(upper) if self.least else -np.log(upper)}

    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        shape, beyond = self.shape + powers, np.log(np.maximum(rows.values / self.least, 1))
        # Without the largest row, the next largest sets the edge, and that is not on record.
        shape = np.where((shape > 0) & ((powers >= 0) | (rows.values < self.least)), shape, np.nan)
        return np.log(self.shape / shape) - powers * np.log(self.least) - shape * beyond

    def conflict(self, statistics: Largest) -> str | None:
        if not self.least:
            return None
        ratio = statistics.largest / self.least
        if min(ratio, 1) ** statistics.weight < CONFLICT_TAIL:
            return (
                f"the largest row is {statistics.largest:.4g}, but upper is past {self.least:.4g}"
            )
        return None

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        logs = np.log(self.least) + rng.standard_exponential(size) / self.shape
        # A vague prior has draws past the range of floats.
        return {"upper": np.maximum(self.least, np.exp(np.minimum(logs, 700)))}

    def marginals(self, name: str) -> Marginals:
        return ScipyMarginals(stats.pareto, (self.shape,), scale=self.least)

    def frozen(self) -> Any:
        return freeze(stats.pareto, float(self.shape), scale=float(self.least))

    def predictive(self, size: float) -> Any:
        return uniform_pareto(float(self.shape), scale=float(self.least))

    def constants(self, guide: Self) -> Draws:
        shift = np.log(guide.least / guide.shape)
        return {"shape": self.shape, "least": self.least, "edge": guide.least, "shift": shift}

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        import pymc as pm

        from priorly.symbolic import Whitened, pareto

        edge, shift = constants["edge"], constants["shift"]
        prior = pareto.Pareto.dist(constants["shape"], constants["least"], edge + shift.exp())
        above = pm.distributions.transforms.Interval(bounds_fn=lambda *_: (edge, None))
        return {"upper": variable("upper", prior, Whitened(shift, np.ones(()), above))}
