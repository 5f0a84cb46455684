"""Take the cells and the labels out of whatever container the user holds."""

import sys
from collections.abc import Hashable, Iterable, Iterator, Mapping, Set, ValuesView
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from priorly.arrays import Array
from priorly.inputs.frequencies import Frequencies, find_frequencies

type Labels = tuple[Hashable, ...]

OUTCOMES_ATTRIBUTE = "priorly_outcomes"
"""The key in ``DataFrame.attrs`` of the names of the success column and the failure column."""

_OBJECT_DTYPES = (nw.Categorical, nw.Int128, nw.UInt128, nw.List, nw.Struct)


@dataclass(frozen=True)
class Contents:
    """Cells of any dtype, with the labels that came with them."""

    cells: Array
    columns: Labels | None = None
    index: Any = None
    is_series: bool = False
    categories: Labels | None = None
    has_default_columns: bool = False
    is_mapping: bool = False
    has_implicit_index: bool = False
    """The container has no row labels: ``index`` comes from its conversion to pandas."""
    categorical_columns: Labels = ()
    """The columns of a categorical dtype. An unnamed Series is listed as None."""
    frequencies: Frequencies | None = None
    declared_outcomes: Labels = ()


def unpack(data: Any, argument: str) -> Contents:
    if type(data) is np.ndarray and data.dtype.names is None:
        return Contents(data)
    if isinstance(data, Contents):
        return data
    if is_dask(data):
        raise ValueError(
            f"{argument} is a Dask collection, but this call needs it in memory. "
            f"Select the rows that you want, and pass {argument}.compute()."
        )
    if isinstance(data, Iterator | Set | ValuesView):
        raise ValueError(f"{argument} is a {type(data).__name__}. Pass list({argument}).")
    data = _records_as_columns(data, argument)
    if not isinstance(data, list | tuple | int | float | str):
        native = _as_native(data, argument)
        _require_distinct_names(native, argument)
        frame = nw.from_native(native, pass_through=True, allow_series=True)
        if isinstance(frame, nw.Series | nw.DataFrame):
            is_mapping = isinstance(data, Mapping)
            is_series = isinstance(frame, nw.Series)
            contents = _unpack_series(frame) if is_series else _unpack_frame(frame)
            return replace(
                contents,
                # pandas converts the keys 0 and 1 of a dict to a RangeIndex, but they are names.
                has_default_columns=contents.has_default_columns and not is_mapping,
                is_mapping=is_mapping,
                has_implicit_index=get_row_index(data) is None,
                frequencies=find_frequencies(data),
                declared_outcomes=tuple(getattr(native, "attrs", {}).get(OUTCOMES_ATTRIBUTE, ())),
            )
        if isinstance(frame, nw.LazyFrame):
            raise ValueError(f"{argument} is a lazy frame. Collect it first.")
    return Contents(_as_array(data, argument))


def is_dask(data: Any) -> bool:
    return type(data).__module__.startswith("dask.")


def get_row_index(data: Any) -> Any:
    """The row labels of a pandas or xarray object, or of a mapping of Series. Otherwise None."""
    pandas, xarray = sys.modules.get("pandas"), sys.modules.get("xarray")
    if pandas and isinstance(data, pandas.Series | pandas.DataFrame):
        return data.index
    if xarray and isinstance(data, xarray.DataArray | xarray.Dataset):
        return data.indexes.get(next(iter(data.dims), None))
    if isinstance(data, Mapping) and any(get_row_index(v) is not None for v in data.values()):
        return _as_native(data, "data").index
    return None


def listing(labels: Iterable[Any], most: int = 8) -> str:
    """Labels for a message, cut short."""
    shown = [repr(plain(label)) for label in labels]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def plain(value: Any) -> Any:
    """A NumPy number or string as the Python value that the user would type."""
    is_scalar = isinstance(value, np.number | np.bool_ | np.str_)
    return value.item() if is_scalar and not isinstance(value, np.timedelta64) else value


def is_real(value: Any) -> bool:
    """NumPy registers ``timedelta64`` as an integer, although its value depends on its unit."""
    return isinstance(value, Real) and not isinstance(value, np.timedelta64)


