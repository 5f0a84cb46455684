"""One column of numbers that have a least value."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from priorly import limits
from priorly.bayes import frozen
from priorly.bayes.readers.base import NUMBER_TYPES, Reader
from priorly.families.rows import Rows
from priorly.inputs import Contents, Table, read_table


@dataclass(frozen=True)
class BoundedReader(Reader):
    """``problem`` and ``remedy`` are for a row below ``least``, or at it unless ``is_closed``,
    and for one at ``most`` or above.

    Within ``usable``, the likelihood's arithmetic stays finite.
    """

    width: int | None = 1
    least: float = 0.0
    most: float = math.inf
    is_closed: bool = False
    is_whole: bool = False
    usable: tuple[float, float] = (0.0, limits.MAGNITUDE)
    problem: str = "it must be above 0"
    remedy: str = "Correct or drop that row"
    distributions: ClassVar[str] = "rows with weights="

    def plain_row(self, data: Any) -> Any:
        is_plain = type(data) in NUMBER_TYPES and self._is_inside(data) and self._is_usable(data)
        return data if is_plain and not (self.is_whole and math.fmod(data, 1)) else None

    def _rows(self, contents: Contents, argument: str, sizes: Any) -> tuple[Table, Rows, Self]:
        table = read_table(contents, argument, width=1)
        if self.is_whole:
            table.require_counts()
        values, (low, high) = table.values, self.usable
        ends = (values.min(), values.max()) if len(values) else ()
        if not all(self._is_inside(end) and self._is_usable(end) for end in ends):
            table.require(self._is_inside(values), self.problem, self.remedy)
            problem = f"outside {low:.3g} to {high:.3g}, the limits for this model"
            table.require(self._is_usable(values), problem, "Rescale the column")
        return table, Rows(values[:, 0]), self

    def _is_inside(self, x: Any) -> Any:
        return (x >= self.least if self.is_closed else x > self.least) & (x < self.most)

    def _is_usable(self, x: Any) -> Any:
        return (self.usable[0] <= x) & (x <= self.usable[1])

    def _expected(
        self, distribution: frozen.Frozen, sizes: Any, table: Table
    ) -> tuple[Rows, Self] | None:
        return None
