"""Checked observations, and the sufficient statistics of counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import special

from priorly.arrays import Array, of_counts


@dataclass(frozen=True)
class Rows:
    """``values`` has one entry, or one vector, a row. ``sizes`` are trials or exposures.

    None stands for all ones.
    """

    values: Array
    weights: Array | None = None
    sizes: Array | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Any) -> Self:
        weights, sizes = (None if a is None else a[chosen] for a in (self.weights, self.sizes))
        return replace(self, values=self.values[chosen], weights=weights, sizes=sizes)

    @classmethod
    def join(cls, batches: Sequence["Rows"]) -> Self:
        """All the batches, in new memory."""

        def joined(name: str) -> Array | None:
            if all(getattr(batch, name) is None for batch in batches):
                return None
            return np.concatenate([getattr(batch, f"all_{name}") for batch in batches])

        values = np.concatenate([batch.values for batch in batches])
        return cls(values, joined("weights"), joined("sizes"))

    @property
    def numbers(self) -> int:
        """How many it holds, for the limit on kept rows. A design can far outnumber the values."""
        return self.values.size + (
            self.all_sizes.size if self.sizes is not None and self.sizes.ndim == 2 else 0
        )

    @property
    def all_weights(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def all_sizes(self) -> Array:
        return np.ones(len(self)) if self.sizes is None else self.sizes

    @property
    def weight(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    def total(self, per_row: Array) -> Array:
        """The weighted sum over rows."""
        if self.weights is None and per_row.ndim == 1:
            return np.asarray(per_row.sum())
        return np.asarray(self.all_weights @ per_row)


@dataclass(frozen=True)
class GroupedRows(Rows):
    """Rows whose sums are taken within each of ``count`` groups, for a likelihood's statistics."""

    codes: Any = None
    count: int = 0

    def __getitem__(self, chosen: Any) -> Self:
        return replace(super().__getitem__(chosen), codes=self.codes[chosen])

    @classmethod
    def join(cls, batches: Sequence[Any]) -> Self:
        codes = np.concatenate([batch.codes for batch in batches])
        return replace(super().join(batches), codes=codes, count=batches[-1].count)

    def ungrouped(self) -> Rows:
        return Rows(self.values, self.weights, self.sizes)

    @cached_property
    def weight(self) -> Any:
        return np.bincount(self.codes, self.weights, self.count).astype(float)

    def total(self, per_row: Array) -> Array:
        if per_row.ndim > 1:
            return np.stack([self.total(column) for column in per_row.T], axis=-1)
        weighted = per_row if self.weights is None else per_row * self.weights
        totals = np.zeros(self.count)
        np.add.at(totals, self.codes, weighted)
        return totals


def rows_by_group(codes: Array, count: int) -> list[Array]:
    """The positions of each group's rows, in order."""
    order, ends = np.argsort(codes, kind="stable"), np.bincount(codes, minlength=count).cumsum()
    return [order[start:end] for start, end in pairwise([0, *ends.tolist()])]


@dataclass(frozen=True)
class Totals:
    """Weighted sums over rows of counts. Leading axes are groups.

    ``log_base`` is the part of the log likelihood that no parameter touches.
    """

    weight: Any
    counts: Array
    log_base: Any
    exposure: Any = 0.0

    def merge(self, other: Self) -> Self:
        return type(self)(
            self.weight + other.weight,
            self.counts + other.counts,
            self.log_base + other.log_base,
            self.exposure + other.exposure,
        )

    def scaled(self, factor: Any) -> Self:
        """As if every row's weight were multiplied by ``factor``, or by its own group's."""
        by_count = np.reshape(
            factor, np.shape(factor) + (1,) * (self.counts.ndim - np.ndim(self.weight))
        )
        return type(self)(
            factor * self.weight,
            by_count * self.counts,
            factor * self.log_base,
            factor * self.exposure,
        )

    def matches(self, other: Self) -> bool:
        """Whether both could be of the same rows, but for rounding."""
        mine, theirs = (
            np.hstack([t.weight, t.counts, t.exposure, t.log_base]) for t in (self, other)
        )
        return bool(np.allclose(mine, theirs, rtol=1e-10, atol=1e-10))


def log_factorial(counts: Array) -> Array:
    return of_counts(lambda each: special.gammaln(each + 1), counts)
