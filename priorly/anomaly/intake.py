"""Take in training rows: whole if they are in memory, and else as statistics and a sample."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from priorly import limits
from priorly.anomaly import sample
from priorly.anomaly.rows import Rows, count_classes, one_class
from priorly.arrays import Array
from priorly.inputs import Chunks, Labels, Table, count_labels, read_classes


@dataclass(frozen=True)
class Learner:
    """How a detector reads and summarises rows. It travels to workers, so it holds no detector.

    ``summarise`` takes values and their classes, and gives statistics that ``merge``. ``classify``
    takes labels and their table, and tells which rows are of the second of two classes.
    """

    read: Callable[[Any], Table]
    summarise: Callable[[Any, Array], Any]
    classify: Callable[[Any, Table], Array] | None = None

    @property
    def classes(self) -> int:
        return 1 if self.classify is None else 2

    def codes(self, labels: Any, table: Table) -> Array:
        return one_class(len(table)) if self.classify is None else self.classify(labels, table)

    def summarise_chunk(self, data: Any, labels: Any) -> tuple[Any, list[Array]]:
        table = self.read(data)
        codes = self.codes(labels, table)
        return self.summarise(table.values, codes), [count_classes(codes, self.classes)]

    def sample_chunk(
        self, shares: Array, data: Any, labels: Any, earlier: Array
    ) -> tuple[Table, Array]:
        table = self.read(data)
        codes = self.codes(labels, table)
        kept = sample.among_new(codes, earlier, shares)
        table = table.take(kept)
        if table.width > limits.COLUMNS:
            table = replace(table, values=sparse.csr_array(table.values))
        return table, codes[kept]


class Intake:
    """One batch of training rows. Of chunks, ``table`` has the columns alone."""

    def __init__(self, data: Any, read: Callable[[Any], Table], labels: Any = None) -> None:
        chunks = Chunks.of(data)
        is_whole = chunks is None or chunks.is_in_memory
        self._chunks = None if is_whole else Chunks.of(data, labels=labels)
        self.table = read(data if self._chunks is None else self._chunks.empty)
        self._labels = labels

    def count_labels(self) -> tuple[Labels, Array]:
        """The distinct labels, sorted, and the rows of each."""
        if self._chunks is not None:
            return count_labels(self._chunks.column(1))
        codes, classes = read_classes(self._labels, self.table)
        return classes, np.bincount(codes)

    def summarise(self, learner: Learner) -> Any:
        """The statistics of all the rows, every one of which has then passed its checks."""
        self._learner = learner
        if self._chunks is None:
            self._codes = learner.codes(self._labels, self.table)
            return learner.summarise(self.table.values, self._codes)
        statistics, self._counts = self._chunks.fold(learner.summarise_chunk, _merge)
        return statistics

    def add_to(self, rows: Rows | None = None) -> Rows:
        """New rows, after `summarise`. Chunks are read again, now that their lengths are known."""
        if rows is None:
            rows = Rows.create_empty(self.table.width, self._learner.classes)
        if self._chunks is None:
            return rows.add_table(self.table, self._codes)
        *earlier, counts = np.cumsum([rows.counts, *self._counts], axis=0)
        take = partial(self._learner.sample_chunk, sample.shares(counts, rows.width))
        return rows.add_sample(list(self._chunks.map(take, earlier)), counts)


def _merge(one: tuple[Any, list[Array]], other: tuple[Any, list[Array]]) -> tuple[Any, list[Array]]:
    return one[0].merge(other[0]), one[1] + other[1]
