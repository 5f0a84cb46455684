"""Rows of real numbers."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from priorly import limits
from priorly.arrays import semidefinite_root
from priorly.bayes import frozen
from priorly.bayes.readers.base import NUMBER_TYPES, Reader
from priorly.families.gaussian import sigma_points
from priorly.families.rows import Rows
from priorly.inputs import Contents, Table, read_table


@dataclass(frozen=True)
class MeasurementReader(Reader):
    distributions: ClassVar[str] = "stats.norm(mean, sd) or stats.multivariate_normal(mean, cov)"

    def plain_row(self, data: Any) -> Any:
        kind = type(data)
        if kind is np.ndarray:
            if data.dtype.kind not in "fi" or data.shape not in ((self.width,), (1, self.width)):
                return None
            row = data.ravel().tolist()
        elif kind is list or kind is tuple:
            if len(data) != self.width or not NUMBER_TYPES.issuperset(map(type, data)):
                return None
            row = tuple(data)
        elif kind in NUMBER_TYPES and self.width == 1:
            row = (data,)
        else:
            return None
        return row if math.hypot(*row) <= limits.MAGNITUDE else None

    def _rows(self, contents: Contents, argument: str, sizes: Any) -> tuple[Table, Rows, Self]:
        table = read_table(contents, argument, width=self.width, columns=self.labels)
        reader = replace(self, width=table.width, labels=self.labels or table.columns)
        return table, Rows(table.values), reader

    def _expected(
        self, distribution: frozen.Frozen, sizes: Any, table: Table
    ) -> tuple[Rows, Self] | None:
        if (normal := frozen.as_normal(distribution)) is None:
            return None
        mean, covariance = normal
        reader = self.of_width(len(mean), table.argument)
        return sigma_points(mean, semidefinite_root(covariance), 1.0), reader
