"""What all readers share: distributions as evidence, weights, and the one-row shortcut."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from priorly import limits
from priorly.arrays import Array
from priorly.bayes import frozen
from priorly.families.rows import Rows
from priorly.inputs import (
    Chunks,
    Contents,
    Labels,
    Table,
    read_number,
    read_per_row,
    read_positive_integer,
    require_same_indexes,
    unpack,
)
from priorly.inputs.column_names import get_column_name, require_column_name

NUMBER_TYPES = frozenset({int, float, np.int64, np.int32, np.float64})
SIZES = ("trials", "exposure", "design")
"""What a model may know of each row beforehand."""


@dataclass(frozen=True)
class Batch:
    """What one call was given. ``argument`` is the name by which messages call ``data``."""

    data: Any
    weights: Any = None
    trials: Any = None
    exposure: Any = None
    design: Any = None
    argument: str = "posterior"
    groups: Any = None

    @classmethod
    def if_given(cls, data: Any, *per_row: Any) -> Self | None:
        """The rows that a user passes again as ``data=``, if she does."""
        batch = replace(cls(data, *per_row), argument="data")
        if data is not None:
            return batch
        for name, value in batch.per_row.items():
            if value is not None:
                raise ValueError(f"{name}= describes data=. Pass them together.")
        return None

    @property
    def per_row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("weights", *SIZES)}

    def unpack_data(self) -> Contents:
        """An argument with a value for each count shows that the counts are observations."""
        contents = unpack(self.data, self.argument)
        if contents.frequencies is None or contents.is_mapping:
            return contents
        for name, value in {**self.per_row, "groups": self.groups}.items():
            shape = unpack(value, name).cells.shape
            # One value describes a whole frequency table, which is one row of a multinomial.
            if shape and (shape[0] > 1 or len(contents.cells) == 1):
                return replace(contents, frequencies=None)
        return contents

    def chunks(self) -> Chunks | None:
        """Each part holds a chunk's own fields, in order."""
        if self.groups is None:
            return Chunks.of(self.data, self.argument, **self.per_row)
        # The labels of an array in memory are read faster whole.
        if type(self.data) is np.ndarray:
            return None
        return Chunks.of(self.data, self.argument, **self.per_row, groups=self.groups)


