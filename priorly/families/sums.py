"""Likelihoods whose sufficient statistics are sums of a few terms of each row."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from priorly import limits
from priorly.arrays import Array, row_blocks
from priorly.families.base import Simulated, Standalone
from priorly.families.rows import Rows
from priorly.results import Draws

LEAST_SPREAD = 1e-12
"""A squared relative spread of the rows, below which their sums hold too few of its digits."""

_SIMULATED_ROWS = 100


@dataclass(frozen=True)
class Sums:
    """Weighted sums over rows. Leading axes are groups."""

    weight: Any
    sums: Array
    log_base: Any

    @property
    def means(self) -> Array:
        return self.sums / self.weight

    def merge(self, other: Self) -> Self:
        sums, log_base = self.sums + other.sums, self.log_base + other.log_base
        return type(self)(self.weight + other.weight, sums, log_base)

    def scaled(self, factor: Any) -> Self:
        """As if every row's weight were multiplied by ``factor``, or by its own group's."""
        sums = np.asarray(factor)[..., None] * self.sums
        return type(self)(factor * self.weight, sums, factor * self.log_base)

    def matches(self, other: Self) -> bool:
        """Whether both could be of the same rows, but for rounding."""
        mine, theirs = (np.append(one.sums, one.weight) for one in (self, other))
        return bool(np.allclose(mine, theirs, rtol=1e-10, atol=1e-12 * np.max(self.weight)))


class Summed(Standalone):
    """``scalars`` are its positive unknowns, which a quadrature covers."""

    is_discrete: ClassVar[bool] = False
    scalars: tuple[str, ...]
    term_names: ClassVar[tuple[str, ...]] = ()

    @property
    def reference_origin(self) -> float:
        """The reference prior of each scalar is 1 / (the scalar + this)."""
        return 0.0

    @abstractmethod
    def terms(self, values: Array) -> Array:
        """Of each row, along a last axis."""

    @abstractmethod
    def expected_terms(self, parameters: Draws) -> Array: ...

    @abstractmethod
    def log_base(self, weight: Any, sums: Array) -> Any: ...

    @abstractmethod
    def log_kernel(self, parameters: Draws, weight: Any, sums: Array) -> Array:
        """The log likelihood, less its base."""

    @abstractmethod
    def varies(self, statistics: Sums) -> bool:
        """Whether the rows keep the unknowns from infinity."""

    @property
    def dims(self) -> Mapping[str, tuple[str, ...]]:
        return dict.fromkeys(self.scalars, ())

    @property
    def free_size(self) -> int:
        return len(self.scalars)

    def statistics(self, rows: Rows) -> Sums:
        sums = rows.total(self.terms(rows.values))
        return Sums(rows.weight, sums, self.log_base(rows.weight, sums))

    def log_likelihood(self, parameters: Draws, rows: Rows) -> Array:
        terms, each = self.terms(rows.values), {k: a[:, None] for k, a in parameters.items()}
        return self.log_kernel(each, 1, terms) + self.log_base(1, terms)

    def simulate_totals(
        self, parameters: Draws, statistics: Any, labels: Sequence[Any], rng: np.random.Generator
    ) -> Iterator[Simulated]:
        """The mean of each term. For many rows, it is that of a few, drawn in to scale."""
        count = int(np.clip(round(statistics.weight), 1, _SIMULATED_ROWS))
        expected = self.expected_terms(parameters)
        limits.require_drawable(len(expected), count * self.width)
        means = np.empty_like(expected)
        for block in row_blocks(len(means), count * self.width, 2**20):
            some = {name: draws[block] for name, draws in parameters.items()}
            means[block] = self.terms(self.simulate(some, np.ones(count), rng)).mean(axis=1)
        if statistics.weight > count:
            means = expected + (means - expected) * np.sqrt(count / statistics.weight)
        names = (f"mean of {name}" for name in self.term_names or labels)
        return zip(names, statistics.means, means.T, strict=True)
