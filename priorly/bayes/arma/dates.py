"""Keep the pandas index of a series in order, and carry it on into forecasts."""

from typing import Any

import numpy as np

from priorly.inputs.row_labels import find_missing_labels, join_indexes

# Months and days differ a little in length.
_MOST_UNEVEN = 1.25
_RECENT_ROWS = 30


def require_time_order(earlier: Any, index: Any, argument: str) -> None:
    """Dates, and whole numbers that rise, must have no gap. Other labels need not tell the time."""
    if not _is_dates(index):
        if index is not None and index.dtype.kind in "iu" and index.is_monotonic_increasing:
            _require_no_gap(index, argument)
        return
    if not (index.is_monotonic_increasing and index.is_unique):
        raise ValueError(
            f"{argument} has dates that are missing, repeated or out of order. "
            "Pass one row for each date, with the earliest first."
        )
    known = None if earlier is None else earlier.dropna()
    if (
        known is not None
        and len(known)
        and _is_dates(known)
        and known.dtype.kind == index.dtype.kind
    ):
        try:
            is_later = index[0] > known[-1]
        except TypeError, ValueError:
            raise ValueError(
                f"{argument} has dates of type {index.dtype}, but the model's are {earlier.dtype}. "
                "Convert them."
            ) from None
        if not is_later:
            raise ValueError(
                f"{argument} starts at {index[0]}, but the model has rows up to {known[-1]}. "
                "Pass only the rows that follow those."
            )
        index = _drop_through_last_missing(earlier)[-_RECENT_ROWS:].append(index)
    _require_no_gap(index, argument)


def _require_no_gap(index: Any, argument: str) -> None:
    import pandas as pd

    if len(index) < 3:
        return
    if index.dtype.kind in "iu" or isinstance(index, pd.PeriodIndex):
        steps = np.diff(index.to_numpy(np.int64) if index.dtype.kind in "iu" else index.asi8)
    elif pd.infer_freq(times := pd.DatetimeIndex(index)) is None:
        steps = np.diff(times.asi8)
    else:
        return
    if (is_gap := steps > _MOST_UNEVEN * steps.min()).any():
        raise ValueError(
            f"{argument} has a gap before {index[int(np.argmax(is_gap)) + 1]}, and each row must "
            "follow the last by one step. Fill the gap, or pass the rows in between to the update "
            "first. If these are one step apart, as trading days are, pass them without an index."
        )


def joined(earlier: Any, earlier_count: int, index: Any, count: int) -> Any:
    """With ``count`` more rows. Rows with no labels go on in the earlier ones' steps, if any."""
    later = following(earlier, count) if index is None else index
    labels = join_indexes(
        [earlier_count if earlier is None else earlier, count if later is None else later]
    )
    return None if isinstance(labels, int) else labels


def following(index: Any, count: int) -> Any:
    """The next ``count`` labels of an index with even steps, or else None."""
    if index is None or not len(index := _drop_through_last_missing(index)):
        return None
    import pandas as pd

    if isinstance(index, pd.DatetimeIndex):
        step = index.freq or (pd.infer_freq(index) if len(index) > 2 else None)
        if step is None:
            return None
        return pd.date_range(index[-1], periods=count + 1, freq=step, name=index.name)[1:]
    is_periods = isinstance(index, pd.PeriodIndex)
    if not (is_periods or index.dtype.kind in "iu"):
        return None
    numbers = index.asi8 if is_periods else index.to_numpy(np.int64)
    if len(steps := np.unique(np.diff(numbers))) != 1 or steps[0] <= 0:
        return None
    later = numbers[-1] + steps[0] * np.arange(1, count + 1)
    if is_periods:
        return pd.PeriodIndex.from_ordinals(later, freq=index.freq, name=index.name)
    return pd.Index(later, name=index.name)


def _drop_through_last_missing(index: Any) -> Any:
    missing = np.flatnonzero(find_missing_labels(index))
    return index[missing[-1] + 1 :] if len(missing) else index


def _is_dates(index: Any) -> bool:
    return index is not None and index.inferred_type in ("datetime64", "datetime", "date", "period")
