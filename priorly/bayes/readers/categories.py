"""Categories: a column of labels, one-hot rows, or rows of counts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from priorly import limits
from priorly.bayes import frozen
from priorly.bayes.readers.base import NUMBER_TYPES, Reader
from priorly.bayes.readers.successes import row_totals
from priorly.families.rows import Rows
from priorly.inputs import (
    Chunks,
    Contents,
    Labels,
    Table,
    labels_of,
    listing,
    read_labels,
    read_table,
    unpack,
)

_DECLARE = "Pass categories=[...], in the prior's order, when you make the model"


@dataclass(frozen=True)
class TallyReader(Reader):
    """Rows of counts. ``is_ordered`` says that the unnamed categories are not interchangeable."""

    is_ordered: bool = False
    size_argument: ClassVar[str | None] = "trials"
    distributions: ClassVar[str] = "stats.multinomial(n, p)"

    def plain_row(self, data: Any) -> Any:
        if type(data) is np.ndarray and data.shape == (self.width,) and data.dtype == np.int64:
            row = data.tolist()
            return row if min(row) >= 0 and sum(row) <= limits.EVENT_COUNT else None
        return None

    def ordered(self) -> Self:
        return replace(self, is_ordered=True)

    def _rows(self, contents: Contents, argument: str, sizes: Any) -> tuple[Table, Rows, Self]:
        table, reader = self._counts(self._unpack_tally(contents, argument), argument)
        return table, Rows(table.values, sizes=row_totals(table, sizes)), reader

    def _unpack_tally(self, contents: Contents, argument: str) -> Contents:
        """A ``Counter`` or ``value_counts()`` has its own order, and leaves out the zeros."""
        if contents.is_mapping and len(contents.cells) == 1:
            data = dict(zip(contents.columns or (), contents.cells[0], strict=True))
        elif (frequencies := contents.frequencies) is not None and not self._has_columns(contents):
            if self.labels is None:
                frequencies.require_count_name(argument)
            data = dict(zip(frequencies.values, frequencies.counts, strict=True))
        else:
            return contents
        labels = self.labels
        if labels is None and self.width is not None and set(data) <= set(range(self.width)):
            labels = tuple(range(self.width))
        if labels is None and contents.frequencies is not None and self.is_ordered:
            raise ValueError(
                f"{argument} is a frequency table, whose order of frequency, appearance or label "
                f"need not be that of the prior or the earlier rows. {_DECLARE}."
            )
        if unknown := [label for label in data if labels is not None and label not in labels]:
            raise ValueError(
                f"{argument} has {listing(unknown)}, not among the categories "
                f"({listing(labels or ())}). {_DECLARE}."
            )
        return unpack({**dict.fromkeys(labels or (), 0), **data}, argument)

    def _has_columns(self, contents: Contents) -> bool:
        return self.labels is not None and set(contents.columns or ()) == set(self.labels)

    def _counts(self, contents: Contents, argument: str) -> tuple[Table, Self]:
        table = read_table(
            contents, argument, width=self.width, columns=self.labels, vector_is_row=True
        )
        if len(table) and table.width < 2:
            raise ValueError(f"{argument} has one column. Pass one count for each category.")
        # Keys are categories even if they are 0 to k − 1, unlike the default columns of a frame.
        keys = tuple(range(table.width)) if contents.is_mapping else None
        labels = self.labels or table.columns or keys
        return table, replace(self, width=table.width, labels=labels, is_ordered=True)

    def _expected(
        self, distribution: frozen.Frozen, sizes: Any, table: Table
    ) -> tuple[Rows, Self] | None:
        if (found := frozen.as_trials(distribution)) is None:
            return None
        trials, p = found
        reader = self.of_width(len(p), table.argument).ordered()
        return self._of_counts(trials * p), reader

    def _of_counts(self, counts: Any) -> Rows:
        return Rows(counts[None], sizes=counts.sum(keepdims=True))


@dataclass(frozen=True)
class CategoryReader(TallyReader):
    """One category a row."""

    size_argument: ClassVar[None] = None

    def plain_row(self, data: Any) -> Any:
        is_label = type(data) in NUMBER_TYPES or isinstance(data, str)
        return data if is_label and data in self._known_labels else None

    def settled_by(self, chunks: Chunks, argument: str) -> Self | None:
        cells = unpack(chunks.empty, argument).cells
        are_positions = self.width is not None and cells.dtype.kind in "iu"
        if self.labels is not None or are_positions or cells.shape[1:] not in ((), (1,)):
            return super().settled_by(chunks, argument)
        # The last chunk may bring a label that no other has.
        table, _, reader = self._labels(labels_of(chunks.column(0), argument), argument)
        return reader if len(table) else None

    def stack(self, plain_rows: list[Any]) -> Any:
        return np.array(plain_rows, dtype=object)[:, None]

    def _rows(self, contents: Contents, argument: str, sizes: Any) -> tuple[Table, Rows, Self]:
        if contents.frequencies is not None:
            raise ValueError(
                f"{argument} has the form of a frequency table, with counts and not labels. "
                "Pass the labels themselves, or use bayes.multinomial."
            )
        if not self._is_one_hot(contents, argument):
            return self._labels(contents, argument)
        table, reader = self._counts(contents, argument)
        remedy = "Pass labels or one-hot rows; for counts, use bayes.multinomial"
        table.require(row_totals(table, None) == 1, "a categorical row is one trial", remedy)
        return table, Rows(table.values @ np.arange(table.width)), reader

    def _is_one_hot(self, contents: Contents, argument: str) -> bool:
        cells = contents.cells
        if cells.ndim > 1:
            return cells.shape[1:] != (1,)
        looks_one_hot = (
            cells.size == self.width
            and cells.dtype.kind in "biuf"
            and np.count_nonzero(cells) == 1 == cells.sum()
        )
        if not looks_one_hot or (self.labels is not None and not {0, 1} <= self._known_labels):
            return bool(looks_one_hot)
        if contents.is_series:
            return False
        raise ValueError(
            f"{argument} could be one one-hot row or {cells.size} labels. Pass it with shape "
            f"(1, {cells.size}) for the row, or ({cells.size}, 1) for the labels."
        )

    def _labels(self, contents: Contents, argument: str) -> tuple[Table, Rows, Self]:
        categories = self.labels or contents.categories
        is_text = any(isinstance(cell, str) for cell in contents.cells.flat[:1])
        if categories is None and self.width is not None and not is_text:
            categories = tuple(range(self.width))
        table = read_labels(contents, argument, categories)
        found: Labels = table.columns or ()
        if len(table) and (len(found) < 2 or self.width not in (None, len(found))):
            wanted = self.width or "two or more"
            raise ValueError(
                f"{argument} shows the categories {listing(found)}, but the model needs {wanted}. "
                f"{_DECLARE}."
            )
        if len(table) and categories is None and self.is_ordered:
            raise ValueError(
                f"{argument} has the labels {listing(found)}, and nothing says which is which in "
                f"the prior or the earlier rows. {_DECLARE}."
            )
        return table, Rows(table.values[:, 0]), replace(self, width=len(found), labels=found)

    def _of_counts(self, counts: Any) -> Rows:
        return Rows(np.arange(float(len(counts))), weights=counts)

    @cached_property
    def _known_labels(self) -> frozenset[Any]:
        return frozenset(self.labels or ())
