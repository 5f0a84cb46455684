"""All that a model has seen: sufficient statistics always, and the rows while they are few."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from priorly import limits
from priorly.families.base import Likelihood
from priorly.families.forgetting import aged, discounted, remembered
from priorly.families.rows import Rows

type Batches = tuple[Rows, ...] | None
"""The rows kept, or None past the limit."""


@dataclass(frozen=True)
class Evidence:
    """``expected`` sums what came as distributions.

    ``fading`` is the factor by which these rows discount any that came before them.
    """

    statistics: Any
    batches: Batches = ()
    expected: Any = None
    fading: float = 1.0

    @classmethod
    def none(cls, likelihood: Likelihood) -> Self:
        return cls(likelihood.no_statistics())

    @classmethod
    def of(
        cls, likelihood: Likelihood, rows: Rows, is_expected: bool = False, forgetting: float = 1.0
    ) -> Self:
        fading = 1.0 if forgetting == 1 else forgetting**rows.weight
        rows = discounted(rows, forgetting, is_expected)
        statistics = likelihood.statistics(rows)
        if is_expected:
            return cls(statistics, (), statistics, fading)
        rows = rows if forgetting == 1 else remembered(rows)
        is_kept = rows.numbers <= limits.KEPT_VALUES
        return cls(statistics, (Rows.join([rows]),) if is_kept else None, None, fading)

    def merge(self, other: Self) -> Self:
        """``other`` is the later."""
        return (self if other.fading == 1 else self._aged(other.fading))._added(other)

    def _aged(self, factor: float) -> Self:
        return type(self)(
            self.statistics.scaled(factor),
            self.batches and tuple(aged(rows, factor) for rows in self.batches),
            self.expected and self.expected.scaled(factor),
            self.fading * factor,
        )

    def _added(self, other: Self) -> Self:
        expected = self.expected or other.expected
        if self.expected and other.expected:
            expected = self.expected.merge(other.expected)
        statistics = self.statistics.merge(other.statistics)
        batches = append_batches(self.batches, other.batches)
        return type(self)(statistics, batches, expected, self.fading)

    def rows(self, likelihood: Likelihood) -> Rows | None:
        if self.batches is None:
            return None
        return Rows.join([likelihood.no_rows(), *self.batches])


def append_batches(kept: Batches, more: Batches) -> Batches:
    if kept is None or more is None:
        return None
    batches = [*kept, *more]
    if sum(batch.numbers for batch in batches) > limits.KEPT_VALUES:
        return None
    # Joining batches of like size keeps them few, and copies each row only log(n) times.
    while len(batches) > 1 and len(batches[-2]) <= 2 * len(batches[-1]):
        batches[-2:] = [batches[-1].join(batches[-2:])]
    return tuple(batches)


def unweighted[AnyRows: Rows](rows: AnyRows) -> AnyRows:
    """Whole-number weights as repeated rows, where that keeps within the limit."""
    weights = rows.weights
    if weights is None or not len(rows):
        return rows
    if (weights % 1).any() or weights.sum() * rows[:1].numbers > limits.KEPT_VALUES:
        return rows[weights > 0]
    repeated = rows[np.repeat(np.arange(len(rows)), weights.astype(np.intp))]
    return replace(repeated, weights=None)
