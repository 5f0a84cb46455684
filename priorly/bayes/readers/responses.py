"""A response in each row, beside that row of a design."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from priorly import limits
from priorly.bayes.readers.base import Batch, Reader
from priorly.families.rows import Rows
from priorly.inputs import Contents, Table, read_covariates, read_table
from priorly.inputs.tables import require_same_order


@dataclass(frozen=True)
class ResponseReader(Reader):
    """``width`` and ``labels`` are the design's."""

    size_argument: ClassVar[str] = "design"
    distributions: ClassVar[str] = "rows with weights="

    def plain_row(self, data: Any) -> None:
        return None

    def read_size(self, batch: Batch) -> Any:
        if (design := self.size_given(batch)) is None:
            raise ValueError("A regression predicts at given rows. Call predictive_for(design=X).")
        return self._design(design).values

    def read_design_index(self, design: Any) -> Any:
        """The row labels of ``design``, or None."""
        return None if isinstance(design, np.ndarray) else self._design(design).explicit_index

    def _rows(self, contents: Contents, argument: str, sizes: Any) -> tuple[Table, Rows, Self]:
        if sizes is None:
            raise ValueError(
                f"{argument} needs its predictors. Pass them as design=, with a column of ones "
                "for an intercept."
            )
        table = read_table(contents, argument, width=1)
        design = self._design(sizes, is_one_row=len(table) == 1)
        if len(design) != len(table):
            raise ValueError(
                f"design has {len(design)} row(s), but {argument} has {len(table)}. "
                "Pass one row of predictors for each response."
            )
        require_same_order(design, table)
        reader = replace(self, width=design.width, labels=self.labels or design.columns)
        return table, Rows(table.values[:, 0], sizes=design.values), reader

    def _design(self, design: Any, is_one_row: bool = False) -> Table:
        table = read_covariates(
            design, "design", width=self.width, columns=self.labels, vector_is_row=is_one_row
        )
        limits.require_columns(table.width, "design")
        return table

    def _expected(self, *_: Any) -> None:
        return None
