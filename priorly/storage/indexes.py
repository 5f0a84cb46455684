"""The forms of pandas' labels and indexes. pandas is imported only to build one."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from priorly.storage.checks import require
from priorly.storage.codec import Form

_LISTED_DTYPES = re.compile(
    r"object|str|string|boolean|(U?Int|Float)\d+"
    r"|(u?int\d+|float|double|bool|date32\[day\]|timestamp\[[\w =,/+:-]+\])\[pyarrow\]"
)


def _form(kind: str, describe: Callable[[Any], dict[str, Any]], build: Callable[..., Any]) -> Form:
    """``kind`` names a class or a constant of pandas. ``build`` takes the module first."""

    def matches(value: Any) -> bool:
        if "pandas" not in sys.modules:
            return False
        found = getattr(sys.modules["pandas"], kind)
        return isinstance(value, found) if isinstance(found, type) else value is found

    def built(**arguments: Any) -> Any:
        import pandas as pd

        parts = [*arguments.values(), *(arguments["codes"] if kind == "MultiIndex" else ())]
        is_flat = all(part.ndim == 1 for part in parts if isinstance(part, np.ndarray))
        require(is_flat, "an index must be made of vectors")
        return build(pd, **arguments)

    return Form(matches, describe, built)


def _attributes(*names: str) -> Callable[[Any], dict[str, Any]]:
    return lambda value: {name: getattr(value, name) for name in names}


def _in_zone(universal: Any, zone: Any) -> Any:
    return universal if zone is None else universal.tz_localize("UTC").tz_convert(zone)


def _frequency(index: Any) -> str | None:
    """None for one that its name does not give back, such as a calendar with holidays."""
    from pandas.tseries.frequencies import to_offset

    with suppress(ValueError):
        if to_offset(index.freqstr) == index.freq:
            return index.freqstr
    return None


def _describe_times(index: Any) -> dict[str, Any]:
    universal = index if getattr(index, "tz", None) is None else index.tz_convert(None)
    return {"values": universal.to_numpy(), "freq": _frequency(index), "name": index.name}


def _describe_index(index: Any) -> dict[str, Any]:
    if isinstance(index.dtype, np.dtype) and index.dtype.kind in "biuf":
        return {"values": index.to_numpy(), "dtype": None, "name": index.name}
    dtype = str(index.dtype) if _LISTED_DTYPES.fullmatch(str(index.dtype)) else "object"
    return {"values": index.tolist(), "dtype": dtype, "name": index.name}


def _index(pd: Any, values: Any, dtype: str | None, name: Any) -> Any:
    require(dtype is None or _LISTED_DTYPES.fullmatch(dtype), f"an index cannot be of {dtype!r}")
    return pd.Index(values, dtype=dtype, name=name, tupleize_cols=False)


PANDAS_FORMS = {
    "pandas.NA": _form("NA", _attributes(), lambda pd: pd.NA),
    "pandas.NaT": _form("NaT", _attributes(), lambda pd: pd.NaT),
    "pandas.Timestamp": _form(
        "Timestamp",
        lambda moment: {"value": moment.to_datetime64(), "zone": moment.tz},
        lambda pd, value, zone: _in_zone(pd.Timestamp(value), zone),
    ),
    "pandas.Timedelta": _form(
        "Timedelta",
        lambda span: {"value": span.to_timedelta64()},
        lambda pd, value: pd.Timedelta(value),
    ),
    "pandas.Period": _form(
        "Period",
        lambda period: {"ordinal": period.ordinal, "freq": period.freqstr},
        lambda pd, ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    ),
    "pandas.Interval": _form(
        "Interval",
        _attributes("left", "right", "closed"),
        lambda pd, left, right, closed: pd.Interval(left, right, closed),
    ),
    "pandas.RangeIndex": _form(
        "RangeIndex",
        _attributes("start", "stop", "step", "name"),
        lambda pd, start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    ),
    "pandas.MultiIndex": _form(
        "MultiIndex",
        _attributes("levels", "codes", "names"),
        lambda pd, levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    ),
    "pandas.DatetimeIndex": _form(
        "DatetimeIndex",
        lambda index: _describe_times(index) | {"zone": index.tz},
        lambda pd, values, freq, name, zone: pd.DatetimeIndex(
            _in_zone(pd.DatetimeIndex(values), zone), freq=freq, name=name
        ),
    ),
    "pandas.TimedeltaIndex": _form(
        "TimedeltaIndex",
        _describe_times,
        lambda pd, values, freq, name: pd.TimedeltaIndex(values, freq=freq, name=name),
    ),
    "pandas.PeriodIndex": _form(
        "PeriodIndex",
        lambda index: {"ordinals": index.asi8, "freq": index.freqstr, "name": index.name},
        lambda pd, ordinals, freq, name: pd.PeriodIndex.from_ordinals(
            ordinals, freq=freq, name=name
        ),
    ),
    "pandas.CategoricalIndex": _form(
        "CategoricalIndex",
        _attributes("codes", "categories", "ordered", "name"),
        lambda pd, codes, categories, ordered, name: pd.CategoricalIndex(
            pd.Categorical.from_codes(codes, categories, ordered), name=name
        ),
    ),
    "pandas.IntervalIndex": _form(
        "IntervalIndex",
        _attributes("left", "right", "closed", "name"),
        lambda pd, left, right, closed, name: pd.IntervalIndex.from_arrays(
            left, right, closed, name
        ),
    ),
    "pandas.Index": _form("Index", _describe_index, _index),
}
