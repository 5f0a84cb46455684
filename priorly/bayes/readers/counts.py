"""Counts of events, with or without exposure."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from priorly import limits
from priorly.bayes import frozen
from priorly.bayes.readers.base import Reader, plain_count, read_amounts, require_event_counts
from priorly.families.rows import Rows
from priorly.inputs import Contents, Table, read_table


@dataclass(frozen=True)
class CountReader(Reader):
    width: int | None = 1
    size_argument: ClassVar[str] = "exposure"
    distributions: ClassVar[str] = "stats.poisson(mean)"

    def plain_row(self, data: Any) -> Any:
        return plain_count(data, limits.EVENT_COUNT)

    def _rows(self, contents: Contents, argument: str, sizes: Any) -> tuple[Table, Rows, Self]:
        table = read_table(contents, argument, width=1)
        table.require_counts("Pass counts of events; give the time or size of each as exposure=")
        require_event_counts(table, table.values[:, 0])
        return table, _with_exposure(table, sizes), self

    def _expected(
        self, distribution: frozen.Frozen, sizes: Any, table: Table
    ) -> tuple[Rows, Self] | None:
        if (mean := frozen.as_poisson(distribution)) is None:
            return None
        return _with_exposure(replace(table, values=np.array([[mean]])), sizes), self


def _with_exposure(table: Table, exposure: Any) -> Rows:
    counts = table.values[:, 0]
    if exposure is None:
        return Rows(counts)
    sizes = read_amounts(exposure, "exposure", table)
    possible = (sizes > 0) | (counts == 0)
    table.require(possible, "its exposure is 0, where no event can happen", "Correct exposure=")
    return Rows(counts, sizes=sizes)
