"""Recognize a frequency table, whose counts would otherwise be read as observations."""

from collections import Counter
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any, NoReturn

import narwhals.stable.v2 as nw
import numpy as np

from priorly.arrays import Array

_VALUE_COUNTS_NAMES = ("count", "proportion")
_COUNT_COLUMN_NAMES = (*_VALUE_COUNTS_NAMES, "len", "size", 0)


@dataclass(frozen=True, eq=False)
class Frequencies:
    """Distinct ``values`` and their ``counts``, as a pandas Index and an array.

    The expressions are source code for each, with ``{0}`` for the container.
    ``could_be_columns`` is true of two columns that an ordinary table could have too, such as
    ``year`` and ``count``. ``has_count_name`` is false if only their dtypes suggest frequencies.
    """

    values: Any
    counts: Array
    values_expression: str
    counts_expression: str
    could_be_columns: bool = False
    has_count_name: bool = True

    @property
    def has_numeric_values(self) -> bool:
        """Otherwise, as for events per day or per site, only the counts can be observations."""
        import pandas as pd

        first = self.values[0]
        levels = first if isinstance(first, tuple) else (first,)
        return all(isinstance(level, Number | np.bool_ | pd.Interval) for level in levels)

    def refuse(self, argument: str) -> NoReturn:
        values = self.values_expression.format(argument)
        counts = self.counts_expression.format(argument)
        raise ValueError(
            f"{argument} has the form of a frequency table, such as the result of value_counts() "
            "or groupby().size(). If it is one, pass the original observations, or call "
            f"update_posterior({values}, weights={counts}) with unnormalized counts. If the counts "
            f"are themselves observations, pass them as an array, or under another name."
        )

    def require_count_name(self, argument: str) -> None:
        if self.has_numeric_values and not self.has_count_name:
            raise ValueError(
                f"{argument} could be a frequency table, or the counts of two categories. For the "
                f"former, rename the column {self.counts_expression.format(argument)} to 'count'. "
                f"For the latter, create the model with categories={argument}.columns."
            )


def find_frequencies(data: Any) -> Frequencies | None:
    """``data`` as a frequency table, if it has the form that pandas, polars or Counter gives."""
    if isinstance(data, Counter):
        return _from_counter(data) if data else None
    if nw.dependencies.is_pandas_series(data):
        return _from_series(data, "{0}")
    if nw.dependencies.is_pandas_dataframe(data) and data.shape[1] == 1:
        if data.index.name is None:
            return None
        # crosstab(values, "n") names its column axis col_0.
        column = data.iloc[:, 0]
        is_crosstab = data.columns.name == "col_0"
        return _from_series(column.rename("count") if is_crosstab else column, "{0}.iloc[:, 0]")
    if type(data).__name__ == "DataArray" and data.ndim == 1:
        return _from_data_array(data)
    if nw.dependencies.is_into_dataframe(data) and data.shape[1] == 2:
        return _from_two_columns(nw.from_native(data))
    return None


def _from_counter(counter: Counter[Any]) -> Frequencies:
    import pandas as pd

    values = pd.Index(list(counter), tupleize_cols=False)
    return Frequencies(values, np.array(list(counter.values())), "list({0})", "list({0}.values())")


def _from_series(series: Any, expression: str) -> Frequencies | None:
    import pandas as pd

    index, name = series.index, series.name
    if isinstance(index, pd.MultiIndex) and index.nlevels == 1:
        index = index.get_level_values(0)
    if not (len(series) and index.is_unique):
        return None
    if isinstance(name, str) and name in _VALUE_COUNTS_NAMES:
        has_form = not _has_row_numbers(series, index)
    else:
        # groupby().size() has no name, and groupby(key)[key].count() has that of its index.
        is_grouped = index.name is not None and name in (None, index.name)
        has_form = is_grouped and series.dtype.kind in "iu" and _are_group_sizes(series, index)
    return Frequencies(index, series.to_numpy(), "{0}.index", expression) if has_form else None


def _has_row_numbers(series: Any, index: Any) -> bool:
    """Whether ``index`` is a default index, perhaps filtered or permuted, and not counted values.

    ``value_counts()`` of an unnamed Series of integers also has an unnamed integer index.
    """
    import pandas as pd

    if any(name is not None for name in index.names) or index.dtype.kind not in "iu":
        return False
    if isinstance(index, pd.RangeIndex):
        return True
    # value_counts() gives a count of 0 only after reindex(np.arange(...), fill_value=0).
    if not (series > 0).all() and not index.equals(pd.RangeIndex(len(index))):
        return True
    # The labels and values no longer distinguish the two. A column of a DataFrame is a view of a
    # 2-D block, and the result of value_counts() never is.
    return np.ndim(series.to_numpy().base) == 2


def _are_group_sizes(series: Any, index: Any) -> bool:
    """Sizes are positive, apart from the padding of ``reindex(range(n), fill_value=0)``."""
    import pandas as pd

    if series.hasnans:
        return False
    if not isinstance(index, pd.RangeIndex) and (series > 0).all():
        return True
    if index.dtype.kind not in "iu" or index.min() != 0:
        return False
    counts = series.sort_index().to_numpy()
    return bool(counts[-1] == 0 and counts.any() and (np.trim_zeros(counts) > 0).all())


def _from_data_array(array: Any) -> Frequencies | None:
    """xarray names every index, so only the name and the order indicate ``value_counts()``."""
    if array.name not in _VALUE_COUNTS_NAMES or not array.indexes or len(array) < 2:
        return None
    series = array.to_series()
    if not (series.is_monotonic_decreasing and series.iloc[0] > series.iloc[-1] > 0):
        return None
    frequencies = _from_series(series, "{0}")
    return frequencies and replace(frequencies, values_expression="{0}.to_series().index")


def _from_two_columns(frame: Any) -> Frequencies | None:
    """The result of polars' ``value_counts()`` or ``len()``, or of pandas' ``reset_index()``."""
    key, name = frame.columns
    key_dtype, count_dtype = frame.schema.values()
    # reset_index() gives the label 0 to an unnamed Series, such as that of groupby().size().
    has_count_name = name in _COUNT_COLUMN_NAMES and (name != 0 or isinstance(key, str))
    has_polars_dtype = frame.implementation.is_polars() and count_dtype == nw.UInt32
    if not (has_count_name or (has_polars_dtype and key_dtype != nw.UInt32)) or not len(frame):
        return None
    keys, counts = frame.get_column(key), frame.get_column(name)
    if key_dtype.is_nested() or not count_dtype.is_numeric() or counts.null_count():
        return None
    numbers = counts.to_numpy()
    if name == "proportion":
        has_form = bool(np.isclose(float(numbers.sum()), 1))
    else:
        has_form = has_polars_dtype or (count_dtype == nw.Int64 and len(frame) > 1)
    if not (has_form and keys.n_unique() == len(keys)):
        return None
    import pandas as pd

    return Frequencies(
        pd.Index(keys.to_list()),
        numbers,
        f"{{0}}[{_escape(key)}]",
        f"{{0}}[{_escape(name)}]",
        could_be_columns=not (
            name == "proportion" or (has_polars_dtype and name in ("count", "len"))
        ),
        has_count_name=has_count_name,
    )


def _escape(name: Any) -> str:
    return repr(name).replace("{", "{{").replace("}", "}}")