def is_missing(cell: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if cell is None or (pandas is not None and cell is pandas.NA):
        return True
    if isinstance(cell, Decimal):
        return cell.is_nan()
    return (cell != cell) is True or (isinstance(cell, np.floating) and bool(np.isnan(cell)))


def _records_as_columns(data: Any, argument: str) -> Any:
    """A named tuple, or a list of those or of mappings, as a mapping by column."""
    if isinstance(data, tuple) and hasattr(data, "_asdict"):
        return data._asdict()
    first = data[0] if isinstance(data, list) and data else None
    if not (isinstance(first, Mapping) or hasattr(first, "_asdict")):
        return data
    records = [_records_as_columns(record, argument) for record in data]
    if not all(isinstance(record, Mapping) for record in records):
        raise ValueError(f"{argument} mixes named and unnamed rows. Name all of them.")
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


def _as_native(data: Any, argument: str) -> Any:
    """Labelled containers that narwhals does not read, as their pandas equivalent."""
    if sparse.issparse(data):
        raise ValueError(f"{argument} is a sparse matrix. Pass {argument}.toarray().")
    package = type(data).__module__.partition(".")[0]
    if package == "pyarrow":
        return _as_arrow_table_or_column(data)
    is_record_array = isinstance(data, np.ndarray) and data.dtype.names is not None
    if not (package in ("pandas", "xarray") or is_record_array or isinstance(data, Mapping)):
        return data
    import pandas as pd

    if package == "xarray":
        return data.to_pandas() if 0 < len(data.dims) <= 2 else data
    if isinstance(data, Mapping):
        is_row = all(np.ndim(cell) == 0 for cell in data.values())
        return pd.DataFrame([dict(data)] if is_row else dict(data))
    if isinstance(data, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(data)
    return pd.DataFrame(data) if is_record_array else data


def _as_arrow_table_or_column(data: Any) -> Any:
    pyarrow = sys.modules["pyarrow"]
    if isinstance(data, pyarrow.Array):
        return pyarrow.chunked_array([data])
    return pyarrow.table(data) if isinstance(data, pyarrow.RecordBatch) else data


def _require_distinct_names(data: Any, argument: str) -> None:
    if nw.dependencies.is_pandas_dataframe(data) and not data.columns.is_unique:
        repeated = data.columns[data.columns.duplicated()].unique()
        raise ValueError(f"{argument} repeats the column(s) {listing(repeated)}. Keep each once.")


def _as_array(data: Any, argument: str) -> Array:
    if np.ma.isMaskedArray(data):
        cells = data.data
        if cells.dtype.kind not in "biufO":
            cells = np.fromiter(cells.flat, object).reshape(cells.shape)
        return np.where(np.ma.getmaskarray(data), np.nan, cells)
    try:
        cells = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"{argument} has rows of unequal length. Give every row the same columns."
        ) from error
    # NumPy turns [1, "a"] into text throughout, which would hide the cell at fault.
    return np.asarray(data, dtype=object) if cells.dtype.kind in "US" else cells


def _unpack_series(series: Any) -> Contents:
    name = None if series.name in (None, "") else (series.name,)
    cells = _cells(series)
    if cells.ndim > 1:
        return Contents(cells)
    return Contents(
        cells,
        name,
        nw.maybe_get_index(series),
        is_series=True,
        categories=_declared_categories(series),
        categorical_columns=(name or (None,)) if _is_categorical(series) else (),
    )


def _unpack_frame(frame: Any) -> Contents:
    names = tuple(frame.columns)
    header = getattr(frame.to_native(), "columns", None)
    is_default = type(header).__name__ == "RangeIndex" and getattr(header, "name", None) is None
    index = nw.maybe_get_index(frame)
    if not names:
        return Contents(np.empty((0, 0)))
    if all(dtype.is_float() for dtype in frame.schema.values()):
        return Contents(frame.to_numpy(), names, index, has_default_columns=is_default)
    series = list(frame.iter_columns())
    categories = _declared_categories(series[0]) if len(series) == 1 else None
    cells = np.stack([_get_scalar_cells(column) for column in series]).T
    return Contents(
        cells,
        names,
        index,
        categories=categories,
        has_default_columns=is_default,
        categorical_columns=tuple(column.name for column in series if _is_categorical(column)),
    )


def _cells(series: Any) -> Array:
    # to_numpy() gives a null of an Arrow dictionary the last label, and fails on 128 bits.
    if series.implementation.is_pandas_like():
        is_convertible = not series.to_native().dtype.name.startswith("dictionary")
    else:
        dtype = series.dtype.inner if series.dtype == nw.Array else series.dtype
        is_convertible = dtype not in _OBJECT_DTYPES
    if is_convertible and (cells := series.to_numpy()).dtype.kind in "biufO":
        return cells
    return _as_objects(series)


def _get_scalar_cells(column: Any) -> Array:
    """One cell per row, also for a nested dtype."""
    cells = _cells(column)
    return cells if cells.ndim == 1 else _as_objects(column)


def _as_objects(series: Any) -> Array:
    return np.fromiter(series.to_list(), dtype=object, count=len(series))


def _is_categorical(series: Any) -> bool:
    if nw.dependencies.is_pandas_like_series(native := series.to_native()):
        return bool(native.dtype.name.startswith(("category", "dictionary")))
    return series.dtype in (nw.Categorical, nw.Enum)


def _declared_categories(series: Any) -> Labels | None:
    if nw.dependencies.is_pandas_like_series(native := series.to_native()):
        categories = getattr(native.dtype, "categories", None)
        return None if categories is None else tuple(categories)
    return tuple(series.dtype.categories) if series.dtype == nw.Enum else None
