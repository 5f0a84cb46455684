"""A detector's own copy of its training rows, or of a sample of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from priorly.anomaly import sample
from priorly.arrays import Array
from priorly.inputs import Table
from priorly.inputs.row_labels import join_indexes


class Batches:
    """An immutable sequence that shares its items with the sequence that it extends."""

    def __init__(self, join: Callable[[list[Any]], Any], items: Any = None) -> None:
        # None, or the first item and a linked list of the others, from the last to the second.
        self._join, self._items = join, items

    def __bool__(self) -> bool:
        return self._items is not None

    def __reduce__(self) -> tuple[Any, ...]:
        # A long linked list would pass the recursion limit.
        return type(self), (self._join, (self.join(), None) if self else None)

    @property
    def first(self) -> Any:
        return self._items[0]

    def add_item(self, item: Any) -> Self:
        items = self._items
        return type(self)(self._join, (items[0], (item, items[1])) if items else (item, None))

    def join(self) -> Any:
        """All items as one, which then replaces them: the content is the same, in one copy."""
        (first, link), later = self._items, []
        while link is not None:
            item, link = link
            later.append(item)
        joined = self._join([first, *reversed(later)])
        self._items = joined, None
        return joined


@dataclass(frozen=True, eq=False)
class Rows:
    """Immutable rows, kept in the batches they came in, so that adding some copies no others.

    ``counts`` and the length are of all the rows seen, by class, even if only a sample is kept.
    """

    width: int
    counts: Array
    _shares: Array
    _values: Batches
    _indexes: Batches
    _codes: Batches

    @classmethod
    def create_empty(cls, width: int, class_count: int = 1) -> Self:
        batches = Batches(_join_values), Batches(join_indexes), Batches(_join_values)
        return cls(width, np.zeros(class_count, dtype=np.int64), np.ones(class_count), *batches)

    @classmethod
    def of(cls, table: Table) -> Self:
        return cls.create_empty(table.width).add_table(table)

    def __len__(self) -> int:
        return int(self.counts.sum())

    @property
    def is_sample(self) -> bool:
        return bool(self._shares.min() < 1)

    def add_table(self, table: Table, codes: Array | None = None) -> Self:
        """New `Rows`, with ``table`` last. ``codes`` are its classes, if there are several."""
        codes = one_class(len(table)) if codes is None else codes
        counts = self.counts + count_classes(codes, len(self.counts))
        if not self.is_sample:
            return self._keep(table, codes, counts)
        kept = sample.among_new(codes, self.counts, sample.shares(counts, self.width))
        return self.add_sample([(table.take(kept), codes[kept])], counts)

    def add_sample(self, parts: Iterable[tuple[Table, Array]], counts: Array) -> Self:
        """``parts`` are what `sample` keeps of the new rows that bring the totals to ``counts``."""
        rows, shares = self, sample.shares(counts, self.width)
        if self._values and (shares < self._shares).any():
            codes = self.codes
            kept = sample.among_kept(codes, self.counts, self._shares, shares)
            thinned = Table(self.values, "rows", index=self.index).take(kept), codes[kept]
            rows, parts = self.create_empty(self.width, len(counts)), [thinned, *parts]
        for part in parts:
            rows = rows._keep(*part, counts)
        return replace(rows, counts=counts, _shares=shares)

    @property
    def values(self) -> Any:
        """The rows themselves, not a copy. They are sparse if any batch was."""
        return self._values.join()

    @property
    def codes(self) -> Array:
        """The class of each of `values`."""
        return one_class(self.values.shape[0]) if len(self.counts) == 1 else self._codes.join()

    @property
    def index(self) -> Any:
        """The pandas index of `values`, or None if no row has a label."""
        joined = self._indexes.join()
        return None if isinstance(joined, int) else joined

    def first(self, count: int) -> Array:
        """The first ``count`` rows, or all if there are fewer."""
        batch = self._values.first
        return (batch if len(batch) >= count else self.values)[:count]

    def _keep(self, table: Table, codes: Array, counts: Array) -> Self:
        if not len(table):
            return self
        labels = table.index if table.row_label is None else [table.row_label]
        return type(self)(
            self.width,
            counts,
            self._shares,
            self._values.add_item(table.private_values()),
            self._indexes.add_item(len(table) if labels is None else labels),
            self._codes.add_item(codes) if len(counts) > 1 else self._codes,
        )


def one_class(count: int) -> Array:
    return np.broadcast_to(np.False_, count)


def count_classes(codes: Array, classes: int) -> Array:
    return np.array([len(codes)]) if classes == 1 else np.bincount(codes, minlength=classes)


def _join_values(batches: list[Any]) -> Any:
    if len(batches) == 1:
        return batches[0]
    if any(map(sparse.issparse, batches)):
        return sparse.vstack([sparse.csr_array(batch) for batch in batches], format="csr")
    return np.concatenate(batches)
