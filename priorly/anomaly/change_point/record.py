"""Answers from a stream that has been filtered to its last row."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from priorly.anomaly.change_point import hindsight, tables
from priorly.anomaly.change_point.candidates import Candidates
from priorly.anomaly.change_point.labels import RowLabels
from priorly.anomaly.change_point.stream import Stream
from priorly.arrays import Array
from priorly.families.rows import Rows
from priorly.results import interval_tails

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Record:
    """Positions count from the first row of all. ``rows`` begin at position ``first``."""

    stream: Stream
    labels: RowLabels

    @property
    def first(self) -> int:
        return self.stream.first_recorded

    @property
    def candidates(self) -> Candidates:
        assert self.stream.candidates is not None
        return self.stream.candidates

    @cached_property
    def edges(self) -> Array:
        """The start of each segment, and then the stop of the last."""
        return np.array([*self.stream.best_starts(), self.stream.seen])

    @cached_property
    def probabilities(self) -> Array:
        return hindsight.change_probabilities(self.stream)

    @cached_property
    def rows(self) -> Rows:
        return Rows.join([block.rows for block in self.stream.blocks])

    @cached_property
    def prepared(self) -> Rows:
        return Rows.join([block.prepared for block in self.stream.blocks])

    @cached_property
    def user_index(self) -> Any:
        """The user's labels for `rows`, or None if they have none."""
        return self.labels.latest(self.stream.seen - self.first)

    @cached_property
    def index(self) -> Any:
        """The user's labels for `rows`, or else their positions."""
        import pandas as pd

        own = self.user_index
        return pd.RangeIndex(self.first, self.stream.seen) if own is None else own

    def by_row(self, values: Array, name: str) -> Any:
        """A bare array only where its positions are those of the rows."""
        if self.user_index is None and not self.first:
            return values.copy()
        import pandas as pd

        return pd.Series(values, self.index, name=name, copy=True)

    def segment(self, number: int) -> Any:
        """The statistics of one segment of the most probable segmentation."""
        return tables.take(self._segments, number)

    def statistics(self, start: int, stop: int) -> Any:
        """Of rows that are recorded, but for any since a start that the filter then held."""
        recorded = self.prepared[max(start - self.first, 0) : stop - self.first]
        if start >= self.first:
            return self.stream.model.statistics(recorded)
        before = self.stream.blocks[0].before
        earlier = tables.take(before.statistics, np.searchsorted(before.starts, start))
        return earlier.merge(self.stream.model.statistics(recorded))

    def summary(
        self, var_names: Any, ci_prob: float | None, most: int | None = None
    ) -> "pd.DataFrame":
        """Of the first ``most`` segments."""
        import pandas as pd

        model, tails = self.stream.model, interval_tails(ci_prob)
        axes, starts, stops = model.axes, self.edges[:-1][:most], self.edges[1:][:most]
        if var_names is None:
            var_names = [name for name, dims in axes.dims.items() if len(dims) < 2]
        names = axes.select(var_names)
        columns: dict[str, Any] = {"start": starts, "stop": stops}
        if self.user_index is not None:
            by_position = pd.Series(self.index.to_flat_index(), range(self.first, self.stream.seen))
            columns["first"] = by_position.reindex(starts).array
            columns["last"] = by_position.reindex(stops - 1).array
        described = [model.describe(self.segment(k), names, tails) for k in range(len(starts))]
        for name in names:
            scalars = np.stack([own[name] for own in described], axis=-1)
            for entry, (mean, _, low, high) in zip(axes.entries(name), scalars, strict=True):
                columns |= {entry: mean, f"{entry}_lb": low, f"{entry}_ub": high}
        return pd.DataFrame(columns).rename_axis("segment")

    @cached_property
    def _segments(self) -> Any:
        return self.stream.best_statistics()