@dataclass(frozen=True)
class Reader(ABC):
    """``width`` and ``labels`` are those of the columns or categories, once they are known.

    ``trials`` is the kernel's. ``column_name`` is the name of the first named column of a
    one-column model.
    """

    width: int | None = None
    labels: Labels | None = None
    trials: int | None = None
    column_name: str | None = field(default=None, compare=False, kw_only=True)

    size_argument: ClassVar[str | None] = None
    distributions: ClassVar[str]
    """The frozen distributions that can stand for rows, for a message."""

    def read(self, batch: Batch) -> tuple[Rows, Self]:
        """The rows, and this reader with whatever they taught it."""
        return self.read_with_table(batch)[1:]

    def read_with_table(self, batch: Batch) -> tuple[Table, Rows, Self]:
        """The table tells what else must line up with the rows."""
        sizes = self.size_given(batch)
        if (distribution := frozen.read_frozen(batch.data, batch.argument)) is not None:
            if batch.trials is not None:
                raise ValueError("trials= cannot go with a distribution, which has its own.")
            table = Table(np.zeros((1, 1)), batch.argument)
            if (found := self._expected(distribution, sizes, table)) is None:
                raise ValueError(
                    f"{batch.argument} cannot be {frozen.describe(batch.data)} in this model. "
                    f"Pass rows of data, or {self.distributions}."
                )
            rows, reader = found
        else:
            table, rows, reader = self._read_observations(batch, sizes)
        if batch.weights is not None:
            weights = read_amounts(batch.weights, "weights", table)
            rows = replace(rows, weights=weights * rows.all_weights)
        return table, rows, reader if len(rows) else self

    def _read_observations(self, batch: Batch, sizes: Any) -> tuple[Table, Rows, Self]:
        contents = batch.unpack_data()
        if batch.groups is not None and contents.is_series and self.width == 1 and self.labels:
            # In a wide table, each group's column has its own name.
            contents = replace(contents, columns=None)
        # Each argument is compared with the data's index. Without one, they must still agree.
        if (contents.index is None or contents.has_implicit_index) and contents.cells.size > 1:
            require_same_indexes(**batch.per_row, groups=batch.groups)
        table, rows, reader = self._rows(contents, batch.argument, sizes)
        if reader.column_name is None and table.width == 1 and (name := get_column_name(contents)):
            reader = replace(reader, column_name=name)
        return table, rows, reader

    def require_same_column(self, batch: Batch) -> None:
        """For detectors. A model may pool several columns, since its results name none."""
        if self.column_name is not None and not frozen.is_frozen(batch.data):
            contents = unpack(batch.data, batch.argument)
            require_column_name(contents, batch.argument, self.column_name)

    def settled_by(self, chunks: Chunks, argument: str) -> Self | None:
        """This reader once it reads every chunk alike. None if they hold no rows."""
        return chunks.first(partial(self._taught_by, argument))

    def _taught_by(self, argument: str, *part: Any) -> Self | None:
        rows, reader = self.read(Batch(*part, argument=argument))  # type: ignore[misc]
        return reader if len(rows) else None

    def size_given(self, batch: Batch) -> Any:
        for name in SIZES:
            if getattr(batch, name) is not None and name != self.size_argument:
                other = f", or use {self.size_argument}=" if self.size_argument else ""
                raise ValueError(f"This model takes no {name}=. Leave it out{other}.")
        return self.size_argument and getattr(batch, self.size_argument)

    def read_size(self, batch: Batch) -> Any:
        """Of the next row, for a predictive."""
        if (size := self.size_given(batch)) is None:
            return self.trials or 1
        if batch.trials is None:
            return read_number(size, "exposure", above=0)
        return read_positive_integer(size, "trials")

    @abstractmethod
    def plain_row(self, data: Any) -> Any:
        """``data`` as an immutable row if it is plainly one valid row, else None.

        Such rows wait in a list and go through ``read`` together, which makes streams fast.
        This must accept nothing that ``read`` would refuse.
        """

    def stack(self, plain_rows: list[Any]) -> Any:
        return np.array(plain_rows, dtype=float).reshape(len(plain_rows), -1)

    @abstractmethod
    def _rows(self, contents: Contents, argument: str, sizes: Any) -> tuple[Table, Rows, Self]: ...

    @abstractmethod
    def _expected(
        self, distribution: frozen.Frozen, sizes: Any, table: Table
    ) -> tuple[Rows, Self] | None:
        """Rows that carry the distribution's expected statistics."""

    def ordered(self) -> Self:
        """This reader, for a prior under which the order of the categories matters."""
        return self

    def of_width(self, width: int, argument: str) -> Self:
        if self.width not in (None, width):
            raise ValueError(
                f"{argument} has {width} dimension(s), but the model has {self.width}. "
                "Give them the same number."
            )
        return replace(self, width=width)


def read_amounts(data: Any, argument: str, rows: Table) -> Array:
    """One non-negative number for each row."""
    table = read_per_row(data, argument, rows)
    table.require(table.values >= 0, "it cannot be negative", "Correct or drop that row")
    table.require(table.values <= limits.COUNT, "past the limit of 2**53", "Use a larger unit")
    return table.values[:, 0]


def require_event_counts(table: Table, counts: Array) -> None:
    """``counts`` has the number of events in each row of ``table``."""
    table.require(
        counts <= limits.EVENT_COUNT,
        f"more than {limits.EVENT_COUNT:.0e} events, past which log probabilities lose precision",
        "Use bayes.gaussian for counts of this size",
    )


def plain_count(data: Any, most: float) -> Any:
    kind = type(data)
    if kind is int:
        return data if 0 <= data <= most else None
    if kind is np.ndarray and data.size == 1 and data.ndim < 3 and data.dtype.kind in "iuf":
        return plain_count(data.item(), most)
    return data if kind in NUMBER_TYPES and 0 <= data <= most and data == int(data) else None
