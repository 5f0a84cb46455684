"""Read a table of numbers, and say where it is wrong."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, Self

import numpy as np

from priorly import limits
from priorly.arrays import Array
from priorly.inputs.column_names import require_column_name
from priorly.inputs.containers import Contents, Labels, is_missing, is_real, listing, plain, unpack
from priorly.inputs.indexes import require_equal_index
from priorly.threads import in_threads, run_in_threads, shares_of_rows


@dataclass(frozen=True)
class Place:
    """Where a chunk lies in its table: from a known row on, or else in a Dask partition."""

    first_row: int = 0
    partition: int | None = None

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        token = _place.set(self)
        try:
            yield
        finally:
            _place.reset(token)

    def name(self, row: int) -> str:
        within = "" if self.partition is None else f" of partition {self.partition}"
        return f"row {self.first_row + row}{within}"


_WHOLE = Place()
_place = ContextVar("place", default=_WHOLE)


@dataclass(frozen=True)
class Table:
    """Rows by columns. ``values`` may share the caller's memory, unless ``is_private``."""

    values: Array
    argument: str
    columns: Labels | None = None
    index: Any = None
    row_label: Any = None
    """The name of a Series that was read as one row."""
    is_private: bool = False
    has_implicit_index: bool = False

    def __len__(self) -> int:
        return int(self.values.shape[0])

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @property
    def explicit_index(self) -> Any:
        """The row labels that came with the data, or None."""
        if self.row_label is not None:
            import pandas as pd

            return pd.Index([self.row_label])
        return None if self.has_implicit_index else self.index

    @property
    def cells(self) -> Array:
        """The numbers that are stored."""
        return self.values

    def private_values(self) -> Array:
        """Values to keep."""
        if self.is_private:
            return self.values
        if not isinstance(self.values, np.ndarray):
            return self.values.copy()
        # Most of the time goes to fetching fresh memory, which cores can do side by side.
        kept, shares = np.empty(self.values.shape), shares_of_rows(len(self), self.width)
        run_in_threads(lambda share: np.copyto(kept[share], self.values[share]), shares)
        return kept

    def take(self, positions: Array) -> Self:
        index = None if self.index is None else self.index[positions]
        return replace(self, values=self.values[positions], index=index, is_private=True)

    def locate(self, holds: Array) -> tuple[int, ...]:
        """The row, and any column, of the first false one of ``holds``."""
        return tuple(int(i) for i in np.unravel_index(np.argmin(holds), holds.shape))

    def require(self, holds: Array, problem: str, remedy: str) -> None:
        """Raise at the first cell (or row, for a vector) where ``holds`` is false."""
        if holds.all():
            return
        row, *column = self.locate(holds)
        found = self.values[row, *column]
        shown = listing(map(_as_typed, found if isinstance(found, np.ndarray) else [found]))
        place = _place.get().name(row)
        if self.index is not None and (label := plain(self.index[row])) != row:
            place += f" (index {label!r})"
        if column and self.columns is not None:
            place += f", column {self.columns[column[0]]!r}"
        elif column and self.width > 1:
            place += f", column {column[0]}"
        raise ValueError(f"{self.argument} has {shown} at {place}: {problem}. {remedy}.")

    def require_finite(self) -> None:
        flat = self.cells.ravel(order="K")
        # One pass finds NaN, inf and overflow together, with no mask to allocate. Not through BLAS,
        # whose threads would go on spinning on the cores that the next step needs.
        shares = (flat[share] for share in shares_of_rows(len(flat), 1))
        if sum(in_threads(_sum_of_squares, shares)) < limits.MAGNITUDE**2:
            return
        self.require(np.isfinite(self.cells), "a missing or infinite value", _DROP)
        self.require(np.abs(self.cells) <= limits.MAGNITUDE, *_TOO_LARGE)

    def require_counts(
        self, remedy: str = "Correct or drop that row", fractional: bool = False
    ) -> None:
        values = self.cells
        if values.size and not (values.min() >= 0 and values.max() <= limits.COUNT):
            self.require(values >= 0, "a count cannot be negative", remedy)
            self.require(values <= limits.COUNT, "past 2**53, the limit for a count", remedy)
        if not fractional:
            self.require(values == np.floor(values), "a count must be a whole number", remedy)


