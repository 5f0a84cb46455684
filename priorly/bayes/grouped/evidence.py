"""All that each group has seen: statistics along one axis, and the rows while they are few."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from priorly import limits
from priorly.arrays import Array
from priorly.bayes.evidence import Evidence, append_batches
from priorly.families.base import Family, Likelihood
from priorly.families.forgetting import aged, discounted, remembered
from priorly.families.rows import GroupedRows, Rows, rows_by_group
from priorly.families.statistics import mapped, picked, stacked
from priorly.inputs.groups import GroupLabels


@dataclass(frozen=True, eq=False)
class GroupedEvidence:
    """Like `Evidence`, with an entry in ``statistics`` and ``fading`` for each of ``labels``.

    ``fading`` is None for rows that discount nothing.
    """

    labels: GroupLabels
    statistics: Any
    likelihood: Likelihood
    is_vectorised: bool
    batches: tuple[Any, ...] | None = ()
    fading: Array | None = None

    @classmethod
    def of(
        cls, prior: Family, rows: Rows, codes: Array, labels: GroupLabels, forgetting: float
    ) -> Self:
        likelihood, count = prior.likelihood, len(labels)
        own = GroupedRows(rows.values, rows.weights, rows.sizes, codes, count)
        fading = None if forgetting == 1 else forgetting**own.weight
        own = discounted(own, forgetting)
        rows = own.ungrouped()
        if prior.is_vectorised:
            statistics = likelihood.grouped_statistics(rows, codes, count)
        else:
            parts = rows_by_group(codes, count)
            statistics = stacked([likelihood.statistics(rows[part]) for part in parts])
        own = own if fading is None else remembered(own)
        batches = (GroupedRows.join([own]),) if own.numbers <= limits.KEPT_VALUES else None
        return cls(labels, statistics, likelihood, prior.is_vectorised, batches, fading)

    def merge(self, later: Self) -> Self:
        labels = self.labels.including(later.labels)
        earlier, touched = self._over(labels), labels.locate(later.labels.values)
        statistics, batches, fading = picked(earlier.statistics, touched), earlier.batches, None
        if later.fading is not None:
            statistics = self._each(lambda own, by: own.scaled(by), statistics, later.fading)
            factors = _placed(np.ones(len(labels)), touched, later.fading)
            batches = batches and tuple(aged(rows, factors[rows.codes]) for rows in batches)
            fading = factors if earlier.fading is None else factors * earlier.fading
        merged = self._each(lambda own, more: own.merge(more), statistics, later.statistics)
        return replace(
            earlier,
            statistics=mapped(lambda a, b: _placed(a, touched, b), earlier.statistics, merged),
            batches=append_batches(batches, later._recoded(touched, len(labels))),
            fading=fading,
        )

    def of_group(self, position: int) -> Evidence:
        statistics = picked(self.statistics, position)
        if self.rows is None:
            return Evidence(statistics, None)
        return Evidence(statistics, (self.rows.ungrouped()[self._parts[position]],))

    @cached_property
    def rows(self) -> GroupedRows | None:
        return None if self.batches is None else GroupedRows.join(self.batches)

    @cached_property
    def _parts(self) -> list[Array]:
        assert self.rows is not None
        return rows_by_group(self.rows.codes, len(self.labels))

    def _over(self, labels: GroupLabels) -> Self:
        """The same evidence among more labels, of which the new ones have seen nothing."""
        if labels is self.labels:
            return self
        count, own = len(labels), labels.locate(self.labels.values)

        def spread(nothing: Array, part: Array) -> Array:
            return _placed(np.broadcast_to(nothing, (count, *part.shape[1:])), own, part)

        return replace(
            self,
            labels=labels,
            statistics=mapped(spread, self.likelihood.no_statistics(), self.statistics),
            batches=self._recoded(own, count),
            fading=None if self.fading is None else spread(np.ones(()), self.fading),
        )

    def _recoded(self, positions: Array, count: int) -> tuple[Any, ...] | None:
        recoded = (replace(b, codes=positions[b.codes], count=count) for b in self.batches or ())
        return None if self.batches is None else tuple(recoded)

    def _each(self, change: Callable[[Any, Any], Any], statistics: Any, other: Any) -> Any:
        if self.is_vectorised:
            return change(statistics, other)
        pick = np.take if isinstance(other, np.ndarray) else picked
        positions = range(len(statistics.weight))
        return stacked([change(picked(statistics, i), pick(other, i)) for i in positions])


def _placed(whole: Array, positions: Array, values: Array) -> Array:
    result = np.array(whole, dtype=float, order="C")
    result[positions] = values
    return result
