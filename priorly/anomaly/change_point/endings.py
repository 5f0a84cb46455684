"""Back pointers of the most probable segmentation."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from priorly.arrays import Array

_MIN_ROWS_BETWEEN_PRUNINGS = 1024


class _BlockEndings(NamedTuple):
    first_row: int
    starts: Array
    statistics: Array


@dataclass(frozen=True)
class Endings:
    """For a change at a row: the start, and flat statistics, of the best segment before it.

    It is immutable, so streams share it. ``by_row`` holds the entries that the last pruning kept,
    and ``blocks`` those of all later rows.
    """

    by_row: Mapping[int, tuple[int, Array]] = field(default_factory=dict)
    blocks: tuple[_BlockEndings, ...] = ()

    def __getitem__(self, row: int) -> tuple[int, Array]:
        index = bisect_right(self.blocks, row, key=lambda block: block.first_row) - 1
        if index < 0:
            return self.by_row[row]
        first_row, starts, statistics = self.blocks[index]
        return int(starts[row - first_row]), statistics[row - first_row]

    def append_block(self, first_row: int, starts: Array, statistics: Array) -> Self:
        return replace(self, blocks=(*self.blocks, _BlockEndings(first_row, starts, statistics)))

    @property
    def needs_pruning(self) -> bool:
        """The interval grows with the entries kept, so the amortized cost per row is constant."""
        row_count = self.blocks[-1].first_row - self.blocks[0].first_row if self.blocks else 0
        return row_count > len(self.by_row) + _MIN_ROWS_BETWEEN_PRUNINGS

    def prune_unreachable(self, candidate_starts: Array) -> Self:
        """Keep the entries on the best path to any candidate. No other can be requested."""
        by_row: dict[int, tuple[int, Array]] = {}
        for start in candidate_starts.tolist():
            while start and start not in by_row:
                previous, statistics = self[start]
                by_row[start], start = (previous, statistics.copy()), previous
        return type(self)(by_row)