_DROP = "Drop that row or fill the gap"
_TOO_LARGE = (
    f"past the limit of {limits.MAGNITUDE:g}",
    "Rescale the column, or drop the row if that value marks a gap",
)


def read_table(
    data: Any,
    argument: str = "data",
    *,
    width: int | None = None,
    columns: Labels | None = None,
    vector_is_row: bool = False,
) -> Table:
    """Read finite float64 rows.

    Parameters
    ----------
    data
        A scalar, sequence, array, mapping, Series, data frame or DataArray.
    argument
        The name by which messages call ``data``.
    width, columns
        What an earlier fit fixed. Named columns are put in the order of ``columns``.
    vector_is_row
        Read a vector as one row even while ``width`` is unknown.
    """
    contents = unpack(data, argument)
    if not vector_is_row:
        _refuse_frequencies(contents, argument, width, columns)
    if contents.is_series and columns is not None and len(columns) == 1:
        require_column_name(contents, argument, columns[0])
    table = conformed(_as_rows(contents, argument, width, columns, vector_is_row), width, columns)
    if table.values.dtype != float:
        table = replace(table, values=_as_floats(table), is_private=True)
    _refuse_categorical(contents, argument)
    table.require_finite()
    return table


def read_covariates(data: Any, argument: str, **options: Any) -> Table:
    """As `read_table`, for an argument that describes observations and so may be their counts."""
    return read_table(replace(unpack(data, argument), frequencies=None), argument, **options)


def _refuse_frequencies(
    contents: Contents, argument: str, width: int | None, columns: Labels | None
) -> None:
    if (frequencies := contents.frequencies) is None or not frequencies.has_numeric_values:
        return
    if frequencies.could_be_columns and width != 1:
        return
    # Fitted names settle the reading: these are its columns, or this is one row of them.
    is_table = columns is not None and set(contents.columns or ()) <= set(columns)
    is_row = columns is not None and set(frequencies.values) == set(columns)
    if not (is_table or is_row):
        frequencies.refuse(argument)


def _refuse_categorical(contents: Contents, argument: str) -> None:
    if not (names := contents.categorical_columns):
        return
    subject = (
        "a categorical dtype" if names == (None,) else f"the categorical column(s) {listing(names)}"
    )
    raise ValueError(
        f"{argument} has {subject}, and categories are not real numbers. If they are quantities, "
        "such as counts, cast them with .astype(float). Otherwise encode them with "
        "pd.get_dummies(..., drop_first=True)."
    )


def conformed(table: Table, width: int | None, columns: Labels | None) -> Table:
    """``table`` with the columns that an earlier fit fixed, in their order."""
    table, argument = _in_fitted_order(table, width, columns), table.argument
    if width is not None and table.width != width:
        raise ValueError(
            f"{argument} has {table.width} column(s), but the model has {width}"
            f"{'' if columns is None else f' ({listing(columns)})'}. "
            f"Pass an array of shape (rows, {width})."
        )
    if len(table) and not table.width:
        raise ValueError(f"{argument} has no columns. Pass at least one.")
    return table


def read_per_row(data: Any, argument: str, rows: Table) -> Table:
    """Read one number for each of ``rows``; a scalar serves them all."""
    contents = unpack(data, argument)
    table = read_covariates(contents, argument, width=1)
    if contents.cells.ndim == 0:
        return replace(table, values=np.broadcast_to(table.values, (len(rows), 1)))
    require_one_for_each_row(argument, len(table), rows.argument, len(rows))
    require_same_order(table, rows)
    return table


def require_one_for_each_row(argument: str, count: int, of: str, rows: int) -> None:
    if count != rows:
        other = "" if argument == "labels" else ", or a single number for all"
        raise ValueError(
            f"{argument} has {count} value(s), but {of} has {rows} row(s). "
            f"Pass one for each row{other}."
        )


def require_same_order(table: Table, rows: Table) -> None:
    require_equal_index(table.argument, table.explicit_index, rows.argument, rows.explicit_index)


