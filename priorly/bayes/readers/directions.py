"""Vectors whose lengths play no part, or one column of angles."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from priorly import limits
from priorly.bayes.readers.base import Reader
from priorly.distributions.sphere import on_circle
from priorly.families.rows import Rows
from priorly.inputs import Contents, Table, read_table
from priorly.inputs.directions import as_directions

_CIRCLE = ("cos", "sin")
_LARGEST_ANGLE = 4 * np.pi


@dataclass(frozen=True)
class DirectionReader(Reader):
    """Its ``labels`` say whether it has been given angles."""

    distributions: ClassVar[str] = "rows with weights="

    def plain_row(self, data: Any) -> None:
        return None

    def _rows(self, contents: Contents, argument: str, sizes: Any) -> tuple[Table, Rows, Self]:
        if self._are_angles(contents.cells, argument):
            table = read_table(contents, argument, width=1)
            is_radians = np.abs(table.values) <= _LARGEST_ANGLE
            remedy = "Convert degrees with np.radians, or take the remainder after 2π"
            table.require(is_radians, "more than two turns in radians", remedy)
            reader = replace(self, width=2, labels=self.labels or _CIRCLE)
            return table, Rows(on_circle(table.values[:, 0])), reader
        labels = None if self.labels == _CIRCLE else self.labels
        table = as_directions(read_table(contents, argument, width=self.width, columns=labels))
        limits.require_columns(table.width, argument)
        reader = replace(self, width=table.width, labels=self.labels or table.columns)
        return table, Rows(table.values), reader

    def _are_angles(self, cells: Any, argument: str) -> bool:
        may_be = self.width in (None, 2) and self.labels in (None, _CIRCLE)
        if not may_be or cells.shape[1:] not in ((), (1,)):
            return False
        if cells.shape != (2,) or self.labels == _CIRCLE:
            return True
        if np.isclose(np.linalg.norm(read_table(cells, argument).values), 1, rtol=1e-6):
            return False
        raise ValueError(
            f"{argument} could be two angles or one vector. Pass [[a], [b]] for angles, or "
            "[[x, y]] for a vector."
        )

    def _expected(self, *_: Any) -> None:
        return None
