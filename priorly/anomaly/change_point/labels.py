"""The user's own index for the latest rows."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from priorly.arrays import Array
from priorly.inputs import unpack
from priorly.inputs.row_labels import join_indexes

_MAX_BATCHES = 256


class LabelBatch(NamedTuple):
    """``labels`` is the index of the rows where ``is_labeled``. It is None if there are none."""

    labels: Any
    is_labeled: Array


@dataclass(frozen=True)
class RowLabels:
    """``row_count`` is the number of rows in the batches appended since they were concatenated."""

    batches: tuple[LabelBatch, ...] = ()
    row_count: int = 0

    def extended(self, data: Any, count: int, kept: int) -> Self:
        """``data`` holds ``count`` rows. Only the labels of the last ``kept`` rows are needed."""
        index = _index_of(data, count)
        batches = (*self.batches, LabelBatch(index, np.full(count, index is not None)))
        labels = type(self)(batches, self.row_count + count)
        if len(batches) < _MAX_BATCHES and self.row_count < kept // 8:
            return labels
        index, is_labeled = labels.get_known_labels(kept)
        index = None if index is None else index.copy(deep=True)
        return type(self)((LabelBatch(index, is_labeled.copy()),))

    def get_known_labels(self, count: int) -> LabelBatch:
        """Of the last ``count`` rows."""
        masks = [np.empty(0, dtype=bool), *(is_labeled for _, is_labeled in self.batches)]
        is_labeled = np.concatenate(masks)[-count:]
        if not is_labeled.any():
            return LabelBatch(None, is_labeled)
        first, *rest = (index for index, _ in self.batches if index is not None)
        index = first.append(rest) if rest else first
        return LabelBatch(index[-np.count_nonzero(is_labeled) :], is_labeled)

    def latest(self, count: int) -> Any:
        """The index of the last ``count`` rows, with a missing value for each unlabeled row.

        None if no row has a label.
        """
        index, is_labeled = self.get_known_labels(count)
        if index is None or is_labeled.all():
            return index
        boundaries = np.flatnonzero(np.diff(is_labeled, prepend=~is_labeled[0])).tolist()
        label_offsets = np.append(0, is_labeled.cumsum())
        joined = join_indexes(
            index[label_offsets[start] : label_offsets[stop]] if is_labeled[start] else stop - start
            for start, stop in pairwise([*boundaries, len(is_labeled)])
        )
        return None if isinstance(joined, int) else joined


def _index_of(data: Any, count: int) -> Any:
    if isinstance(data, np.ndarray | np.generic | int | float):
        return None  # Unpacking would take a fifth of the time of a one-row update.
    contents = unpack(data, "data")
    if (index := contents.index) is None:
        return None
    name = contents.columns[0] if contents.columns else ""
    is_row_of_one_cell = index.inferred_type == "string" and not isinstance(name, str)
    if len(index) == count and not (contents.is_series and count == 1 and is_row_of_one_cell):
        return index
    import pandas as pd

    # A Series that was read as one row carries the row's label as its name.
    return pd.Index([name]) if contents.columns else None