def _as_rows(
    contents: Contents,
    argument: str,
    width: int | None,
    columns: Labels | None,
    vector_is_row: bool,
) -> Table:
    cells = contents.cells
    if cells.ndim > 2:
        raise ValueError(f"{argument} has shape {cells.shape}. Reshape it to rows by columns.")
    if cells.shape in ((0,), (0, 0)):
        return Table(np.empty((0, width or 0)), argument)
    is_implicit = contents.has_implicit_index
    if cells.ndim == 2:
        return Table(
            cells, argument, contents.columns, contents.index, has_implicit_index=is_implicit
        )
    is_row = vector_is_row if width is None else width > 1 and cells.size == width
    labels = contents.index
    has_text_index = labels is not None and labels.inferred_type == "string"
    is_row = is_row or (vector_is_row and has_text_index)
    name = contents.columns[0] if contents.columns else ""
    if width is None and not is_row and has_text_index and not isinstance(name, str):
        raise ValueError(
            f"{argument} could be the row {plain(name)!r} of a table, or a column. Pass "
            f"{argument}.to_frame().T for the row, or {argument}.to_frame() for the column."
        )
    # A row of a table is indexed by the columns. A named Series that is not must be a column.
    is_named = labels is not None and isinstance(name, str) and name and not has_text_index
    is_column = columns and (name in columns or (is_named and set(labels) != set(columns)))
    if is_row and not is_column:
        names = None if labels is None else tuple(labels)
        label = contents.columns[0] if contents.columns and labels is not None else None
        return Table(cells.reshape(1, -1), argument, names, row_label=label)
    # A Series without a text name is the fitted column.
    names = columns if columns is not None and len(columns) == 1 else contents.columns
    return Table(cells.reshape(-1, 1), argument, names, labels, has_implicit_index=is_implicit)


def _in_fitted_order(table: Table, width: int | None, columns: Labels | None) -> Table:
    """The labels 0 to d − 1 are positions: they align with each other, and name nothing."""
    if table.columns is None:
        return table
    positions = tuple(range(table.width))
    if columns is None and width is not None and set(table.columns) == set(positions):
        table = _aligned(table, positions)
    if table.columns == positions and (columns is None or set(columns) != set(positions)):
        return replace(table, columns=None)
    return table if columns is None else _aligned(table, columns)


def _aligned(table: Table, columns: Labels) -> Table:
    if table.columns == columns:
        return table
    position = {name: i for i, name in enumerate(table.columns or ())}
    expected = set(columns)
    if missing := [name for name in columns if name not in position]:
        raise ValueError(
            f"{table.argument} lacks the column(s) {listing(missing)}; it has "
            f"{listing(position)}. Add or rename them."
        )
    if extra := [name for name in position if name not in expected]:
        raise ValueError(
            f"{table.argument} has the column(s) {listing(extra)}, which the model does not. "
            f"Select only {listing(columns)}."
        )
    if len(position) < table.width:
        raise ValueError(f"{table.argument} repeats a column name. Keep each column once.")
    order = [position[name] for name in columns]
    return replace(table, values=table.values[:, order], columns=columns)


def _as_floats(table: Table) -> Array:
    cells = table.values
    if cells.dtype.kind in "biuf":
        return cells.astype(float)
    is_number = np.zeros(cells.shape, dtype=bool)
    if cells.dtype.kind == "O":
        table.require(~_each(is_missing, cells), "a missing value", _DROP)
        is_number = _each(_is_number, cells)
    table.require(is_number, "not a real number", "Convert that column to numbers, or leave it out")
    table.require(~_each(_is_too_large, cells), *_TOO_LARGE)
    return cells.astype(float)


def _sum_of_squares(values: Array) -> float:
    return float(np.einsum("i,i", values, values))


def _each(test: Callable[[Any], bool], cells: Array) -> Array:
    return np.fromiter(map(test, cells.flat), bool, cells.size).reshape(cells.shape)


def _is_number(cell: Any) -> bool:
    return is_real(cell) or isinstance(cell, Decimal | np.bool_)


def _is_too_large(cell: Any) -> bool:
    """Python's integers and fractions can overflow a float."""
    return isinstance(cell, int | Fraction) and not -limits.MAGNITUDE <= cell <= limits.MAGNITUDE


def _as_typed(cell: Any) -> Any:
    """12.0 as 12, since tables hold whole numbers as floats."""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16
    return int(cell) if is_whole else cell
